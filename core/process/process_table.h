#pragma once

#include "core/base/clock.h"
#include "core/base/quantity.h"

#include <functional>
#include <vector>

namespace pitwall {

struct ProcessInfo {
    int pid = 0;
    /// With the pid, this is the process's identity for as long as the machine is up.
    std::int64_t startTicks = 0;
    int parent = 0;
    int group = 0;
    bool zombie = false;
    std::string name;
    /// Its own and that of the children it has reaped.
    Duration cpuTime{};
    Bytes residentBytes = 0;
};

using ProcessTable = std::vector<ProcessInfo>;

std::optional<ProcessInfo> readProcess(int pid);
ProcessTable readAllProcesses();

/// Everything below `root`. A process for which `prune` holds is left out with all that is below it.
ProcessTable descendantsOf(int root, const ProcessTable& table,
                           const std::function<bool(const ProcessInfo&)>& prune = {});

/// Does nothing if the pid now belongs to another process.
void signalProcess(const ProcessInfo& process, int signal);
/// Whether the process was started with this "NAME=value".
bool hasVariable(int pid, std::string_view entry);
/// Resident memory with each shared page split among its users. Slow for a large process.
std::optional<Bytes> proportionalMemory(int pid);
/// The value of a "Key:  123 kB" line, as /proc writes them.
std::optional<Bytes> kibibyteField(std::string_view text, std::string_view key);

} // namespace pitwall
