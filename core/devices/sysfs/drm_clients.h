#pragma once

#include "core/devices/sysfs/system_files.h"

namespace pitwall {

/// What one process has on one card, by its fdinfo.
struct DrmClient {
    int pid = 0;
    Bytes cardBytes = 0;
    /// What it has of the host's memory through the card.
    Bytes hostBytes = 0;
    bool draws = false;
    bool computes = false;
    /// For each engine, the share of the time since the last reading in which it was busy.
    std::map<std::string, double> busy;
};

/// The processes that have a card open, with this namespace's pids. Only root can see those of other users.
class DrmClients {
public:
    /// `addresses` has the PCI address of the card behind each device file, such as "renderD128". Leave out cards that
    /// sleep. The result is by address.
    std::map<std::string, std::vector<DrmClient>>
    read(SystemFiles& files, const std::map<std::string, std::string>& addresses, Duration now);

private:
    struct OpenFile {
        int pid = 0;
        std::string descriptor;
        std::string name;
    };
    /// How long an engine has been busy, and by which clock.
    using Counter = std::pair<double, double>;

    void search(SystemFiles& files, Duration now);

    std::vector<OpenFile> m_open;
    Duration m_nextSearch{};
    /// By card, client and engine.
    std::map<std::string, Counter> m_counters;
};

/// Adds the device files of the card in that PCI folder.
void addDeviceFiles(std::map<std::string, std::string>& addresses, SystemFiles& files, const std::string& device,
                    const std::string& address);

} // namespace pitwall
