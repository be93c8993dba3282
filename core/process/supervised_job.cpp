#include "core/process/supervised_job.h"

#include "core/model/job.h"
#include "core/process/record_file.h"
#include "core/system/frame.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "core/system/state_paths.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace pitwall {
namespace {

// What a finished job leaves behind may be about to finish too, as `tee` does once its input closes.
constexpr Duration lingerTime(500);
constexpr Duration stoppingInterval(100);

} // namespace

SupervisedJob::SupervisedJob(LaunchOrder order, std::string service, Observer observer)
    : m_order(std::move(order)), m_service(std::move(service)), m_observer(std::move(observer)) {
    m_record.supervisorPid = getpid();
    if (!lockDevices()) {
        m_locks.reset();
        publish(RunPhase::DeviceBusy);
    } else if (const auto started = start(); started) {
        publish(RunPhase::Running);
    } else {
        m_record.startError = started.error().message;
        finish();
    }
}

bool SupervisedJob::lockDevices() {
    return std::ranges::all_of(m_order.devices, [this](const std::string& device) {
        return (m_locks ? *m_locks : m_locks.emplace(m_service)).acquire(device);
    });
}

Status SupervisedJob::start() {
    // Creating the record is what makes an attempt start at most once. Its first entry also claims the disk block
    // that the later ones go in, so the exit is recorded even if the job fills the disk.
    m_recordFile = createRecordFile(m_order.recordPath, frameText(m_record));
    if (!m_recordFile)
        return systemFailure("Cannot create " + m_order.recordPath);
    const Fd log = openFile(m_order.logPath, O_WRONLY | O_CREAT | O_APPEND);
    if (!log || !writeAll(log.get(), m_order.logHeading))
        return systemFailure("Cannot write the log " + m_order.logPath);
    if (!isDirectory(m_order.directory))
        return failure(fmt::format("Cannot start: the directory {} does not exist", m_order.directory));
    const auto program = findProgram(m_order.arguments.at(0), m_order.inherited.environment, m_order.directory);
    if (!program)
        return failure("Cannot start: " + program.error().message);

    Result<int> pid = 0;
    const auto startLeader = [&] {
        static const ProcessTraits own = ownTraits();
        const bool differs = m_order.inherited.traits != own;
        if (differs)
            takeOn(m_order.inherited.traits);
        pid = spawn({*program, m_order.arguments, m_order.inherited.environment, m_order.directory, log.get()});
        if (differs)
            takeOn(own);
    };
    bool enforced = m_order.limits == HostAmounts{};
    if (m_order.cgroup)
        enforced = m_cgroup.emplace(*m_order.cgroup).startWithin(startLeader, m_order.limits);
    else
        startLeader();
    if (!pid)
        return pid.error();

    if (!enforced)
        m_limitWatch.emplace(m_order.limits, m_startedAt);
    m_record.pid = *pid;
    m_record.startedAt = wallClock();
    if (const auto leader = readProcess(*pid))
        m_record.startTicks = leader->startTicks;
    return Done{};
}

/// Returns whether any child is left.
bool SupervisedJob::reap() {
    for (;;) {
        int status = 0;
        const int pid = waitpid(-1, &status, WNOHANG | __WALL);
        if (pid <= 0)
            return pid == 0;
        if (pid != m_record.pid || !leaderIsRunning())
            continue;
        m_leaderEndedAt = steadyClock();
        if (WIFEXITED(status))
            m_record.exitCode = WEXITSTATUS(status);
        else
            m_record.signal = WTERMSIG(status);
    }
}

ProcessTable SupervisedJob::tree(bool* sparedServices) const {
    // A job that runs `pitwall` while the engine is down starts the next engine. That one, with the other jobs
    // that it goes on to start, hangs below this process but is no part of this job.
    const std::string marker = fmt::format("{}={}", serviceVariable, m_service);
    return descendantsOf(getpid(), readAllProcesses(), [&](const ProcessInfo& process) {
        const bool isService = process.name.starts_with("pitwall-") && hasVariable(process.pid, marker);
        if (isService && sparedServices)
            *sparedServices = true;
        return isService;
    });
}

void SupervisedJob::stop(StopReason reason, Duration grace) {
    if (isOver())
        return;
    reap();
    if (leaderIsRunning() && (!m_record.stopReason || reason == StopReason::Request))
        m_record.stopReason = reason;
    beginStopping(grace);
}

void SupervisedJob::beginStopping(Duration grace) {
    const Duration deadline = steadyClock() + grace;
    const bool first = !m_killAt;
    m_killAt = std::min(m_killAt.value_or(deadline), deadline);
    if (!first)
        return;

    // One signal to the group reaches even a child that is being forked just now. The unreaped leader's pid
    // proves the group's identity.
    const int group = leaderIsRunning() ? m_record.pid.value_or(0) : 0;
    const ProcessTable processes = tree();
    for (const int signal : {SIGTERM, SIGCONT}) {
        if (group > 1)
            kill(-group, signal);
        for (const ProcessInfo& process : processes) {
            m_askedToEnd.insert(process.pid);
            if (process.group != group)
                signalProcess(process, signal);
        }
    }
    publish(RunPhase::Stopping);
}

void SupervisedJob::pressStop(const ProcessTable& processes, Duration now) {
    for (const ProcessInfo& process : processes) {
        // A new process whose parent lives may be part of the job's clean-up, and is left until the deadline.
        if (now >= m_killAt)
            signalProcess(process, SIGKILL);
        else if (process.parent == getpid() && m_askedToEnd.insert(process.pid).second)
            signalProcess(process, SIGTERM);
    }
}

void SupervisedJob::enforceLimits(Duration now) {
    if (m_order.timeLimit && now >= m_startedAt + *m_order.timeLimit) {
        stop(StopReason::TimeLimit, defaultGrace);
    } else if (m_limitWatch) {
        const ProcessTable processes = tree();
        if (m_limitWatch->exceedsMemory(processes, now))
            stop(StopReason::MemoryLimit, Duration(0));
        else
            m_limitWatch->throttle(processes, now);
    }
}

std::optional<Duration> SupervisedJob::advance() {
    if (isOver())
        return std::nullopt;
    if (!reap()) {
        finish();
        return std::nullopt;
    }

    const Duration now = steadyClock();
    const Duration cpuBefore = cpuClock();
    if (leaderIsRunning() && !m_killAt)
        enforceLimits(now);
    if (leaderIsRunning() && !m_killAt) {
        const auto timeLeft = m_order.timeLimit ? std::optional(m_startedAt + *m_order.timeLimit - now) : std::nullopt;
        if (!m_limitWatch)
            return timeLeft;
        // Reading /proc on a busy host takes a while, and should stay a small part of one CPU.
        const Duration rest = std::max(LimitWatch::interval, 20 * (cpuClock() - cpuBefore));
        return std::min(rest, timeLeft.value_or(rest));
    }

    bool sparedServices = false;
    const ProcessTable processes = tree(&sparedServices);
    if (processes.empty() && sparedServices && !leaderIsRunning()) {
        finish();
        return std::nullopt;
    }
    if (m_killAt)
        pressStop(processes, now);
    else if (now >= m_leaderEndedAt.value_or(now) + lingerTime)
        beginStopping(defaultGrace);
    return stoppingInterval;
}

void SupervisedJob::finish() {
    if (m_cgroup && m_cgroup->ranOutOfMemory() && !m_record.stopReason)
        m_record.stopReason = StopReason::MemoryLimit;
    m_cgroup.reset();
    m_locks.reset();
    m_record.finishedAt = wallClock();
    m_record.runTime = steadyClock() - m_startedAt;
    publish(RunPhase::Ended);
}

void SupervisedJob::publish(RunPhase phase) {
    m_record.phase = phase;
    if (m_recordFile)
        writeAll(m_recordFile.get(), frameText(m_record));
    m_observer(m_record);
}

void SupervisedJob::syncRecord() {
    fsync(m_recordFile.get());
    fsync(openFile(parentDirectory(m_order.recordPath), O_RDONLY).get());
}

} // namespace pitwall
