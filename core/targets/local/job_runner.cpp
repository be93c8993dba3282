#include "core/targets/local/job_runner.h"

#include "core/monitor/health_monitor.h"
#include "core/monitor/inventory.h"
#include "core/process/cgroup.h"
#include "core/process/record_file.h"
#include "core/system/identity.h"
#include "core/targets/attempt_end.h"
#include "core/targets/local/outcome.h"

#include <unistd.h>

namespace pitwall {
namespace {

constexpr Duration survivorCheckInterval(200);

Result<std::string> findCgroupRoot() {
    const auto own = ownCgroup();
    return own ? prepareJobCgroups(*own) : own;
}

} // namespace

JobRunner::JobRunner(const BackendContext& context, DeviceMonitor& monitor)
    : m_context(context), m_monitor(monitor), m_cgroupRoot(findCgroupRoot()),
      m_supervisors(
          context.loop, context.paths.serviceEnvironment(),
          [this](JobId job, const AttemptRecord& record) { update(job, record); },
          [this](JobId job) { recoverFromRecord(job); }),
      m_presync(context.loop, context.journal) {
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
    m_context.journal.edit(job) = {.progress = {.attempt = record.detail().progress.attempt, .devices = devices},
                                   .run = handle};
    m_context.sink.progressed(job, JobState::Starting);
    m_attempts.try_emplace(job, m_context.loop, hooks);

    Launch planned{.job = job,
                   .batch = record.batch,
                   .position = record.position,
                   .attempt = record.detail().progress.attempt,
                   .handle = std::move(handle),
                   .command = hooks.wrapCommand(record, SweepPoint(spec, record.position).arguments()),
                   .grant = m_monitor.grant({devices, spec.exportUuids, spec.onWorkers}),
                   .locks = std::move(locks),
                   .cgroupRoot = m_cgroupRoot ? std::optional(*m_cgroupRoot) : std::nullopt};
    (m_context.journal.*whenStored)([this, job, address, planned = std::move(planned)]() mutable {
        if (!address)
            sendOrder(job, planned.handle.token, address.error());
        else if (isStillWanted(job, planned.handle.token))
            launch(job, std::move(planned));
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
    m_attempts.at(job).lane.run([launch = std::move(launch), inherited = m_submitter.second, paths = m_context.paths](
                                    const std::stop_token&) { return makeLaunchOrder(launch, inherited, paths); },
                                [this, job, token](const Result<LaunchOrder>& order) { sendOrder(job, token, order); });
}

void JobRunner::sendOrder(JobId job, const std::string& token, const Result<LaunchOrder>& order) {
    if (!isStillWanted(job, token))
        return;
    if (!order)
        return update(job, {.phase = RunPhase::Ended, .startError = order.error().message});
    m_attempts.at(job).launched = true;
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
    if (attempt.launched)
        m_supervisors.send(job, frameText(StopOrder{grace}));
    else if (!std::exchange(attempt.over, true))
        attempt.timer.start({}, [this, job] { conclude(job, std::nullopt); });
}

void JobRunner::abort(JobId job, const std::string& nodeFailure) {
    if (m_attempts.at(job).over || handleOf(job).killGrace)
        return;
    stop(job, defaultGrace);
    m_context.journal.edit(job).run->nodeFailure = nodeFailure;
}

void JobRunner::update(JobId job, const AttemptRecord& record) {
    Attempt& attempt = m_attempts.at(job);
    if (attempt.over)
        return;
    attempt.record = record;

    if (record.phase == RunPhase::DeviceBusy) {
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
    const auto grace =
        !handle.killGrace && attempt.record.stopReason == StopReason::TimeLimit ? defaultGrace : handle.killGrace;
    // It reads every process's environment, which one stuck process can hold up.
    attempt.lane.run(
        [survivors = attempt.survivors, token = handle.token, record = attempt.record, grace](const std::stop_token&) {
            Survivors now = survivors ? *survivors : Survivors(token, record);
            if (grace)
                now.stop(*grace);
            now.lookAgain();
            return now;
        },
        [this, job](Result<Survivors> survivors) { takeSurvivors(job, std::move(survivors).orThrow()); });
}

void JobRunner::takeSurvivors(JobId job, Survivors survivors) {
    Attempt& attempt = m_attempts.at(job);
    if (survivors.processes().empty())
        return awaitDevices(job);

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
    if (outcome.state != JobState::Failed || progress.cause)
        return end(job, std::move(outcome));

    FailureSigns signs;
    if (progress.startedAt) {
        signs.incidents =
            m_context.health.incidentsFor(job, progress.devices, *progress.startedAt, *progress.finishedAt);
        signs.kernelKilled = m_monitor.kernelKilledLately();
    }
    attempt.lane.run(
        [progress, signs = std::move(signs), log = m_context.paths.jobLog(job)](const std::stop_token&) mutable {
            explainExit(progress, log, std::move(signs));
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
        RunningJob job{id, record.detail().progress.devices, record.batch->spec.resources.gpuMemoryBytes,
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
