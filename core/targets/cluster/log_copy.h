#pragma once

#include "core/targets/cluster/driver.h"

// The copy on this machine of a cluster job's log. These calls block, and throw ErrorException.

namespace pitwall {

/// Where an attempt's output goes.
struct LogCopy {
    Ticket ticket;
    std::string path;
    /// The attempt's output begins there, right after `heading`.
    Bytes start = 0;
    std::string heading;
    /// The folder of its TensorBoard files, if the job names one, and that of their copies.
    std::optional<std::string> eventsThere;
    std::string eventsHere;
};

/// Appends what is new, up to some tens of megabytes at a time, and returns whether that was all. Any driver can carry
/// on from where any other has left off.
bool copyLog(ClusterDriver& driver, const LogCopy& copy);

/// Appends a line of Pitwall's own.
void noteInLog(const std::string& path, std::string_view note);
/// Once nothing more will be copied.
void forgetCursor(const std::string& path);

} // namespace pitwall
