#include "core/targets/local/job_runner.h"

#include "core/monitor/inventory.h"
#include "core/process/cgroup.h"
#include "core/process/record_file.h"
#include "core/system/identity.h"
#include "core/targets/cloud_tpu/worker_commands.h"
#include "core/targets/local/outcome.h"

#include <fmt/format.h>

#include <unistd.h>

namespace pitwall {
namespace {

constexpr Duration pollInterval(200);
// The driver frees a dead process's memory in the background, which takes a moment for tens of gigabytes.
constexpr Duration memoryPatience = std::chrono::seconds(5);
constexpr Bytes memorySlack = 256 * mebibyte;
constexpr int workerKillTries = 3;

Result<std::string> findCgroupRoot() {
    const auto own = ownCgroup();
    return own ? prepareJobCgroups(*own) : own;
}

} // namespace

JobRunner::JobRunner(EventLoop& loop, StatePaths paths, Store& store, Journal& journal, DeviceMonitor& monitor,
                     HealthMonitor& health, const ResourcePool& pool)
    : m_loop(loop), m_paths(std::move(paths)), m_store(store), m_journal(journal), m_monitor(monitor), m_health(health),
      m_pool(pool), m_cgroupRoot(findCgroupRoot()), m_supervisors(loop, m_paths.serviceEnvironment()) {
    removeAllSpares(m_paths.recordDirectory());
    m_supervisors.onRecord = [this](JobId job, const AttemptRecord& record) { update(job, record); };
    m_supervisors.onGone = [this](JobId job) { recoverFromRecord(job); };
}

void JobRunner::start(JobId job, const DeviceIds& devices) {
    std::set<int> ports;
    for (const auto& [other, attempt] : m_attempts)
        ports.insert(handleOf(other).port);
    const auto address = m_supervisors.assign(job);
    AttemptHandle handle{.supervisorAddress = address.valueOr(""),
                         .token = randomToken(),
                         .bootId = bootId(),
                         .port = chooseFreePort(ports)};
    for (const PoolDevice& entry : m_pool.inventory().devices) {
        const auto baseline = memoryNotOthers(entry.device, job);
        if (baseline && std::ranges::count(devices, entry.device.id) > 0)
            handle.memoryBaseline[entry.device.id] = *baseline;
    }

    JobRecord& record = m_journal.edit(job);
    const auto whenStored = m_clearance.take(record) ? &Journal::afterWrite : &Journal::afterSync;
    record.state = JobState::Starting;
    record.editDetail() = {.progress = {.attempt = record.detail().progress.attempt, .devices = devices},
                           .run = handle};
    m_attempts[job].timer.emplace(m_loop);
    (m_journal.*whenStored)([this, job, address, token = handle.token,
                             grant = describeGrant(record.batch->spec, devices, m_pool.inventory())] {
        // The attempt may have been killed, or have lost its supervisor, while its intent was being written.
        if (!m_attempts.contains(job) || handleOf(job).token != token || m_attempts.at(job).over)
            return;
        const Status launched = tryCall([&] {
            Result(address).orThrow();
            launch(job, grant);
            return Done{};
        });
        if (!launched)
            update(job, {.phase = RunPhase::Ended, .startError = launched.error().message});
    });
}

void JobRunner::launch(JobId job, const Grant& grant) {
    const JobRecord& record = *m_journal.live(job);
    if (m_submitter.first != record.batch->submitterId)
        m_submitter = {record.batch->submitterId, m_store.submitter(record.batch->submitterId)};
    const auto cgroupRoot = m_cgroupRoot ? std::optional(*m_cgroupRoot) : std::nullopt;
    m_attempts.at(job).launched = true;
    m_supervisors.send(job, frameText(makeLaunchOrder(record, m_submitter.second, grant, m_paths, cgroupRoot)));
}

std::optional<TimePoint> JobRunner::adopt(JobId job) {
    Attempt& attempt = m_attempts[job];
    attempt.launched = true;
    attempt.timer.emplace(m_loop);
    attempt.record = readAttemptRecord(m_paths.runRecord(job, m_journal.live(job)->detail().progress.attempt))
                         .value_or(AttemptRecord());
    if (attempt.record.phase == RunPhase::Running && !handleOf(job).killGrace)
        update(job, attempt.record);

    const AttemptHandle& handle = handleOf(job);
    if (handle.bootId != bootId() || !m_supervisors.adopt(job, handle.supervisorAddress))
        attempt.timer->start({}, [this, job] { recoverFromRecord(job); });
    else if (handle.killGrace)
        m_supervisors.send(job, frameText(StopOrder{*handle.killGrace}));
    return attempt.record.startedAt;
}

void JobRunner::stop(JobId job, Duration grace) {
    JobRecord& record = m_journal.edit(job);
    auto& killGrace = record.editDetail().run.value().killGrace;
    killGrace = std::min(killGrace.value_or(grace), grace);
    record.editDetail().run->nodeFailure.reset();
    record.state = JobState::Stopping;

    // The signal does not wait for the store: a job that has filled the disk must still be killable.
    Attempt& attempt = m_attempts.at(job);
    if (attempt.survivors) {
        attempt.survivors->stop(grace);
    } else if (attempt.launched) {
        m_supervisors.send(job, frameText(StopOrder{grace}));
    } else if (!std::exchange(attempt.over, true)) {
        attempt.timer->start({}, [this, job] { conclude(job, std::nullopt); });
    }
}

void JobRunner::abort(JobId job, const std::string& nodeFailure) {
    if (m_attempts.at(job).over || handleOf(job).killGrace)
        return;
    stop(job, defaultGrace);
    m_journal.edit(job).editDetail().run->nodeFailure = nodeFailure;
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
        const bool stopping = record.phase == RunPhase::Stopping || handleOf(job).killGrace;
        JobRecord& stored = m_journal.editWithoutSaving(job);
        stored.state = stopping ? JobState::Stopping : JobState::Running;
        stored.editDetail().progress.pid = record.pid;
        stored.editDetail().progress.startedAt = record.startedAt;
    }
}

void JobRunner::recoverFromRecord(JobId job) {
    Attempt& attempt = m_attempts.at(job);
    if (attempt.over)
        return;
    const AttemptHandle& handle = handleOf(job);
    const auto record = readAttemptRecord(m_paths.runRecord(job, m_journal.live(job)->detail().progress.attempt));
    if (record && record->phase == RunPhase::Ended) {
        update(job, *record);
    } else if (handle.bootId != bootId()) {
        // A missing record proves nothing here, as it may never have reached the disk.
        attempt.over = true;
        clearWorkers(job, workerKillTries);
    } else if (!record && !attempt.record.pid) {
        giveBack(job);
    } else {
        attempt.record = record.value_or(attempt.record);
        // The supervisor may have died before it reported the start.
        JobProgress& progress = m_journal.editWithoutSaving(job).editDetail().progress;
        progress.pid = attempt.record.pid;
        progress.startedAt = attempt.record.startedAt;
        attempt.survivors.emplace(handle.token, attempt.record);
        if (handle.killGrace)
            attempt.survivors->stop(*handle.killGrace);
        watchSurvivors(job);
    }
}

void JobRunner::watchSurvivors(JobId job) {
    Attempt& attempt = m_attempts.at(job);
    const auto limit = m_journal.live(job)->batch->spec.timeLimit;
    const auto startedAt = attempt.record.startedAt;
    const bool remain = attempt.survivors->remain();
    if (remain && limit && startedAt && wallClock() > *startedAt + *limit && !attempt.survivors->isStopping()) {
        attempt.record.stopReason = StopReason::TimeLimit;
        attempt.survivors->stop(defaultGrace);
    }
    if (!remain) {
        awaitDevices(job);
        return;
    }
    const JobState state = attempt.survivors->isStopping() ? JobState::Stopping : JobState::Running;
    if (m_journal.live(job)->state != state)
        m_journal.editWithoutSaving(job).state = state;
    attempt.timer->start(pollInterval, [this, job] { watchSurvivors(job); });
}

void JobRunner::awaitDevices(JobId job) {
    Attempt& attempt = m_attempts.at(job);
    const JobSpec& spec = m_journal.live(job)->batch->spec;
    attempt.over = true;
    if (!spec.usesDevices() || attempt.record.startError ||
        (spec.target && attempt.record.exitCode == 0 && !attempt.record.stopReason)) {
        conclude(job, std::nullopt);
    } else if (spec.target) {
        // The job may have noticed a preemption first. That is its cause, and a retry must not go to the same node.
        m_journal.editWithoutSaving(job).state = JobState::Stopping;
        m_monitor.nodes().afterFreshListing(spec.targetName(), [this, job] { clearWorkers(job, workerKillTries); });
    } else if (spec.resources.tpus > 0) {
        m_monitor.afterFreshSample([this, job] { conclude(job, std::nullopt); });
    } else {
        awaitMemory(job, steadyClock() + memoryPatience);
    }
}

void JobRunner::clearWorkers(JobId job, int triesLeft) {
    const JobRecord& record = *m_journal.live(job);
    if (!record.batch->spec.onWorkers)
        return conclude(job, std::nullopt);
    const std::string node = record.detail().progress.devices.front();
    const Device* device = m_pool.inventory().find(node);
    const auto target = m_pool.inventory().targets.find(record.batch->spec.targetName());
    const bool listed = target != m_pool.inventory().targets.end() && !target->second;
    if (listed && (!device || device->node->isDead() || device->node->state == "STOPPED"))
        return conclude(job, std::nullopt);

    const Duration grace = handleOf(job).killGrace.value_or(defaultGrace);
    const auto submitter = tryCall([&] { return m_store.submitter(record.batch->submitterId); });
    const auto work = [=, token = handleOf(job).token](const std::stop_token& stop) {
        return submitter ? killOnWorkers(TpuName::parse(node).value(), token, grace, submitter->environment, stop)
                         : Status(submitter.error());
    };
    m_attempts.at(job).workerKill.emplace(m_loop).start(work, [this, job, node, triesLeft](const Status& cleared) {
        if (!cleared && triesLeft > 1)
            return clearWorkers(job, triesLeft - 1);
        if (!cleared) {
            m_health.reportUnclearedNode(node, job, cleared.error().message);
            m_monitor.refreshNodes();
        }
        conclude(job, std::nullopt);
    });
}

void JobRunner::awaitMemory(JobId job, Duration deadline) {
    m_monitor.afterFreshSample([this, job, deadline] {
        const auto returned = memoryHasReturned(job);
        if (returned != false || steadyClock() >= deadline) {
            conclude(job, returned);
            return;
        }
        m_journal.editWithoutSaving(job).state = JobState::Stopping;
        m_attempts.at(job).timer->start(pollInterval, [this, job, deadline] { awaitMemory(job, deadline); });
    });
}

std::optional<bool> JobRunner::memoryHasReturned(JobId job) const {
    const auto& baselines = handleOf(job).memoryBaseline;
    std::size_t returned = 0;
    for (const PoolDevice& entry : m_pool.inventory().devices) {
        const auto baseline = baselines.find(entry.device.id);
        const auto memory = memoryNotOthers(entry.device, job);
        if (baseline == baselines.end() || !memory)
            continue;
        if (*memory > baseline->second + memorySlack)
            return false;
        ++returned;
    }
    return returned == m_journal.live(job)->detail().progress.devices.size() ? std::optional(true) : std::nullopt;
}

void JobRunner::conclude(JobId job, std::optional<bool> memoryReturned) {
    JobRecord& stored = m_journal.edit(job);
    JobProgress& progress = stored.editDetail().progress;
    AttemptRecord& record = m_attempts.at(job).record;
    // The clock may have been put back while it ran.
    if (record.startedAt && record.finishedAt && record.runTime)
        record.startedAt = std::min(*record.startedAt, *record.finishedAt - *record.runTime + std::chrono::seconds(1));
    FailureSigns signs;
    if (record.exitCode != 0 && record.startedAt && record.finishedAt) {
        signs.incidents = m_health.incidentsFor(job, progress.devices, *record.startedAt, *record.finishedAt);
        signs.kernelKilled = m_monitor.kernelKilledLately();
    }
    stored.state = recordOutcome(stored, record, m_paths.jobLog(job), std::move(signs));
    progress.gpuMemoryReturned = memoryReturned;

    const auto report = [&](std::string kind, const std::string& what) {
        m_health.record({.severity = Severity::Warning,
                         .job = job,
                         .kind = std::move(kind),
                         .message = fmt::format("Job {}: {}", toString(job), what)});
    };
    if (stored.state == JobState::Lost)
        report("job_lost", progress.cause.value_or(""));
    if (memoryReturned == false)
        report("gpu_memory_not_returned", "Its GPU memory did not come back.");
    // A job that failed just as it was being killed must not be tried again.
    end(job, stored.state == JobState::Failed && handleOf(job).killGrace && !handleOf(job).nodeFailure
                 ? Ending::Killed
                 : endingFor(stored.state));
}

void JobRunner::giveBack(JobId job) {
    if (handleOf(job).killGrace)
        conclude(job, std::nullopt);
    else
        end(job, Ending::NeverStarted);
}

void JobRunner::end(JobId job, Ending ending) {
    JobDetail& detail = m_journal.edit(job).editDetail();
    const auto runTime = m_attempts.at(job).record.runTime;
    m_clearance.noteEnd(*m_journal.live(job), runTime);
    // The record is the only proof of the exit until the store has it.
    const auto whenStored = runTime && runTime < Presync::briefRun ? &Journal::afterWrite : &Journal::afterSync;
    if (ending != Ending::NeverStarted)
        (m_journal.*whenStored)([path = m_paths.runRecord(job, detail.progress.attempt)] { unlink(path.c_str()); });
    detail.run.reset();
    detail.progress.pid.reset();
    m_attempts.erase(job);
    m_supervisors.release(job);
    onEnded({job, ending, runTime});
}

std::vector<RunningJob> JobRunner::runningJobs() const {
    std::vector<RunningJob> jobs;
    for (const auto& [id, attempt] : m_attempts) {
        if (attempt.over)
            continue;
        const JobRecord& record = *m_journal.live(id);
        RunningJob job{id, record.detail().progress.devices, record.batch->spec.resources.gpuMemoryBytes,
                       attempt.record.pid};
        if (attempt.survivors) {
            for (const ProcessInfo& process : attempt.survivors->processes())
                job.roots.push_back(process.pid);
        } else if (attempt.record.supervisorPid) {
            job.roots.push_back(*attempt.record.supervisorPid);
            job.supervisor = attempt.record.supervisorPid;
        }
        jobs.push_back(std::move(job));
    }
    return jobs;
}

} // namespace pitwall
