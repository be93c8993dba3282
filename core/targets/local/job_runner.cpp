#include "core/targets/local/job_runner.h"

#include "core/base/shell_script.h"
#include "core/model/interactive.h"
#include "core/monitor/health_monitor.h"
#include "core/monitor/inventory.h"
#include "core/process/cgroup.h"
#include "core/process/record_file.h"
#include "core/process/terminal_holder.h"
#include "core/system/identity.h"
#include "core/system/tcp_port.h"
#include "core/targets/attempt_end.h"
#include "core/targets/local/outcome.h"
#include "core/targets/local/supervisor_watch.h"

#include <unistd.h>

namespace pitwall {
namespace {

constexpr Duration survivorCheckInterval(200);

/// No Python starts and crashes sooner, so the log of a shorter script is not worth reading.
constexpr Duration briefestCrash(5);

bool runsScript(const JobSpec& spec) {
    return spec.shell || !spec.lines.empty() || isShell(spec.command.front()) || spec.command.front().ends_with(".sh");
}

Result<std::string> findCgroupRoot() {
    const auto own = ownCgroup();
    return own ? prepareJobCgroups(*own) : own;
}

} // namespace

JobRunner::JobRunner(const BackendContext& context, DeviceMonitor& monitor, Task onTrouble)
    : m_context(context), m_monitor(monitor), m_cgroupRoot(findCgroupRoot()),
      m_supervisors(
          context.loop, context.paths.serviceEnvironment(),
          [this](JobId job, const AttemptRecord& record) { update(job, record); },
          [this](JobId job) { recoverFromRecord(job); }),
      m_presync(context.loop, context.journal), m_trouble(context.health), m_onTrouble(std::move(onTrouble)) {
    removeAllSpares(context.paths.recordDirectory());
}

void JobRunner::start(JobId job, const DeviceIds& devices, RunHooks& hooks) {
    std::set<int> ports;
    for (const auto& [other, attempt] : m_attempts)
        ports.insert(handleOf(other).port);
    const auto address = m_supervisors.assign(job);
    AttemptHandle handle{.supervisorAddress = address.valueOr(""),
                         .token = randomToken(),
                         .bootId = bootId(),
                         .port = chooseFreePort(ports)};
    std::vector<std::string> locks;
    for (const std::string& id : devices) {
        const Device* device = m_monitor.find(id);
        if (const auto baseline = device ? memoryNotOthers(*device, job) : std::nullopt)
            handle.memoryBaseline[id] = *baseline;
        if (!device || !device->simulated)
            locks.push_back(id);
    }

    const JobRecord& record = recordOf(job);
    const JobSpec& spec = record.batch->spec;
    const auto whenStored = m_presync.take(record) ? &Journal::afterWrite : &Journal::afterSync;
    JobDetail& detail = m_context.journal.edit(job) = record.detail().forStart();
    detail.progress.devices = devices;
    detail.run = handle;
    m_context.sink.progressed(job, JobState::Starting);
    m_attempts.try_emplace(job, m_context.loop, hooks);

    Launch planned{.job = job,
                   .batch = record.batch,
                   .position = record.position,
                   .attempt = record.detail().progress.attempt,
                   .handle = std::move(handle),
                   .command =
                       hooks.wrapCommand(record, SweepPoint(spec, record.position).arguments(detail.progress.attempt)),
                   .grant = m_monitor.grant(grantRequest(record, devices)),
                   .locks = std::move(locks),
                   .cgroupRoot = m_cgroupRoot ? std::optional(*m_cgroupRoot) : std::nullopt};
    (m_context.journal.*whenStored)([this, job, address, planned = std::move(planned)]() mutable {
        if (isStillWanted(job, planned.handle.token))
            address ? launch(job, std::move(planned)) : postpone(job, address.error().message);
    });
}

/// The attempt may have been killed, or have lost its supervisor, while its start was being prepared.
bool JobRunner::isStillWanted(JobId job, const std::string& token) const {
    return m_attempts.contains(job) && handleOf(job).token == token && !m_attempts.at(job).over;
}

void JobRunner::launch(JobId job, Launch launch) {
    const std::string token = launch.handle.token;
    const std::int64_t submitter = launch.batch->submitterId;
    const Status read = guarded("reading a job's environment", [&] {
        if (m_submitter.first != submitter)
            m_submitter = {submitter, m_context.store.submitter(submitter)};
    });
    if (!read)
        return sendOrder(job, token, read.error());

    if (!launch.batch->spec.pythonEnvironment)
        return sendOrder(job, token, makeLaunchOrder(launch, m_submitter.second, m_context.paths));
    m_attempts.at(job).lane.run(
        [launch = std::move(launch), inherited = m_submitter.second, paths = m_context.paths](const std::stop_token&) {
            return makeLaunchOrder(launch, inherited, paths);
        },
        [this, job, token](Result<LaunchOrder> order) { sendOrder(job, token, std::move(order)); });
}

void JobRunner::sendOrder(JobId job, const std::string& token, Result<LaunchOrder> order) {
    if (!isStillWanted(job, token))
        return;
    if (!order)
        return update(job, {.phase = RunPhase::Ended, .startError = order.error().message});
    m_attempts.at(job).launched = true;
    // It may have been edited while the order was being made.
    order->timeLimit = recordOf(job).batch->spec.timeLimit;
    m_supervisors.send(job, frameText(*order));
}

std::optional<AttemptRecord> JobRunner::readRecord(JobId job) const {
    return readAttemptRecord(m_context.paths.runRecord(job, recordOf(job).detail().progress.attempt));
}

std::optional<AdoptedRun> JobRunner::adopt(JobId job, RunHooks& hooks) {
    const JobRecord& record = recordOf(job);
    if (const auto boot = m_presync.track(record)) {
        m_context.journal.editWithoutSaving(job).run = AttemptHandle{.bootId = *boot};
        m_context.sink.progressed(job, JobState::Starting);
    }
    if (!isActive(record.state))
        return std::nullopt;

    Attempt& attempt = m_attempts.try_emplace(job, m_context.loop, hooks).first->second;
    attempt.launched = true;
    attempt.record = readRecord(job).value_or(AttemptRecord());
    const AttemptHandle& handle = handleOf(job);
    if (attempt.record.phase == RunPhase::Running && !handle.killGrace)
        update(job, attempt.record);

    if (handle.bootId != bootId() || !m_supervisors.adopt(job, handle.supervisorAddress))
        attempt.timer.start({}, [this, job] { recoverFromRecord(job); });
    else if (handle.killGrace)
        m_supervisors.send(job, frameText(StopOrder{*handle.killGrace}));
    // The last engine may have died between telling it of an edit and saving that.
    else if (attempt.record.takesChanges)
        m_supervisors.send(job, frameText(LimitOrder{record.batch->spec.timeLimit}));
    return AdoptedRun{job, record.detail().progress.devices, attempt.record.startedAt.value_or(wallClock())};
}

void JobRunner::stop(JobId job, Duration grace) {
    AttemptHandle& handle = m_context.journal.edit(job).run.value();
    handle.killGrace = std::min(handle.killGrace.value_or(grace), grace);
    handle.nodeFailure.reset();
    m_context.sink.progressed(job, JobState::Stopping);

    // The signal does not wait for the store: a job that has filled the disk must still be killable. An orphan gets
    // it with the next look at its processes.
    Attempt& attempt = m_attempts.at(job);
    if (attempt.launched) {
        m_supervisors.send(job, frameText(StopOrder{grace}));
        attempt.stopSentAt = attempt.stopSentAt.value_or(steadyClock());
    } else if (!std::exchange(attempt.over, true)) {
        attempt.timer.start({}, [this, job] { conclude(job, std::nullopt); });
    }
}

Status JobRunner::signal(JobId job, int number) {
    Attempt& attempt = m_attempts.at(job);
    if (attempt.orphaned)
        attempt.dueSignals.push_back(number);
    else if (attempt.record.takesSignals)
        m_supervisors.send(job, frameText(SignalOrder{number}));
    else
        return failure(
            fmt::format("Job {} was started by an earlier Pitwall, which passes on no signal. Its process is {}",
                        toString(job), attempt.record.pid.value_or(0)));
    return Done{};
}

Status JobRunner::setTimeLimit(const std::vector<JobId>& jobs, std::optional<Duration> limit) {
    for (const JobId job : jobs) {
        if (const Attempt& attempt = m_attempts.at(job);
            attempt.record.pid && !attempt.record.takesChanges && !attempt.orphaned)
            return badInput(
                fmt::format("job {} was started by an earlier Pitwall, which keeps its limit", toString(job)));
    }
    for (const JobId job : jobs) {
        if (m_attempts.at(job).launched)
            m_supervisors.send(job, frameText(LimitOrder{limit}));
    }
    return Done{};
}

Result<TerminalAccess> JobRunner::openTerminal(const TerminalRequest& request) {
    const JobId job = request.job;
    if (recordOf(job).batch->spec.terminal && request.command.empty())
        return TerminalAccess{.address = terminalAddress(handleOf(job).token), .isKept = true};
    if (const Attempt& attempt = m_attempts.at(job); attempt.orphaned || !attempt.record.takesChanges)
        return failure(fmt::format("No terminal can be opened in job {}, as {}", toString(job),
                                   attempt.orphaned ? "its supervisor has died" : "an earlier Pitwall started it"));
    const TerminalOrder order{terminalAddress(randomToken()),
                              request.command.empty() ? usersShellCommand() : request.command,
                              request.terminalType.value_or("dumb")};
    m_supervisors.send(job, frameText(order));
    return TerminalAccess{order.address};
}

void JobRunner::checkSupervisors() {
    // A few at a time, so that hundreds of jobs do not hold up the loop.
    constexpr std::size_t mostAtOnce = 32;
    for (std::size_t count = 0; count < std::min(mostAtOnce, m_attempts.size()); ++count) {
        const auto next = m_attempts.upper_bound(m_lastChecked);
        checkSupervisorOf(m_lastChecked = (next == m_attempts.end() ? m_attempts.begin() : next)->first);
    }
}

void JobRunner::checkSupervisorOf(JobId job) {
    Attempt& attempt = m_attempts.at(job);
    if (attempt.over || attempt.orphaned)
        return;
    const bool awaited = attempt.stopSentAt && attempt.record.phase < RunPhase::Stopping;
    const auto problem = checkSupervisor(attempt.record, awaited ? steadyClock() - *attempt.stopSentAt : Duration());
    if (!problem || std::exchange(attempt.supervisorWasNamed, true))
        return;
    m_context.journal.edit(job).progress.addWarning(*problem);
    m_context.health.record({.severity = Severity::Warning,
                             .job = job,
                             .kind = "supervisor_stalled",
                             .message = fmt::format("Job {}: {}", toString(job), *problem)});
}

void JobRunner::removePlacement(Submitter& submitter) {
    Environment& environment = submitter.environment;
    const auto parent = parseJobId(lookUp(environment, "PITWALL_JOB_ID").value_or(""));
    if (!parent || !m_attempts.contains(*parent) || lookUp(environment, tokenVariable) != handleOf(*parent).token)
        return;
    const JobRecord& record = recordOf(*parent);
    const JobProgress& progress = record.detail().progress;
    const Launch launch{.job = *parent,
                        .batch = record.batch,
                        .position = record.position,
                        .attempt = progress.attempt,
                        .handle = handleOf(*parent),
                        .grant = m_monitor.grant(grantRequest(record, progress.devices))};
    environment = withoutPlacement(std::move(environment), launch,
                                   m_context.store.submitter(record.batch->submitterId).environment);
}

std::size_t JobRunner::countRunning() const {
    return static_cast<std::size_t>(std::ranges::count_if(
        m_attempts, [](const auto& entry) { return entry.second.launched && !entry.second.record.ownTrouble; }));
}

void JobRunner::abort(JobId job, const std::string& nodeFailure) {
    if (m_attempts.at(job).over || handleOf(job).killGrace)
        return;
    stop(job, recordOf(job).batch->spec.stopping.graceOrDefault());
    m_context.journal.edit(job).run->nodeFailure = nodeFailure;
}

void JobRunner::update(JobId job, const AttemptRecord& record) {
    Attempt& attempt = m_attempts.at(job);
    if (attempt.over)
        return;
    attempt.record = record;
    if (record.pid && !recordOf(job).detail().progress.startedAt)
        m_trouble.noteStart();

    if (record.ownTrouble) {
        postpone(job, record.startError.value_or(""));
    } else if (record.phase == RunPhase::DeviceBusy) {
        // The next sample shows the other engine's lock, so that the job is not put on the same card again.
        attempt.over = true;
        m_monitor.afterFreshSample([this, job] { giveBack(job); });
    } else if (record.phase == RunPhase::Ended) {
        awaitDevices(job);
    } else if (record.phase != RunPhase::Claimed) {
        JobProgress& progress = m_context.journal.editWithoutSaving(job).progress;
        progress.pid = record.pid;
        progress.startedAt = record.startedAt;
        const bool stopping = record.phase == RunPhase::Stopping || handleOf(job).killGrace;
        m_context.sink.progressed(job, stopping ? JobState::Stopping : JobState::Running);
    }
}

void JobRunner::recoverFromRecord(JobId job) {
    Attempt& attempt = m_attempts.at(job);
    if (attempt.over)
        return;
    const auto record = readRecord(job);
    if (record && record->phase == RunPhase::Ended) {
        update(job, *record);
    } else if (handleOf(job).bootId != bootId()) {
        // A missing record proves nothing here, as it may never have reached the disk.
        awaitDevices(job);
    } else if (!record && !attempt.record.pid) {
        giveBack(job);
    } else {
        attempt.record = record.value_or(attempt.record);
        attempt.orphaned = true;
        // The supervisor may have died before it reported the start.
        JobProgress& progress = m_context.journal.editWithoutSaving(job).progress;
        progress.pid = attempt.record.pid;
        progress.startedAt = attempt.record.startedAt;
        watchSurvivors(job);
    }
}

void JobRunner::watchSurvivors(JobId job) {
    Attempt& attempt = m_attempts.at(job);
    const AttemptHandle& handle = handleOf(job);
    const StopPolicy& policy = recordOf(job).batch->spec.stopping;
    const auto grace = !handle.killGrace && attempt.record.stopReason == StopReason::TimeLimit ? policy.graceOrDefault()
                                                                                               : handle.killGrace;
    // It reads every process's environment, which one stuck process can hold up.
    attempt.lane.run(
        [survivors = attempt.survivors, token = handle.token, record = attempt.record, policy, grace,
         signals = std::exchange(attempt.dueSignals, {})](const std::stop_token&) {
            Survivors now = survivors ? *survivors : Survivors(token, record, policy);
            for (const int signal : signals)
                now.signal(signal);
            if (grace)
                now.stop(*grace);
            now.lookAgain();
            return now;
        },
        [this, job](Result<Survivors> survivors) { takeSurvivors(job, std::move(survivors).orThrow()); });
}

void JobRunner::takeSurvivors(JobId job, Survivors survivors) {
    Attempt& attempt = m_attempts.at(job);
    if (survivors.processes().empty()) {
        if (const auto status = survivors.exitStatus())
            attempt.record.takeStatus(*status);
        if (survivors.leftovers())
            attempt.record.leftovers = survivors.leftovers();
        return awaitDevices(job);
    }

    const auto limit = recordOf(job).batch->spec.timeLimit;
    const auto startedAt = attempt.record.startedAt;
    const bool stopping = survivors.isStopping() || handleOf(job).killGrace;
    if (!stopping && limit && startedAt && wallClock() > *startedAt + *limit)
        attempt.record.stopReason = StopReason::TimeLimit;
    m_context.sink.progressed(job, stopping ? JobState::Stopping : JobState::Running);
    attempt.survivors = std::move(survivors);
    attempt.timer.start(survivorCheckInterval, [this, job] { watchSurvivors(job); });
}

void JobRunner::awaitDevices(JobId job) {
    Attempt& attempt = m_attempts.at(job);
    attempt.over = true;
    attempt.hooks.afterExit(recordOf(job), attempt.record,
                            [this, job](std::optional<bool> memoryReturned) { conclude(job, memoryReturned); });
}

void JobRunner::conclude(JobId job, std::optional<bool> memoryReturned) {
    Attempt& attempt = m_attempts.at(job);
    AttemptEnd outcome = outcomeOf(recordOf(job), attempt.record);
    JobProgress& progress = outcome.progress;
    progress.gpuMemoryReturned = memoryReturned;
    const bool failed = outcome.state == JobState::Failed;
    const bool isDoubtful = outcome.state == JobState::Succeeded && attempt.record.runTime > briefestCrash &&
                            runsScript(recordOf(job).batch->spec);
    if (failed ? progress.cause.has_value() : !isDoubtful)
        return end(job, std::move(outcome));

    FailureSigns signs;
    if (failed && progress.startedAt) {
        signs.incidents =
            m_context.health.incidentsFor(job, progress.devices, *progress.startedAt, *progress.finishedAt);
        signs.kernelKilled = m_monitor.kernelKilledLately();
    }
    attempt.lane.run(
        [failed, progress, signs = std::move(signs),
         log = m_context.paths.jobLog(job)](const std::stop_token&) mutable {
            failed ? explainExit(progress, log, std::move(signs)) : questionSuccess(progress, log);
            return progress;
        },
        [this, job, outcome](const Result<JobProgress>& explained) mutable {
            outcome.progress = explained.valueOr(outcome.progress);
            end(job, std::move(outcome));
        });
}

void JobRunner::giveBack(JobId job) {
    m_attempts.at(job).over = true;
    if (handleOf(job).killGrace)
        conclude(job, std::nullopt);
    else
        end(job, {recordOf(job).state, recordOf(job).detail().progress, Ending::NeverStarted});
}

void JobRunner::postpone(JobId job, const std::string& problem) {
    m_trouble.noteFailure(problem);
    // The scheduler must know before it has the job back, or it would start it again at once.
    m_onTrouble();
    giveBack(job);
}

void JobRunner::end(JobId job, AttemptEnd end) {
    const auto report = [&](std::string kind, const std::string& what) {
        m_context.health.record({.severity = Severity::Warning,
                                 .job = job,
                                 .kind = std::move(kind),
                                 .message = fmt::format("Job {}: {}", toString(job), what)});
    };
    if (end.state == JobState::Lost)
        report("job_lost", end.progress.cause.value_or(""));
    if (end.progress.gpuMemoryReturned == false)
        report("gpu_memory_not_returned", "Its GPU memory did not come back.");
    // A job that failed just as it was being killed must not be tried again.
    if (end.ending == Ending::Failed && handleOf(job).killGrace && !handleOf(job).nodeFailure)
        end.ending = Ending::Killed;

    Journal& journal = m_context.journal;
    m_presync.noteEnd(recordOf(job), end.runTime);
    // The record is the only proof of the exit until the store has it.
    const auto whenStored = end.runTime && end.runTime < Presync::briefRun ? &Journal::afterWrite : &Journal::afterSync;
    if (end.ending != Ending::NeverStarted)
        (journal.*whenStored)([path = m_context.paths.runRecord(job, end.progress.attempt)] { unlink(path.c_str()); });

    journal.edit(job).run.reset();
    end.progress.pid.reset();
    m_attempts.erase(job);
    m_supervisors.release(job);
    m_context.sink.ended(job, std::move(end));
}

std::vector<RunningJob> JobRunner::runningJobs() const {
    std::vector<RunningJob> jobs;
    for (const auto& [id, attempt] : m_attempts) {
        if (attempt.over)
            continue;
        const JobRecord& record = recordOf(id);
        RunningJob job{id, record.detail().progress.devices,
                       record.detail().wholeCards ? std::nullopt : record.batch->spec.resources.gpuMemoryBytes,
                       attempt.record.pid};
        if (attempt.survivors) {
            for (const ProcessInfo& process : attempt.survivors->processes())
                job.roots.push_back(process.pid);
        } else if (!attempt.orphaned && attempt.record.supervisorPid) {
            job.roots.push_back(*attempt.record.supervisorPid);
            job.supervisor = attempt.record.supervisorPid;
        }
        jobs.push_back(std::move(job));
    }
    return jobs;
}

} // namespace pitwall
