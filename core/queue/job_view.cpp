#include "core/queue/job_view.h"

#include "core/health/job_conditions.h"

#include <algorithm>

namespace pitwall {
namespace {

std::optional<Duration> timeUntil(std::optional<TimePoint> time) {
    return time ? std::optional(std::max(*time - wallClock(), Duration(0))) : std::nullopt;
}

Job view(JobQueue& queue, const Forecast& forecast, const JobRecord& record) {
    const Batch& batch = *record.batch;
    const JobSpec& spec = batch.spec;
    const SweepPoint run(spec, record.position);
    Job job{.id = record.id,
            .name = run.name(),
            .target = spec.targetName(),
            .command = run.shownCommand(),
            .shell = run.usesShell(),
            .state = record.state,
            .submittedAt = batch.submittedAt,
            .progress = record.detail().progress,
            .workload = record.workload,
            .resources = spec.resources,
            .timeLimit = spec.timeLimit,
            .priority = spec.priority,
            .retries = spec.retries,
            .after = spec.after,
            .parameters = run.bindings(),
            .templateName = spec.templateName,
            .directory = spec.directory,
            .pythonEnvironment = spec.pythonEnvironment,
            .logPath = queue.paths().jobLog(record.id),
            .simulated = queue.paths().isSimulated() && !spec.target,
            .onWorkers = spec.onWorkers};
    if (batch.jobCount > 1) {
        job.sweep = batch.id;
        job.sweepName = batchName(spec);
    }
    for (const std::string& entry : spec.environment)
        job.variableNames.emplace_back(variableName(entry));
    if (isActive(record.state)) {
        job.warning = queue.health().warningFor(record.id);
        if (auto usage = queue.recorder().usageOf(record.id))
            job.progress.usage = usage;
    }
    if (job.progress.usage && !job.progress.devices.empty()) {
        const Device* card = queue.scheduler().pool().inventory().find(job.progress.devices.front());
        job.suggestedGpuMemoryBytes = suggestGpuMemory(job, card ? card->readings.memoryTotalBytes : std::nullopt);
    }
    if (auto reason = queue.scheduler().explain(record.id)) {
        job.waitingReason = std::move(reason->sentence);
        job.blockingPids = std::move(reason->blockingPids);
    }
    if (const auto times = forecast.jobs.find(record.id); times != forecast.jobs.end() && !isFinished(record.state)) {
        job.timeToStart = isWaiting(record.state) ? timeUntil(times->second.start) : std::nullopt;
        job.timeToFinish = timeUntil(times->second.finish);
    }
    if (const auto& handover = record.detail().handover)
        job.idOnTarget = handover->id;
    if (ClusterBackend* desk = batch.ownQueue ? queue.clusters().desk(job.target) : nullptr)
        desk->remoteJobs().describe(job, desk->problem() ? desk->problem() : desk->snapshot().status().noJobsReason);
    return job;
}

} // namespace

JobList viewJobs(JobQueue& queue, const std::vector<JobId>& jobs) {
    const Forecast& forecast = queue.forecast();
    JobList list;
    // Holding the previous record keeps its batch loaded for the next.
    std::optional<JobRecord> stored;
    for (const JobId id : jobs) {
        if (const JobRecord* live = queue.journal().live(id))
            list.jobs.push_back(view(queue, forecast, *live));
        else if (const Job* foreign = isForeign(id) ? queue.clusters().foreignJob(id) : nullptr)
            list.jobs.push_back(*foreign);

        else if ((stored = queue.store().job(id)))
            list.jobs.push_back(view(queue, forecast, *stored));
        else
            list.gone.push_back(id);
    }
    return list;
}

JobList viewPage(JobQueue& queue, const ListRequest& page) {
    const Forecast& forecast = queue.forecast();
    JobList list;
    for (const JobRecord& stored : queue.store().jobsBefore(page.before, std::clamp(page.limit, 0, maxJobsPerPage))) {
        const JobRecord* live = queue.journal().live(stored.id);
        list.jobs.push_back(view(queue, forecast, live ? *live : stored));
    }
    return list;
}

QueueSummary viewQueue(JobQueue& queue) {
    const Scheduler& scheduler = queue.scheduler();
    const std::int64_t waitingThere = queue.clusters().countWaiting();
    return {.active = scheduler.count(Phase::Active) - waitingThere,
            .queued = scheduler.count(Phase::Queued) + waitingThere,
            .held = scheduler.count(Phase::Held) + scheduler.count(Phase::Halted),
            .timeToClear = queue.hasWork() ? timeUntil(queue.forecast().clearsAt) : std::nullopt};
}

JobSpec viewSpec(JobQueue& queue, const std::string& id) {
    const JobRecord job = queue.store().job(queue.resolve({id}).front()).value();
    return parseBatchId(id) ? job.batch->spec : SweepPoint(job.batch->spec, job.position).alone();
}

SavedSpecs viewSavedSpecs(Store& store) {
    constexpr int batchesExamined = 200;
    constexpr std::size_t launchesKept = 30;
    constexpr std::int64_t largestKept = 10'000;
    SavedSpecs library{.templates = store.templates()};
    for (const BatchId id : store.latestBatches(batchesExamined)) {
        const auto batch = store.batch(id);
        const auto isSame = [&](const JobSpec& other) {
            return other.command == batch->spec.command && other.directory == batch->spec.directory;
        };
        if (library.recent.size() < launchesKept && !batch->spec.dask && runCount(batch->spec) <= largestKept &&
            std::ranges::none_of(library.recent, isSame))
            library.recent.push_back(batch->spec);
    }
    return library;
}

} // namespace pitwall
