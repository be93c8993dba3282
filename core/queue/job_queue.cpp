#include "core/queue/job_queue.h"

#include "core/health/node_conditions.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {
namespace {

Phase phaseOf(const JobRecord& job) {
    if (job.state == JobState::Held)
        return job.detail().halted ? Phase::Halted : Phase::Held;
    return isActive(job.state) || job.detail().handover ? Phase::Active : Phase::Queued;
}

} // namespace

JobQueue::JobQueue(EventLoop& loop, const StatePaths& paths)
    : m_paths(paths), m_store(paths.database()), m_settings(m_store.settings()), m_journal(loop, m_store),
      m_monitor(loop, paths), m_health(m_store, m_journal, m_settings, m_scheduler.pool()),
      m_recorder(paths, m_journal, m_health),
      m_runner(loop, paths, m_store, m_journal, m_monitor, m_health, m_scheduler.pool()),
      m_clusters(loop, paths, m_store, m_journal, m_health), m_dask(loop, *this) {
    m_monitor.runningJobs = [this] { return m_runner.runningJobs(); };
    m_monitor.onSample = [this](DeviceSample& sample) {
        m_health.assess(sample, targets());
        refreshInventory();
        abortJobsOnDeadNodes();
    };
    m_monitor.nodes().onEvent = [this](Event event) { m_health.record(std::move(event)); };
    m_monitor.nodes().setTargets(m_settings.targets);
    m_clusters.setTargets(m_settings.targets);
    m_clusters.onEnded = m_runner.onEnded = [this](const JobEnded& ended) { attemptEnded(ended); };
    // The inventory comes last: nothing may start until every adopted job has its devices back.
    enqueue(m_store.unfinishedJobs());
    refreshInventory();
}

void JobQueue::recall(const std::string& family) {
    if (family.empty() || m_scheduler.throughput().hasEvidence(family))
        return;
    for (const ThroughputRecord& record : m_store.throughputOf(family))
        m_scheduler.restoreSpeed(family, record.hardware, {record.work, record.seconds});
}

void JobQueue::takeScore(const ScoreRequest& score) {
    const ThroughputRecord record{score.family, m_scheduler.pool().hardwareOf(score.devices), score.workPerSecond, 1};
    recall(record.family);
    m_scheduler.restoreSpeed(record.family, record.hardware, {record.work, record.seconds});
    m_journal.write([record](Store& store) { store.saveThroughput(record); });
}

std::string JobQueue::familyForEstimates(const Batch& batch) {
    const std::string benchmark = commandFamily(batch.spec);
    recall(benchmark);
    const bool scored = m_scheduler.throughput().hasEvidence(benchmark);
    // Single jobs predict each other only once a benchmark has said that they are alike.
    std::string family = scored && batch.family.empty() ? "runs of " + benchmark : batch.family;
    recall(family);
    if (scored)
        m_scheduler.fallBack(family, benchmark);
    return family;
}

JobsAdded JobQueue::describeBatch(const Batch& batch) {
    const JobSpec& spec = batch.spec;
    JobsAdded added{.terms = {.id = batch.id,
                              .demand = Demand::of(spec, batch.allowedGpus),
                              .isSweep = batch.jobCount > 1,
                              .priority = spec.priority,
                              .retries = spec.retries,
                              .maxParallel = spec.maxParallel,
                              .haltAfter = spec.haltAfter,
                              .timeLimit = spec.timeLimit,
                              .family = familyForEstimates(batch)}};
    if (batch.ownQueue) {
        const ClusterBackend* desk = m_clusters.desk(spec.targetName());
        const bool capped = spec.maxParallel > 0 && !(desk && leavesCapToCluster(desk->target(), spec));
        added.terms.demand = {};
        added.terms.revocable = true;
        added.terms.maxParallel = std::min(capped ? spec.maxParallel : mostRunsAtOnce, mostRunsAtOnce);
        // How long the cluster's own queue takes is not ours to estimate.
        added.terms.family.clear();
    }
    for (const JobId parent : resolve(spec.after)) {
        const JobState state = m_journal.stateOf(parent).value_or(JobState::Lost);
        if (!isFinished(state))
            added.parents.push_back(parent);
        else if (state != JobState::Succeeded && !added.failedParent)
            added.failedParent = parent;
    }
    return added;
}

void JobQueue::enqueue(std::vector<JobRecord> jobs) {
    for (auto next = jobs.begin(); next != jobs.end();) {
        const auto batch = next->batch;
        JobsAdded added = describeBatch(*batch);
        for (; next != jobs.end() && next->batch == batch; ++next) {
            m_runner.clearance().track(*next);
            const Member member{next->id, next->workload, phaseOf(*next), next->detail().progress.attempt};
            const DeviceIds devices = next->detail().progress.devices;
            if (const auto& handover = next->detail().handover)
                added.halting |= handover->withdraws && !handover->holds;
            if (batch->spec.dask)
                m_dask.add(*next);
            m_journal.track(std::move(*next));
            added.members.push_back(member);
            if (member.phase == Phase::Active && batch->ownQueue) {
                added.running.push_back({member.id});
                m_clusters.start(member.id);
            } else if (member.phase == Phase::Active) {
                added.running.push_back({member.id, devices, m_runner.adopt(member.id).value_or(wallClock())});
            }
        }
        if (std::ssize(added.members) < batch->jobCount) {
            added.succeeded = m_store.countJobs(batch->id, JobState::Succeeded);
            added.failed = m_store.countJobs(batch->id, JobState::Failed);
        }
        added.halting &= added.succeeded == 0 && batch->spec.haltAfter > 0 && added.failed >= batch->spec.haltAfter;
        dispatch(std::move(added));
    }
}

std::vector<JobId> JobQueue::control(JobAction action, const std::vector<JobId>& jobs, Duration grace) {
    std::vector<JobId> affected = jobs;
    std::erase_if(affected, [&](JobId id) {
        const JobRecord* job = m_journal.live(id);
        if (!job || action == JobAction::Kill)
            return !job || isFinished(job->state);
        return !isWaiting(job->state);
    });
    // One that is still on its way back from a cluster is then queued again.
    for (const JobId job : affected) {
        if (action == JobAction::Release && m_journal.live(job)->detail().handover)
            m_journal.edit(job).editDetail().handover->holds = false;
    }
    if (action == JobAction::Kill)
        dispatch(KillRequested{affected}, grace);
    else if (action == JobAction::Hold)
        dispatch(HoldRequested{affected});
    else
        dispatch(ReleaseRequested{affected});
    return affected;
}

void JobQueue::killAndSave(const std::vector<JobId>& jobs) {
    control(JobAction::Kill, jobs, defaultGrace);
    m_journal.flush();
    if (const auto& problem = m_journal.problem(); problem && !jobs.empty())
        throw ErrorException(failure("The jobs were killed, but that could not be saved. " + *problem));
}

void JobQueue::dispatch(SchedulerEvent event, Duration grace) {
    m_forecastIsStale = true;
    m_events.emplace_back(std::move(event), grace);
    if (std::exchange(m_dispatching, true))
        return;
    const Status carried = tryCall([this] {
        while (!m_events.empty()) {
            const auto [next, itsGrace] = std::move(m_events.front());
            m_events.pop_front();
            for (const Action& action : m_scheduler.handle(next, wallClock()))
                carryOut(action, itsGrace);
        }
        return Done{};
    });
    m_dispatching = false;
    Status(carried).orThrow();
}

void JobQueue::carryOut(const Action& action, Duration grace) {
    const auto isForCluster = [this](JobId job) { return m_journal.live(job)->batch->ownQueue; };
    if (const auto* start = std::get_if<StartJob>(&action)) {
        isForCluster(start->job) ? m_clusters.start(start->job) : m_runner.start(start->job, start->devices);
    } else if (const auto* stop = std::get_if<StopJob>(&action)) {
        isForCluster(stop->job) ? m_clusters.stop(stop->job, grace) : m_runner.stop(stop->job, grace);
    } else if (const auto* withdrawn = std::get_if<WithdrawJob>(&action)) {
        m_clusters.withdraw(withdrawn->job, withdrawn->holds);
    } else if (const auto* dropped = std::get_if<DropJob>(&action)) {
        drop(*dropped);
    } else if (const auto* queued = std::get_if<QueueJob>(&action)) {
        requeue(*queued);
    } else {
        const auto& [family, hardware, evidence] = std::get<SaveThroughput>(action);
        const ThroughputRecord record{family, hardware, evidence.work, evidence.seconds};
        m_journal.write([record](Store& store) { store.saveThroughput(record); });
    }
}

void JobQueue::attemptEnded(const JobEnded& ended) {
    m_recorder.attemptEnded(ended.job);
    m_health.forgetJob(ended.job);
    dispatch(ended);
    if (const JobRecord* job = m_journal.live(ended.job); isFinished(job->state) && onJobFinished)
        onJobFinished(*job);
}

void JobQueue::observe(Task done) {
    m_health.assess(m_monitor.readHost());
    m_monitor.afterFreshSample([this, time = wallClock(), done = std::move(done)] {
        m_recorder.record(time, devices(), m_monitor.host(), m_runner.runningJobs(), m_clusters.presentSpans());
        done();
    });
}

void JobQueue::drop(const DropJob& action) {
    JobRecord& job = m_journal.edit(action.job);
    JobProgress& progress = job.editDetail().progress;
    progress.finishedAt = wallClock();
    job.state = action.failedParent ? JobState::Skipped : JobState::Killed;
    progress.causeKind = action.failedParent ? CauseKind::Dependency : CauseKind::Killed;
    progress.cause = "Killed before it started.";
    if (action.failedParent) {
        const JobState parent = m_journal.stateOf(*action.failedParent).value_or(JobState::Lost);
        progress.cause = fmt::format("It depends on job {}, which {}{}.", toString(*action.failedParent),
                                     parent == JobState::Failed ? "" : "was ", nameOf(parent));
    }
}

void JobQueue::requeue(const QueueJob& action) {
    JobRecord& job = m_journal.edit(action.job);
    const JobProgress last = job.detail().progress;
    JobDetail detail{.progress = {.attempt = action.attempt}, .halted = action.phase == Phase::Halted};
    if (action.attempt > last.attempt)
        detail.progress.cause = fmt::format("Attempt {} failed: {}", last.attempt, last.cause.value_or(""));
    else if (isWaiting(job.state))
        detail.progress.cause = last.cause;
    job.state = action.phase == Phase::Queued ? JobState::Queued : JobState::Held;
    job.storedDetail.reset();
    if (detail.halted || action.attempt > 1)
        job.editDetail() = std::move(detail);
}

void JobQueue::setSettings(Settings settings) {
    m_store.transaction([&] { m_store.saveSettings(settings); });
    m_settings = std::move(settings);
    m_monitor.nodes().setTargets(m_settings.targets);
    m_clusters.setTargets(m_settings.targets);
    m_monitor.refreshNodes();
}

void JobQueue::abortJobsOnDeadNodes() {
    const Inventory& inventory = m_scheduler.pool().inventory();
    if (inventory.targets.empty())
        return;
    for (const RunningJob& job : m_runner.runningJobs()) {
        const auto target = inventory.targets.find(m_journal.live(job.id)->batch->spec.targetName());
        if (target == inventory.targets.end())
            continue;
        const std::string& id = job.devices.front();
        const Device* device = inventory.find(id);
        // A node that is missing from a failed listing is not gone.
        const auto why = device           ? whyUnrecoverable(*device->node)
                         : target->second ? std::nullopt
                                          : std::optional<std::string>("was deleted");
        if (why)
            m_runner.abort(job.id, fmt::format("{} {}.", id.substr(id.rfind('/') + 1), *why));
    }
}

void JobQueue::refreshInventory() {
    dispatch(InventoryChanged{m_monitor.inventory(m_settings)});
}

std::optional<JobState> JobQueue::stateOf(JobId job) const {
    if (!isForeign(job))
        return m_journal.stateOf(job);
    const Job* foreign = m_clusters.foreignJob(job);
    return foreign ? std::optional(foreign->state) : std::nullopt;
}

std::vector<TargetStatus> JobQueue::targets() {
    auto all = m_clusters.statuses();
    std::ranges::move(m_monitor.nodes().statuses(), std::back_inserter(all));
    return all;
}

std::vector<JobId> JobQueue::resolve(const Selection& ids, bool foreignToo) {
    std::vector<JobId> jobs;
    for (const std::string& id : ids) {
        const std::size_t before = jobs.size();
        if (const auto job = parseJobId(id); job && stateOf(*job))
            jobs.push_back(*job);
        else if (const auto sweep = parseBatchId(id))
            std::ranges::copy(m_store.jobsOf(*sweep), std::back_inserter(jobs));
        if (jobs.size() == before)
            throw ErrorException(
                badInput(fmt::format("there is no job or sweep with the id '{}'", abbreviated(id, 40))));
        if (!foreignToo && isForeign(jobs.back()))
            throw ErrorException(
                badInput(fmt::format("job {} was started elsewhere, so it can only be shown, awaited and killed", id)));
    }
    std::ranges::sort(jobs);
    jobs.erase(std::unique(jobs.begin(), jobs.end()), jobs.end());
    return jobs;
}

std::vector<JobId> JobQueue::unfinishedJobs() const {
    std::vector<JobId> ids;
    for (const auto& [id, job] : m_journal.liveJobs()) {
        if (!isFinished(job.state))
            ids.push_back(id);
    }
    return ids;
}

const Forecast& JobQueue::forecast() {
    if (const Duration now = steadyClock(); m_forecastIsStale && now >= m_nextForecast) {
        const Duration cpuBefore = cpuClock();
        m_forecast = Forecaster(m_scheduler, wallClock()).play();
        m_forecastIsStale = false;
        m_nextForecast = now + 20 * (cpuClock() - cpuBefore - Duration(1));
    }
    return m_forecast;
}

std::vector<Device> JobQueue::devices() const {
    std::vector<Device> all;
    for (const PoolDevice& entry : m_scheduler.pool().inventory().devices)
        all.emplace_back(entry.device).jobs = m_scheduler.pool().holdersOf(entry.device.id);
    return all;
}

} // namespace pitwall
