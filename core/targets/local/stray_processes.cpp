#include "core/targets/local/stray_processes.h"

#include "core/system/file.h"
#include <csignal>
#include <fmt/format.h>

namespace pitwall {
namespace {

constexpr Duration exitCheckInterval(50);
constexpr Duration patienceAfterKill = std::chrono::seconds(10);

bool isGone(int pid, std::int64_t startTicks) {
    const auto process = readProcess(pid);
    return !process || process->startTicks != startTicks || process->zombie;
}

Result<ProcessInfo> prove(const EndProcessRequest& request, const std::vector<Device>& devices) {
    const DeviceProcess* listed = nullptr;
    bool holdsChip = false;
    for (const Device& device : devices) {
        for (const DeviceProcess& process : device.readings.knownProcesses()) {
            listed = process.pid == request.pid ? &process : listed;
            holdsChip |= process.pid == request.pid && device.isChip();
        }
    }
    if (!listed)
        return badInput(fmt::format("no process with pid {} is using a device", request.pid));
    if (listed->job)
        return badInput(fmt::format("process {} belongs to job {}; kill the job", request.pid, toString(*listed->job)));
    if (!request.startTicks || listed->startTicks != request.startTicks)
        return failure(fmt::format("Process {} cannot be seen from here, so it was left alone.", request.pid));
    if (!listed->own)
        return failure(fmt::format("Process {} belongs to {}, so it was left alone.", request.pid,
                                   listed->owner.value_or("someone else")));
    // Inside a container the driver gives the host's pids, and here the same number may be anything. A chip's holder
    // was found by its open files.
    const auto mappings = readFile(fmt::format("/proc/{}/maps", request.pid));
    if (!holdsChip && (!mappings || mappings->find("/libcuda.so") == std::string::npos))
        return failure(fmt::format(
            "Process {} has not loaded CUDA, so it may not be the one that the driver means. It was left alone.",
            request.pid));
    return ProcessInfo{request.pid, *request.startTicks};
}

} // namespace

void StrayProcesses::end(const EndProcessRequest& request, const std::vector<Device>& devices, Receiver done) {
    if (request.startTicks && isGone(request.pid, *request.startTicks))
        return done(Done{});
    const auto process = prove(request, devices);
    if (!process)
        return done(process.error());
    signalProcess(*process, SIGTERM);
    signalProcess(*process, SIGCONT);
    watch(m_timers.emplace(m_timers.end(), m_loop), *process, steadyClock() + request.grace, done);
}

void StrayProcesses::watch(std::list<Timer>::iterator timer, const ProcessInfo& process, Duration killAt,
                           const Receiver& done) {
    const bool gone = isGone(process.pid, process.startTicks);
    if (gone || steadyClock() > killAt + patienceAfterKill) {
        done(gone ? Status(Done{})
                  : failure(fmt::format(
                        "Process {} outlasts SIGKILL, as it is stuck in the driver. The card needs a reset.",
                        process.pid)));
        m_timers.erase(timer);
        return;
    }
    if (steadyClock() >= killAt)
        signalProcess(process, SIGKILL);
    timer->start(exitCheckInterval, [=, this] { watch(timer, process, killAt, done); });
}

} // namespace pitwall
