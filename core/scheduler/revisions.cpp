// Which terms each job is under, and how they change.

#include "core/scheduler/scheduler.h"

namespace pitwall {

Scheduler::BatchState& Scheduler::stateFor(const BatchTerms& terms, const std::vector<JobId>& parents) {
    const auto [found, isNew] = m_batches.try_emplace({terms.id, terms.revision});
    BatchState& batch = found->second;
    if (!isNew)
        return batch;
    batch = {.terms = terms, .isDelayed = terms.notBefore > m_now, .line = lineOf(terms)};
    if (batch.isDelayed)
        m_beginnings.emplace(terms.notBefore.value_or(m_now), found->first);
    m_batchesWithChoice += terms.choice.empty() ? 0 : 1;
    addParents(batch, parents);
    return batch;
}

std::vector<Scheduler::BatchState*> Scheduler::revisionsOf(BatchId batch) {
    std::vector<BatchState*> all;
    for (auto next = m_batches.lower_bound({batch, 0}); next != m_batches.end() && next->first.first == batch; ++next)
        all.push_back(&next->second);
    return all;
}

std::size_t Scheduler::countUnfinished(BatchId batch) const {
    std::size_t count = 0;
    for (auto next = m_batches.lower_bound({batch, 0}); next != m_batches.end() && next->first.first == batch; ++next)
        count += next->second.members.size();
    return count;
}

void Scheduler::enter(JobId job, Entry entry, BatchState& batch) {
    Family& family = m_families[batch.terms.family];
    ++family.jobs;
    family.work += entry.workload;
    entry.batch = {batch.terms.id, batch.terms.revision};
    entry.phase = Phase::Held;
    ++m_counts[static_cast<std::size_t>(Phase::Held)];
    const bool wholeCards = std::exchange(entry.wholeCards, false);
    m_entries[job] = entry;
    batch.members.insert(batch.members.end(), job);
    if (wholeCards)
        giveWholeCards(job);
}

void Scheduler::leave(JobId job) {
    setPhase(job, Phase::Held);
    --m_counts[static_cast<std::size_t>(Phase::Held)];
    const Entry& entry = m_entries.at(job);
    BatchState& batch = m_batches.at(entry.batch);
    const auto family = m_families.find(batch.terms.family);
    family->second.work -= entry.workload;
    if (--family->second.jobs == 0)
        m_families.erase(family);
    batch.members.erase(job);
}

void Scheduler::dropIfEmpty(TermsId id) {
    const auto batch = m_batches.find(id);
    if (batch == m_batches.end() || !batch->second.members.empty())
        return;
    const BatchTerms& terms = batch->second.terms;
    if (terms.notBefore)
        m_beginnings.erase({*terms.notBefore, id});
    m_batchesWithChoice -= terms.choice.empty() ? 0 : 1;
    m_batches.erase(batch);
    if (const auto other = m_batches.lower_bound({id.first, 0});
        other == m_batches.end() || other->first.first != id.first)
        m_tallies.erase(id.first);
}

void Scheduler::on(const TermsChanged& event, Actions&) {
    for (const Revision& revision : event.revisions)
        revise(revision);
}

void Scheduler::revise(const Revision& revision) {
    const BatchState& old = batchOf(revision.jobs.front());
    const TermsId oldId{old.terms.id, old.terms.revision};
    const auto oldLine = m_lines.find(old.line);
    const auto turn = oldLine == m_lines.end() ? std::nullopt : std::optional(oldLine->second.rank);
    BatchState& batch = stateFor(revision.terms, revision.parents);
    batch.failedParent = old.failedParent;
    const bool keepsTurn = turn && old.line.priority == batch.line.priority && old.line.lane == batch.line.lane;

    // From the back, since a line is indexed anew whenever its first job changes.
    std::vector<Phase> phases;
    for (auto job = revision.jobs.rbegin(); job != revision.jobs.rend(); ++job) {
        phases.push_back(m_entries.at(*job).phase);
        leave(*job);
    }
    const bool opensLine = !m_lines.contains(batch.line);
    for (const JobId job : revision.jobs) {
        enter(job, m_entries.at(job), batch);
        setPhase(job, phases.back());
        phases.pop_back();
    }
    if (const auto line = m_lines.find(batch.line);
        line != m_lines.end() && opensLine && keepsTurn && !m_order.contains(*turn))
        setRank(batch.line, line->second, *turn);
    dropIfEmpty(oldId);
}

void Scheduler::on(const BatchPaused& event, Actions&) {
    for (BatchState* batch : revisionsOf(event.batch)) {
        if (std::exchange(batch->isPaused, event.isPaused) != event.isPaused)
            relist(*batch);
    }
}

void Scheduler::beginDueBatches() {
    while (!m_beginnings.empty() && m_beginnings.begin()->first <= m_now) {
        BatchState& batch = m_batches.at(m_beginnings.extract(m_beginnings.begin()).value().second);
        batch.isDelayed = false;
        relist(batch);
    }
}

} // namespace pitwall
