#include "core/targets/local/stray_processes.h"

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

Result<ProcessInfo> identify(const EndProcessRequest& request, const DeviceSamples& samples) {
    const DeviceProcess* listed = nullptr;
    for (const DeviceSample& sample : samples) {
        for (const SampledDevice& card : sample.cards) {
            for (const DeviceProcess& process : card.device.readings.knownProcesses())
                listed = process.pid == request.pid ? &process : listed;
        }
    }
    if (!listed)
        return badInput(fmt::format("no process with pid {} is using a device", request.pid));
    if (listed->job)
        return badInput(fmt::format("process {} belongs to job {}; kill the job", request.pid, toString(*listed->job)));
    if (!listed->startTicks || listed->startTicks != request.startTicks)
        return failure(fmt::format("Process {} cannot be seen from here, so it was left alone.", request.pid));
    if (!listed->own)
        return failure(fmt::format("Process {} belongs to {}, so it was left alone.", request.pid,
                                   listed->owner.value_or("someone else")));
    return ProcessInfo{request.pid, *request.startTicks};
}

} // namespace

void StrayProcesses::end(const EndProcessRequest& request, Receiver<Done> done) {
    m_monitor.afterFreshSample([this, request, done = std::move(done)] {
        if (request.startTicks && isGone(request.pid, *request.startTicks))
            return done(Done{});
        const auto process = identify(request, m_monitor.samples());
        if (!process)
            return done(process.error());
        m_monitor.confirmHolder(request.pid, [=, this](const Status& confirmed) {
            confirmed ? terminate(*process, request.grace, done) : done(confirmed);
        });
    });
}

void StrayProcesses::terminate(const ProcessInfo& process, Duration grace, const Receiver<Done>& done) {
    signalProcess(process, SIGTERM);
    signalProcess(process, SIGCONT);
    watch(m_timers.emplace(m_timers.end(), m_loop), process, steadyClock() + grace, done);
}

void StrayProcesses::watch(std::list<Timer>::iterator timer, const ProcessInfo& process, Duration killAt,
                           const Receiver<Done>& done) {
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
