#include "core/process/supervised_job.h"

#include "core/logs/log_notes.h"
#include "core/process/record_file.h"
#include "core/process/terminal_holder.h"
#include "core/system/frame.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "core/system/state_paths.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace pitwall {
namespace {

// What a finished job leaves behind may be about to finish too, as `tee` does once its input closes.
constexpr Duration lingerTime(500);
constexpr Duration stoppingInterval(100);
constexpr Duration backgroundInterval = std::chrono::seconds(1);

} // namespace

SupervisedJob::SupervisedJob(LaunchOrder order, std::string service, JobOutput& output, Observer observer)
    : m_order(std::move(order)), m_service(std::move(service)), m_output(output), m_observer(std::move(observer)) {
    m_record.supervisorPid = getpid();
    m_record.takesSignals = m_record.takesChanges = true;
    if (!lockDevices()) {
        m_locks.reset();
        publish(RunPhase::DeviceBusy);
    } else if (const auto started = start(); started) {
        publish(RunPhase::Running);
    } else {
        m_record.startError = started.error().message;
        // Nothing has run, so the same attempt may be made again.
        if (m_record.ownTrouble && std::exchange(m_recordFile, {}))
            unlink(m_order.recordPath.c_str());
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
    if (!m_recordFile) {
        m_record.ownTrouble = errno != EEXIST;
        return systemFailure("Cannot create " + m_order.recordPath);
    }
    const auto output = m_output.begin(m_order.logPath);
    if (!output) {
        m_record.ownTrouble = true;
        return output.error();
    }
    m_output.write(m_order.logHeading);
    if (!isDirectory(m_order.directory))
        return failure(fmt::format("Cannot start: the directory {} does not exist", m_order.directory));
    const auto program = findProgram(m_order.arguments.at(0), m_order.inherited.environment, m_order.directory);
    if (!program)
        return failure("Cannot start: " + program.error().message);

    static const ProcessTraits own = ownTraits();
    Result<int> pid = 0;
    const auto startLeader = [&] {
        pid = spawn({.program = *program,
                     .arguments = m_order.arguments,
                     .environment = m_order.inherited.environment,
                     .directory = m_order.directory,
                     .output = *output,
                     .traits = m_order.inherited.traits == own ? nullptr : &m_order.inherited.traits});
        m_record.ownTrouble = !pid && (errno == EAGAIN || errno == ENFILE);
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
        if (pid == m_record.pid && leader()) {
            m_leaderEndedAt = steadyClock();
            m_record.takeStatus(status);
            if (!isWorking())
                closeTerminals();
        } else if (m_guests.erase(pid) == 0 && status != 0 && m_order.stopping.waitsForBackground &&
                   !m_backgroundFailure) {
            m_backgroundFailure = status;
        }
    }
}

ProcessTable SupervisedJob::tree(bool* sparedServices, bool withGuests) const {
    // A job that runs `pitwall` while the engine is down starts the next engine. That one, with the other jobs
    // that it goes on to start, hangs below this process but is no part of this job.
    return readDescendants(getpid(), [&](const ProcessInfo& process) {
        const bool isService = (process.name.starts_with("pitwall-") || process.name == JobOutput::standbyName) &&
                               hasVariable(process.pid, fmt::format("{}={}", serviceVariable, m_service));
        if (isService && sparedServices)
            *sparedServices = true;
        return isService || (!withGuests && m_guests.contains(process.pid));
    });
}

void SupervisedJob::stop(StopReason reason, Duration grace) {
    if (isOver())
        return;
    const bool anyLeft = reap();
    if (anyLeft && isWorking() && (!m_record.stopReason || reason == StopReason::Request))
        m_record.stopReason = reason;
    if (m_stop)
        m_stop->shorten(grace);
    else
        beginStopping(tree(), grace);
}

void SupervisedJob::signal(int number) {
    if (!isOver())
        signalMainPrograms(tree(nullptr, false), leader(), number);
}

void SupervisedJob::openTerminal(const TerminalOrder& order) {
    if (isOver() || m_stop || !isWorking())
        return;
    const auto words = heldOnTerminal(TerminalRole::Guest, order.address, order.command);
    if (const auto pid = spawn({.program = words.front(),
                                .arguments = words,
                                .environment = overlaid(m_order.inherited.environment, {"TERM=" + order.terminalType}),
                                .directory = m_order.directory,
                                .traits = &m_order.inherited.traits}))
        m_guests.insert(*pid);
}

void SupervisedJob::closeTerminals() {
    for (const int guest : m_guests)
        kill(guest, SIGHUP);
}

void SupervisedJob::beginStopping(const ProcessTable& processes, Duration grace) {
    closeTerminals();
    m_stop.emplace(processes, leader(), m_order.stopping.signalOrDefault(), grace).press(processes);
    publish(RunPhase::Stopping);
}

void SupervisedJob::endLeftovers(const ProcessTable& processes) {
    m_record.leftovers = describeProcesses(mainPrograms(processes, std::nullopt));
    if (m_record.leftovers)
        m_output.write(logNote(fmt::format("{}: {}", leftoversLead, *m_record.leftovers)));
    beginStopping(processes, m_order.stopping.graceOrDefault());
}

std::optional<Duration> SupervisedJob::enforceLimits(Duration now) {
    const auto timeLeft = m_order.timeLimit ? std::optional(m_startedAt + *m_order.timeLimit - now) : std::nullopt;
    if (timeLeft && timeLeft <= Duration(0))
        stop(StopReason::TimeLimit, m_order.stopping.graceOrDefault());
    if (!m_limitWatch || m_stop)
        return timeLeft;

    // The job's output wakes this process too.
    if (now >= m_nextLook) {
        const Duration cpuBefore = cpuClock();
        const ProcessTable processes = tree();
        if (m_limitWatch->exceedsMemory(processes, now))
            stop(StopReason::MemoryLimit, Duration(0));
        else
            m_limitWatch->throttle(processes, now);
        // Reading a large tree takes a while, and should stay a small part of one CPU.
        m_nextLook = now + std::max(m_limitWatch->pause(), 20 * (cpuClock() - cpuBefore));
    }
    return std::min(m_nextLook - now, timeLeft.value_or(Duration::max()));
}

std::optional<Duration> SupervisedJob::advance() {
    if (isOver())
        return std::nullopt;
    if (!reap()) {
        finish();
        return std::nullopt;
    }

    const Duration now = steadyClock();
    const auto pause = isWorking() && !m_stop ? enforceLimits(now) : std::nullopt;
    if (leader() && !m_stop)
        return pause;

    bool sparedServices = false;
    const ProcessTable processes = tree(&sparedServices);
    if (processes.empty() && sparedServices && !leader()) {
        finish();
        return std::nullopt;
    }
    if (m_stop)
        m_stop->press(processes);
    else if (isWorking())
        return std::min(backgroundInterval, pause.value_or(backgroundInterval));
    else if (now >= m_leaderEndedAt.value_or(now) + lingerTime)
        endLeftovers(processes);
    return stoppingInterval;
}

void SupervisedJob::finish() {
    m_output.finish();
    if (m_record.pid && m_output.lostBytes() > 0)
        m_record.lostOutputBytes = m_output.lostBytes();
    if (m_backgroundFailure && m_record.exitCode == 0)
        m_record.takeStatus(*m_backgroundFailure);
    if (m_cgroup && m_cgroup->ranOutOfMemory() && !m_record.stopReason)
        m_record.stopReason = StopReason::MemoryLimit;
    m_cgroup.reset();
    m_locks.reset();
    m_record.finishedAt = wallClock();
    m_record.runTime = steadyClock() - m_startedAt;
    // Its folder may have been removed to free space.
    if (struct stat status{}; fstat(m_recordFile.get(), &status) == 0 && status.st_nlink == 0)
        m_recordFile = createRecordFile(m_order.recordPath, {});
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
