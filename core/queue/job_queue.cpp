#include "core/queue/job_queue.h"

#include "core/monitor/usage_ledger.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {
namespace {

std::string causeOfRetry(const JobProgress& last) {
    return fmt::format("Attempt {} {}: {}", last.attempt,
                       last.causeKind == CauseKind::Preempted || last.causeKind == CauseKind::Stalled ? "was cut short"
                                                                                                      : "failed",
                       last.cause.value_or(""));
}

bool failedAtOnce(const JobProgress& progress) {
    return !progress.startedAt || progress.finishedAt < *progress.startedAt + std::chrono::minutes(1);
}

} // namespace

JobQueue::JobQueue(EventLoop& loop, Journal& journal, Store& store, Backends& backends, Listener& listener)
    : m_loop(loop), m_journal(journal), m_store(store), m_backends(backends), m_listener(listener) {}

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

std::optional<Duration> JobQueue::familyWaitAbove(const std::string& family, Duration limit) {
    recall(family);
    return m_scheduler.familyWaitAbove(family, limit);
}

BatchTerms JobQueue::termsOf(const Batch& batch) {
    const JobSpec& spec = batch.spec;
    const Backend& backend = m_backends.of(batch);
    BatchTerms terms{.id = batch.id,
                     .isSweep = batch.jobCount > 1,
                     .priority = spec.priority,
                     .retries = spec.retries,
                     .maxParallel = backend.capFor(spec),
                     .haltAfter = spec.haltAfter,
                     .timeLimit = spec.timeLimit,
                     .revocable = batch.ownQueue,
                     .revision = batch.revision,
                     .preemptible = spec.preemptible,
                     .haltInARow = spec.haltInARow,
                     .notBefore = backend.capabilities().delays ? std::nullopt : spec.beginsAt,
                     .frontAt = batch.frontAt};
    if (backend.capabilities().chains)
        terms.chainingQueue = spec.targetName();
    for (const Place& place : batch.places)
        terms.choice += (terms.choice.empty() ? "" : &place == &batch.places.back() ? " or " : ", ") + place.target;
    const Place* here = batch.placeOn(localTarget);
    terms.runsElsewhere = !batch.places.empty() && !here;
    // A target with a queue of its own needs nothing of this machine, and how long it takes is not ours to estimate.
    if (!batch.ownQueue && !terms.runsElsewhere) {
        terms.demand = here ? Demand::of(here->appliedTo({.environment = spec.environment}), batch.allowedGpus)
                            : Demand::of(spec, batch.allowedGpus);
        terms.family = familyForEstimates(batch);
    }
    return terms;
}

std::vector<JobId> JobQueue::victimsOf(const Batch& batch) {
    if (batch.spec.held || batch.spec.beginsAt > wallClock() || !parentsOf(batch).first.empty())
        return {};
    return m_scheduler.victimsOf(termsOf(batch), batch.jobCount, wallClock());
}

std::pair<std::vector<JobId>, std::optional<JobId>> JobQueue::parentsOf(const Batch& batch) const {
    std::vector<JobId> unfinished;
    std::optional<JobId> failed;
    for (const std::string& id : batch.spec.after) {
        // One that an edit has named may have been cleared at that very moment, and so had finished.
        for (const JobId parent : tryCall([&] { return resolve({id}); }).valueOr({})) {
            if (!isFinished(m_journal.stateOf(parent).value_or(JobState::Lost)))
                unfinished.push_back(parent);
            else if (!failed && !endedAsMeant(parent))
                failed = parent;
        }
    }
    return {std::move(unfinished), failed};
}

void JobQueue::addMember(JobRecord job, JobsAdded& added) {
    const JobId id = job.id;
    m_journal.track(std::move(job));
    const JobRecord& record = *m_journal.live(id);
    m_listener.jobAdded(record);
    auto run = backendOf(id).adopt(id);
    if (!run && record.detail().placement)
        unplace(id);
    const JobDetail& detail = record.detail();
    const Phase waiting = record.state != JobState::Held ? Phase::Queued : detail.halted ? Phase::Halted : Phase::Held;
    added.members.push_back(
        {id, record.workload, run ? Phase::Active : waiting, detail.progress.attempt, detail.wholeCards});
    if (run) {
        run->isElsewhere = detail.placement && record.batch->ownQueue;
        run->isStopping = record.state == JobState::Stopping || detail.stopCause;
        added.running.push_back(*run);
    }
    if (run && detail.stopCause && record.state != JobState::Stopping)
        stopOnceSaved(id);
    added.halting |= detail.handover && detail.handover->withdraws && !detail.handover->holds;
}

void JobQueue::enqueue(std::vector<JobRecord> jobs) {
    for (auto first = jobs.begin(), end = first; first != jobs.end(); first = end) {
        end = std::find_if(first, jobs.end(), [&](const JobRecord& job) { return job.batch->id != first->batch->id; });
        enqueueBatch({first, end});
    }
}

void JobQueue::enqueueBatch(std::span<JobRecord> jobs) {
    const auto any = jobs.front().terms();
    const bool hasBegun = std::ssize(jobs) < any->jobCount;
    const std::int64_t succeeded = hasBegun ? m_store.countJobs(any->id, JobState::Succeeded) : 0;
    const std::int64_t failed = hasBegun ? m_store.countJobs(any->id, JobState::Failed) : 0;
    std::map<std::int64_t, JobsAdded> revisions;
    for (JobRecord& job : jobs) {
        const auto batch = job.terms();
        const auto [entry, isNew] = revisions.try_emplace(batch->revision);
        JobsAdded& added = entry->second;
        if (isNew) {
            added = {.terms = termsOf(*batch), .succeeded = succeeded, .failed = failed};
            std::tie(added.parents, added.failedParent) = parentsOf(*batch);
        }
        addMember(std::move(job), added);
    }
    for (auto& [number, added] : revisions) {
        added.halting &= succeeded == 0 && added.terms.haltAfter > 0 && failed >= added.terms.haltAfter;
        dispatch(std::move(added));
    }
}

void JobQueue::revise(const std::vector<Revised>& revisions) {
    TermsChanged event;
    for (const auto& [batch, jobs] : revisions) {
        m_journal.write([batch = batch, jobs = jobs](Store& store) { store.saveRevision(*batch, jobs); });
        for (const JobId job : jobs) {
            const auto& placement = m_journal.live(job)->detail().placement;
            m_journal.setBatch(job, placement ? m_store.placed(batch, placement->target) : batch);
        }
        event.revisions.push_back({termsOf(*batch), jobs, parentsOf(*batch).first});
    }
    dispatch(std::move(event));
}

void JobQueue::setInventory(Inventory inventory) {
    dispatch(InventoryChanged{std::move(inventory)});
}

std::vector<JobId> JobQueue::control(JobAction action, const std::vector<JobId>& jobs, std::optional<Duration> grace) {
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
            m_journal.edit(job).handover->holds = false;
        // A kill is final, also for a job that was to come back.
        if (const auto& cause = m_journal.live(job)->detail().stopCause;
            action == JobAction::Kill && cause && cause->requeues)
            m_journal.edit(job).stopCause.reset();
    }
    if (action == JobAction::Kill)
        dispatch(KillRequested{affected}, grace);
    else if (action == JobAction::Hold)
        dispatch(HoldRequested{affected});
    else
        dispatch(ReleaseRequested{affected});
    return affected;
}

void JobQueue::stopFor(JobId job, StopCause cause) {
    const JobRecord& record = *m_journal.live(job);
    if (record.state == JobState::Stopping || record.detail().stopCause)
        return;
    m_journal.edit(job).stopCause = std::move(cause);
    stopOnceSaved(job);
}

/// After a crash, a job that had been signalled for no reason on record would count as killed.
void JobQueue::stopOnceSaved(JobId job) {
    m_journal.afterSync([this, job] {
        const JobRecord* record = m_journal.live(job);
        if (const auto cause = record && m_scheduler.isActive(job) ? record->detail().stopCause : std::nullopt)
            dispatch(KillRequested{{job}}, cause->grace);
    });
}

std::vector<JobId> JobQueue::stopAndRequeue(std::vector<JobId> jobs, std::optional<Duration> grace, bool holds) {
    std::erase_if(jobs, [this](JobId id) {
        const JobRecord* job = m_journal.live(id);
        if (job && job->batch->spec.terminal)
            throw ErrorException(badInput(fmt::format("job {} is a shell, which cannot be requeued", toString(id))));
        return !job || !isActive(job->state) || job->state == JobState::Stopping || job->detail().stopCause;
    });
    for (const JobId job : jobs)
        stopFor(job, {"Stopped and requeued on request.", CauseKind::Preempted, true, holds, grace});
    return jobs;
}

void JobQueue::signal(const std::vector<JobId>& jobs, int number, Receiver<Affected> done) {
    struct Sending {
        Affected affected;
        std::size_t unanswered = 0;
        std::optional<Error> problem;
    };
    const auto sending = std::make_shared<Sending>();
    std::ranges::copy_if(jobs, std::back_inserter(sending->affected.jobs), [this](JobId id) {
        const JobRecord* job = m_journal.live(id);
        return job && (job->state == JobState::Running || job->state == JobState::Stopping);
    });
    if ((sending->unanswered = sending->affected.jobs.size()) == 0)
        return done(Affected{});
    for (const JobId job : sending->affected.jobs) {
        backendOf(job).signal(job, number, [sending, done](const Status& sent) {
            if (!sent)
                sending->problem = sent.error();
            if (--sending->unanswered == 0)
                done(sending->problem ? *sending->problem : Result(sending->affected));
        });
    }
}

void JobQueue::killAndSave(const std::vector<JobId>& jobs) {
    control(JobAction::Kill, jobs);
    m_journal.flush();
    if (const auto& problem = m_journal.problem(); problem && !jobs.empty())
        throw ErrorException(failure("The jobs were killed, but that could not be saved. " + *problem));
}

void JobQueue::dispatch(SchedulerEvent event, std::optional<Duration> grace) {
    m_estimates.queueChanged();
    m_events.emplace_back(std::move(event), grace);
    if (std::exchange(m_dispatching, true))
        return;
    try {
        while (!m_events.empty()) {
            const auto [next, itsGrace] = std::move(m_events.front());
            m_events.pop_front();
            for (const Action& action : m_scheduler.handle(next, wallClock()))
                carryOut(action, itsGrace);
        }
    } catch (...) {
        // The scheduler believes in actions that were not carried out, so this engine must end even if the caller
        // goes on. The next one starts from what is stored.
        m_loop.post([cause = std::current_exception()] { std::rethrow_exception(cause); });
        throw;
    }
    m_dispatching = false;
}

void JobQueue::carryOut(const Action& action, std::optional<Duration> grace) {
    if (const auto* started = std::get_if<StartJob>(&action)) {
        start(*started);
    } else if (const auto* stopped = std::get_if<StopJob>(&action)) {
        stop(stopped->job, grace);
    } else if (const auto* preempted = std::get_if<PreemptJob>(&action)) {
        stopFor(preempted->job,
                {fmt::format("Gave way to job {}, of a higher priority.", toString(preempted->claimant)),
                 CauseKind::Preempted, true});
    } else if (const auto* withdrawn = std::get_if<WithdrawJob>(&action)) {
        backendOf(withdrawn->job).withdraw(withdrawn->job, withdrawn->holds);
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

void JobQueue::start(const StartJob& action) {
    const JobRecord& job = *m_journal.live(action.job);
    if (!job.batch->places.empty()) {
        const Destination placement = action.elsewhere.value_or(Destination{std::string(localTarget)});
        m_journal.edit(job.id).placement = placement;
        m_journal.setBatch(job.id, m_store.placed(job.batch, placement.target));
    }
    m_listener.jobDispatched(job);
    backendOf(job.id).start(job.id, action.devices);
}

void JobQueue::stop(JobId job, std::optional<Duration> grace) {
    backendOf(job).stop(job, grace.value_or(m_journal.live(job)->batch->spec.stopping.graceOrDefault()));
}

void JobQueue::unplace(JobId job) {
    m_journal.setBatch(job, m_journal.live(job)->terms());
    m_journal.edit(job).placement.reset();
}

void JobQueue::progressed(JobId job, JobState state) {
    const JobRecord& record = *m_journal.live(job);
    const bool starts = isActive(state) && !isActive(record.state);
    m_journal.setState(job, state);
    if (starts)
        m_listener.jobStarted(record);
}

void JobQueue::ended(JobId job, AttemptEnd end) {
    const auto cause = m_journal.live(job)->detail().stopCause;
    if (cause && end.state == JobState::Killed) {
        end.progress.cause = cause->sentence;
        end.progress.causeKind = cause->kind;
        end.progress.preemptions += cause->requeues ? 1 : 0;
        end.ending = cause->requeues                       ? Ending::Preempted
                     : cause->kind == CauseKind::EarlyStop ? Ending::StoppedEarly
                                                           : Ending::Killed;
    } else if (cause && cause->requeues && end.state == JobState::Failed) {
        // Nobody has asked for it to end for good, so it keeps its retries.
        end.ending = Ending::Failed;
    }
    m_journal.edit(job).progress = std::move(end.progress);
    m_journal.setState(job, end.state);
    const JobRecord& record = *m_journal.live(job);
    const bool isWithdrawn = end.ending == Ending::NeverStarted || end.ending == Ending::Held;
    if (!isWithdrawn)
        saveAttempt(record);
    m_listener.attemptEnded(record);
    const JobProgress& progress = record.detail().progress;
    dispatch(JobEnded{job, end.ending, end.runTime, progress.causeKind == CauseKind::GpuOutOfMemory, progress.attempt,
                      progress.preemptions, failedAtOnce(progress), cause && cause->holds});
    if (isFinished(record.state) && !isWithdrawn)
        m_listener.jobFinished(record);
}

void JobQueue::restarted(JobId job, AttemptEnd end) {
    const JobProgress last = m_journal.edit(job).progress = std::move(end.progress);
    m_journal.setState(job, end.state);
    saveAttempt(*m_journal.live(job));
    m_listener.attemptEnded(*m_journal.live(job));
    m_journal.edit(job).progress = {
        .attempt = last.attempt + 1, .cause = causeOfRetry(last), .preemptions = last.preemptions};
    m_journal.setState(job, JobState::Queued);
}

std::vector<JobId> JobQueue::unmetParents(JobId job) const {
    const auto& parents = m_scheduler.unmetParents(job);
    return {parents.begin(), parents.end()};
}

void JobQueue::saveAttempt(const JobRecord& job) {
    const JobProgress& progress = job.detail().progress;
    const auto& elsewhere = backendOf(job.id).snapshot().devices;
    std::map<std::string, int> models;
    for (const std::string& id : progress.devices) {
        const Device* device =
            job.batch->ownQueue ? findDevice(elsewhere, id) : m_scheduler.pool().inventory().find(id);
        if (device)
            ++models[device->name];
    }
    std::vector<std::string> hardware;
    for (const auto& [model, count] : models)
        hardware.push_back(fmt::format("{} × {}", count, model));

    JobAttempt attempt{.number = progress.attempt,
                       .target = job.batch->spec.targetName(),
                       .devices = progress.devices,
                       .hardware = hardware.empty() ? std::nullopt : std::optional(join(hardware, ", ")),
                       .startedAt = progress.startedAt,
                       .finishedAt = progress.finishedAt,
                       .state = job.state,
                       .exitCode = progress.exitCode,
                       .signal = progress.signal,
                       .cause = progress.cause,
                       .causeKind = progress.causeKind};
    m_journal.write([id = job.id, attempt = std::move(attempt)](Store& store) { store.saveAttempt(id, attempt); });
    if (auto entry = usageEntryOf(job, progress, job.state))
        m_journal.write([entry = std::move(*entry)](Store& store) { store.addUnbooked(entry); });
}

void JobQueue::drop(const DropJob& action) {
    if (m_journal.live(action.job)->detail().placement)
        unplace(action.job);
    m_journal.setState(action.job, action.failedParent ? JobState::Skipped : JobState::Killed);
    JobProgress& progress = m_journal.edit(action.job).progress;
    progress.finishedAt = wallClock();
    progress.causeKind = action.failedParent ? CauseKind::Dependency : CauseKind::Killed;
    progress.cause = "Killed before it started.";
    if (action.failedParent) {
        const JobState parent = m_journal.stateOf(*action.failedParent).value_or(JobState::Lost);
        progress.cause = fmt::format("It depends on job {}, which {}{}.", toString(*action.failedParent),
                                     parent == JobState::Failed ? "" : "was ", nameOf(parent));
    }
}

void JobQueue::requeue(const QueueJob& action) {
    const JobRecord& job = *m_journal.live(action.job);
    const JobProgress last = job.detail().progress;
    JobDetail detail{.progress = {.attempt = action.attempt, .preemptions = last.preemptions},
                     .halted = action.phase == Phase::Halted,
                     .wholeCards = action.wholeCards};
    if (action.attempt > last.attempt)
        detail.progress.cause = causeOfRetry(last) + (action.wholeCards ? " From now on it shares no card." : "");
    else if (isWaiting(job.state))
        detail.progress.cause = last.cause;
    if (job.detail().placement)
        unplace(action.job);
    m_journal.setState(action.job, action.phase == Phase::Queued ? JobState::Queued : JobState::Held);
    m_journal.clearDetail(action.job);
    if (detail.halted || action.attempt > 1)
        m_journal.edit(action.job) = std::move(detail);
}

std::optional<JobState> JobQueue::stateOf(JobId job) const {
    if (!isForeign(job))
        return m_journal.stateOf(job);
    const Job* foreign = m_backends.foreignJob(job);
    return foreign ? std::optional(foreign->state) : std::nullopt;
}

bool JobQueue::endedAsMeant(JobId job) const {
    if (const auto state = stateOf(job); state != JobState::Killed || isForeign(job))
        return state == JobState::Succeeded;
    const JobRecord* live = m_journal.live(job);
    const auto stored = live ? std::nullopt : m_store.job(job);
    return (live ? *live : stored.value()).detail().progress.causeKind == CauseKind::EarlyStop;
}

std::vector<JobId> JobQueue::unfinishedJobs() const {
    std::vector<JobId> ids;
    for (const auto& [id, job] : m_journal.liveJobs()) {
        if (!isFinished(job.state))
            ids.push_back(id);
    }
    return ids;
}

std::vector<Device> JobQueue::devices() const {
    std::vector<Device> all;
    for (const PoolDevice& entry : m_scheduler.pool().inventory().devices)
        all.emplace_back(entry.device).jobs = m_scheduler.pool().holdersOf(entry.device.id);
    return all;
}

} // namespace pitwall
