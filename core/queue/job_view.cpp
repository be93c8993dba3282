#include "core/queue/job_view.h"

#include "core/health/job_conditions.h"
#include "core/health/request_advice.h"
#include "core/health/symptoms.h"
#include "core/model/sweep.h"

#include <algorithm>

namespace pitwall {
namespace {

std::optional<Duration> timeUntil(std::optional<TimePoint> time) {
    return time ? std::optional(std::max(*time - wallClock(), Duration(0))) : std::nullopt;
}

void addScheduling(Job& job, const JobRecord& record) {
    const JobSpec& spec = record.terms()->spec;
    job.preemptible = spec.preemptible;
    job.resumeArguments = spec.resumeArguments;
    job.beginsAt = spec.beginsAt;
    job.maxParallel = spec.maxParallel;
    job.terminal = spec.terminal;
    job.notebook = spec.notebook;
    std::ranges::transform(record.terms()->places, std::back_inserter(job.targets), &Place::target);
    if (const auto& placement = record.detail().placement)
        job.placement = placement->text();
    if (const auto& cause = record.detail().stopCause; cause && isActive(record.state))
        job.progress.cause = cause->sentence;
}

} // namespace

void JobViews::addTraining(Job& job, const JobRecord& record) const {
    const JobSpec& spec = record.batch->spec;
    job.objective = spec.objective;
    job.code = m_code.codeOf(record);
    if (spec.snapshot && !record.batch->ownQueue)
        job.frozenDirectory = spec.runDirectory();
    if (!record.storedDetail)
        return;
    job.training = m_runs.summaryOf(job.id);
    if (const auto end = job.state == JobState::Running ? m_runs.expectedEnd(job.id) : std::nullopt)
        job.timeToFinish = timeUntil(end);
    if (job.training.divergence && isFinished(job.state) && job.progress.causeKind != CauseKind::EarlyStop)
        job.progress.addWarning("It diverged: " + job.training.divergence->text() + '.');
}

Job JobViews::view(const JobRecord& record, const Forecast& forecast) const {
    const Batch& batch = *record.batch;
    const JobSpec& spec = batch.spec;
    const Annotations own = m_store.annotationsOf(record.id);
    const Annotations ofSweep = batch.sweep() ? m_store.annotationsOf(batch.sweep().value()) : Annotations();
    const auto unlessBlank = [](const std::optional<std::string>& text) { return text > "" ? text : std::nullopt; };
    const SweepPoint run(spec, record.position, unlessBlank(ofSweep.name));
    Job job{.id = record.id,
            .name = own.name > "" ? *own.name : run.name(),
            .target = spec.targetName(),
            .command = run.shownCommand(),
            .shell = run.usesShell(),
            .state = record.state,
            .submittedAt = batch.submittedAt,
            .progress = record.detail().progress,
            .workload = record.workload,
            .resources = spec.resources,
            .timeLimit = spec.timeLimit,
            .stopping = spec.stopping,
            .priority = spec.priority,
            .retries = spec.retries,
            .after = spec.after,
            .parameters = run.bindings(),
            .templateName = spec.templateName,
            .directory = spec.directory,
            .pythonEnvironment = spec.pythonEnvironment,
            .logPath = m_paths.jobLog(record.id),
            .simulated = m_paths.isSimulated() && !spec.target,
            .onWorkers = spec.onWorkers};
    job.ranks = spec.labelledRanks();
    if ((job.sweep = batch.sweep())) {
        job.sweepName = unlessBlank(ofSweep.name).value_or(batchName(spec));
        job.label = own.name > "" ? job.name : run.label();
    }
    job.starred = own.over(ofSweep).starred == true;
    job.note = unlessBlank(own.over(ofSweep).note);
    addScheduling(job, record);
    if (const auto rerun = isUnsuccessful(record.state) ? m_store.rerunOf(record.id) : std::nullopt) {
        job.rerunAs = rerun->job;
        job.replaced = rerun->replaces;
    }
    if (job.progress.causeKind && !job.progress.nextStep)
        job.progress.nextStep = nextStepFor(*job.progress.causeKind);
    for (const std::string& entry : spec.environment)
        job.variableNames.emplace_back(variableName(entry));
    if (isActive(record.state)) {
        if (const auto warning = m_health.warningFor(record.id))
            job.progress.addWarning(*warning);
        if (auto usage = m_recorder.usageOf(record.id))
            job.progress.usage = usage;
    }
    if (job.progress.usage && !job.progress.devices.empty()) {
        const Device* card = m_queue.scheduler().pool().inventory().find(job.progress.devices.front());
        job.suggestedGpuMemoryBytes = suggestGpuMemory(job, card ? card->readings.memoryTotalBytes : std::nullopt);
    }
    if (auto reason = m_queue.scheduler().explain(record.id)) {
        job.waitingReason = std::move(reason->sentence);
        job.blockingPids = std::move(reason->blockingPids);
    }
    if (const auto times = forecast.jobs.find(record.id); times != forecast.jobs.end() && !isFinished(record.state)) {
        job.timeToStart = isWaiting(record.state) ? timeUntil(times->second.start) : std::nullopt;
        job.timeToFinish = timeUntil(times->second.finish);
    }
    addTraining(job, record);
    job.billing = {.account = spec.cluster.account, .partition = spec.cluster.partition};
    if (const auto& handover = record.detail().handover) {
        job.idOnTarget = handover->id;
        job.billing = handover->billing == Billing() ? job.billing : handover->billing;
    }
    job.suggestedOptions = suggestOptions(job, spec.cluster.nodes);
    m_backends.of(batch).annotate(job);
    return job;
}

std::optional<Job> JobViews::job(JobId id, Attempts attempts) {
    if (isForeign(id)) {
        const Job* foreign = m_backends.foreignJob(id);
        return foreign ? std::optional(*foreign) : std::nullopt;
    }
    const JobRecord* live = m_journal.live(id);
    const auto stored = live ? std::nullopt : m_store.job(id);
    if (!live && !stored)
        return std::nullopt;
    const JobRecord& record = live ? *live : *stored;
    Job job = view(record, m_queue.forecast());
    if (job.progress.attempt > 1 || (attempts == Attempts::Always && isFinished(record.state)))
        job.attempts = m_store.attemptsOf(id);
    else if (attempts == Attempts::Always)
        job.attempts.emplace();
    return job;
}

std::optional<JobOutline> JobViews::outline(const JobStub& stub) const {
    const JobRecord* live = m_journal.live(stub.id);
    if (!live)
        return stub.ended;
    // A target with a queue of its own has a say in the state that is shown.
    return live->storedDetail || live->batch->ownQueue ? std::nullopt : std::optional(JobOutline{stub.id, live->state});
}

void JobViews::addTo(JobList& list, JobId id) {
    auto found = job(id);
    found ? list.jobs.push_back(std::move(*found)) : list.gone.push_back(id);
}

QueueSummary JobViews::summary() {
    const Scheduler& scheduler = m_queue.scheduler();
    const std::int64_t waitingThere = m_backends.countWaiting();
    return {.active = scheduler.count(Phase::Active) - waitingThere,
            .queued = scheduler.count(Phase::Queued) + waitingThere,
            .held = scheduler.count(Phase::Held) + scheduler.count(Phase::Halted),
            .timeToClear = m_queue.hasWork() ? timeUntil(m_queue.forecast().clearsAt) : std::nullopt};
}

JobSpec JobViews::spec(const std::string& id) {
    const JobRecord job = m_store.job(m_queue.resolve({id}).front()).value();
    requireReadable(*job.batch);
    const auto sweep = parseBatchId(id);
    JobSpec spec = sweep ? m_store.specOf(*sweep) : SweepPoint(job.terms()->spec, job.position).alone();
    if (const auto name = (sweep ? m_store.annotationsOf(*sweep) : m_store.annotationsOf(job.id)).name; name > "")
        spec.name = name;
    return spec;
}

} // namespace pitwall
