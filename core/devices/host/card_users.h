#pragma once

#include "core/model/device.h"

#include <map>

// Who the processes on a card are, and which of them stand in a job's way.

namespace pitwall {

/// Kernel drivers number processes as the machine's first PID namespace does.
bool isInPidNamespace();

/// Fills in the name, owner and start time of a process that can be seen from here.
class OwnerLookup {
public:
    void fill(DeviceProcess& process);
    /// For a number that a driver gave. In a container it is believed only of a process that has one of the driver's
    /// files open, named by how their paths begin.
    void fillIfItHolds(DeviceProcess& process, std::initializer_list<std::string_view> driverFiles);

private:
    std::map<unsigned, std::string> m_userNames;
};

/// Whether a process that both draws and computes takes so little memory that it is a desktop's program.
bool isSmall(const DeviceProcess& process, const Readings& card);

} // namespace pitwall
