#include "core/bench/reserved_run.h"

#include "core/display/job_notes.h"
#include "core/health/device_conditions.h"
#include "core/protocol/cluster_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/protocol/submission_messages.h"
#include "core/system/identity.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <thread>

namespace pitwall {

namespace {

using namespace std::chrono_literals;

constexpr Duration pollInterval = 100ms;
constexpr Duration inspectionInterval = 1s;
constexpr std::size_t longestLine = 64 * kibibyte;
constexpr std::size_t mostDisturbances = 50;

} // namespace

ReservedRun::ReservedRun(const BenchContext& context, BenchReport& report)
    : m_context(context), m_report(report), m_mark("@benchmark-" + randomToken().substr(0, 8)) {}

void ReservedRun::run(const JobSpec& spec, std::optional<JobId> inheritFrom, const Listener& listener,
                      const std::function<void()>& onStarted) {
    Client& client = m_context.client;
    m_job.id =
        client.call(SubmitRequest{randomToken(), {spec}, m_context.submitter, inheritFrom}).orThrow().jobs.front();
    if (const Status followed = tryCall([&] { return follow(listener, onStarted), Done{}; }); !followed) {
        if (m_context.stop.stop_requested())
            (void)client.call(ControlRequest{JobAction::Kill, {toString(m_job.id)}});
        throw ErrorException(followed.error());
    }
    if (m_job.state == JobState::Killed)
        throw ErrorException(failure(fmt::format("The benchmark's job, {}, was killed", toString(m_job.id))));
    m_report.wallTime = m_job.elapsed(wallClock()).value_or(Duration());
}

void ReservedRun::follow(const Listener& listener, const std::function<void()>& onStarted) {
    for (Duration nextInspection{}; !isFinished(m_job.state);) {
        std::this_thread::sleep_for(pollInterval);
        m_context.throwIfCancelled();
        m_job = m_context.client.call(ShowRequest{{toString(m_job.id)}}).orThrow().jobs.front();
        if (isWaiting(m_job.state)) {
            m_context.progress(fmt::format("Queued as job {}. {}", toString(m_job.id), noteOn(m_job)), {});
            continue;
        }
        if (nextInspection == Duration())
            onStarted();
        if (steadyClock() >= nextInspection || isFinished(m_job.state)) {
            nextInspection = steadyClock() + inspectionInterval;
            inspectDevices();
            (void)m_context.client.call(FollowLogRequest{m_job.id});
        }
        readLog(listener);
    }
}

void ReservedRun::readLog(const Listener& listener) {
    const Fd log = openFile(m_job.logPath, O_RDONLY);
    for (const Bytes end = log ? fileSize(log.get()) : 0; m_logOffset < end;) {
        const std::string block = readAt(log.get(), m_logOffset, mebibyte);
        m_logOffset = block.empty() ? end : m_logOffset + std::ssize(block);
        auto lines = split(m_unfinishedLine + block, '\n');
        m_unfinishedLine = lines.back().substr(0, longestLine);
        lines.pop_back();
        for (const std::string& line : lines) {
            if (line.starts_with(m_mark + ' '))
                listener(split(trimmed(line.substr(m_mark.size())), ' '));
        }
    }
}

void ReservedRun::inspectDevices() {
    const Machine machine = m_context.client.call(MachineRequest{}).orThrow();
    for (const std::string& id : m_job.progress.devices) {
        const Device* device = findDevice(machine.devices, id);
        if (!device)
            continue;
        const Readings& readings = device->readings;
        if (std::ranges::count(m_report.devices, id, &BenchDevice::id) == 0)
            m_report.devices.push_back(
                {id, device->label(), device->name, readings.memoryTotalBytes, readings.powerLimitWatts});
        m_report.simulated |= device->simulated;

        for (const Condition& condition : slowdownsOf(readings))
            noteDisturbance(
                id + condition.kind,
                fmt::format("{} {}{}", device->label(), condition.phrase,
                            readings.smClockMhz ? fmt::format(", to {:.0f} MHz", *readings.smClockMhz) : ""));
        // Inside a container one process that cannot be seen is likely to be the job's own.
        const auto& processes = readings.knownProcesses();
        const bool seesOwn = std::ranges::count(processes, std::optional(m_job.id), &DeviceProcess::job) > 0;
        for (const DeviceProcess& process : processes) {
            if (process.isForeign() && (process.name || process.ignored || seesOwn))
                noteDisturbance(id + std::to_string(process.pid),
                                fmt::format("{} is shared with {}", device->label(), process.summary()));
        }
    }
}

void ReservedRun::noteDisturbance(const std::string& key, const std::string& evidence) {
    if (m_noted.size() < mostDisturbances && m_noted.insert(key).second)
        m_report.disturbances.push_back(fmt::format("At {}, {}.", formatLocalTime(wallClock()), evidence));
}

} // namespace pitwall
