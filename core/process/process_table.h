#pragma once

#include "core/base/clock.h"
#include "core/base/quantity.h"
#include "core/system/file.h"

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
    bool suspended = false;
    /// It waits in the kernel, where a look at its memory could wait too.
    bool blocked = false;
    std::uint32_t caughtSignals = 0;
    /// For a zombie, as `wait` would give it.
    int exitStatus = 0;

    bool catches(int signal) const { return signal <= 32 && (caughtSignals >> (signal - 1) & 1U) != 0; }
};

using ProcessTable = std::vector<ProcessInfo>;

std::optional<ProcessInfo> readProcess(int pid);
ProcessTable readAllProcesses();

/// Everything below `root`. A process for which `prune` holds is left out with all that is below it.
ProcessTable descendantsOf(int root, const ProcessTable& table,
                           const std::function<bool(const ProcessInfo&)>& prune = {});

/// The same, at a cost that does not grow with the machine's other processes.
ProcessTable readDescendants(int root, const std::function<bool(const ProcessInfo&)>& prune);
/// "python train.py (pid 41), sleep 9 (pid 42)", or nothing if there are none.
std::optional<std::string> describeProcesses(const ProcessTable& processes);

bool isRunning(const ProcessInfo& process);
/// Pins the process, so that its pid cannot come to mean another. Nothing if it has gone, or before Linux 5.3.
Fd openProcess(const ProcessInfo& process);
/// Of a process that has ended and is not our child. Linux keeps it from 6.15 on, and for a zombie always.
std::optional<int> exitStatusOf(const ProcessInfo& process, const Fd& opened);
/// Does nothing if the pid now belongs to another process.
void signalProcess(const ProcessInfo& process, int signal);
/// Whether the process was started with this "NAME=value".
bool hasVariable(int pid, std::string_view entry);
/// Resident memory with each shared page split among its users. Slow for a large process.
std::optional<Bytes> proportionalMemory(int pid);
/// The value of a "Key:  123 kB" line, as /proc writes them.
std::optional<Bytes> kibibyteField(std::string_view text, std::string_view key);

} // namespace pitwall
