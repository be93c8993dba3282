// The part of JobQueue that tells the scheduler of new and edited jobs: their terms, parents and known speeds.

#include "core/queue/job_queue.h"

#include <algorithm>

namespace pitwall {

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
                     .maxParallel = batch.capsHere && spec.maxParallel > 0
                                        ? std::min(spec.maxParallel, backend.capFor(spec))
                                        : backend.capFor(spec),
                     .haltAfter = spec.haltAfter,
                     .timeLimit = spec.timeLimit,
                     .revocable = batch.ownQueue,
                     .revision = batch.revision,
                     .preemptible = spec.preemptible,
                     .haltInARow = spec.haltInARow,
                     .haltsAt = batch.haltsAt,
                     .notBefore = backend.capabilities().delays ? std::nullopt : spec.beginsAt,
                     .frontAt = batch.frontAt,
                     .movedIn = batch.movedIn};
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

std::vector<JobId> JobQueue::unmetParents(JobId job) const {
    const auto& parents = m_scheduler.unmetParents(job);
    return {parents.begin(), parents.end()};
}

} // namespace pitwall
