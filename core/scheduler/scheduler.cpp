#include "core/scheduler/scheduler.h"

namespace pitwall {

Actions Scheduler::handle(const SchedulerEvent& event, TimePoint now) {
    Actions actions;
    std::visit([&](const auto& specific) { on(specific, actions); }, event);
    while (m_hasInventory && startNext(now, actions)) {
    }
    return actions;
}

void Scheduler::on(const JobsAdded& event, Actions& actions) {
    if (event.failedParent) {
        for (const Member& member : event.members)
            actions.emplace_back(DropJob{member.id, event.failedParent});
        return;
    }
    BatchState& batch = m_batches[event.terms.id];
    batch = {.terms = event.terms, .succeeded = event.succeeded, .failed = event.failed, .halted = event.halting};
    for (const JobId parent : event.parents) {
        if (batch.unmetParents.insert(parent).second)
            m_children.emplace(parent, event.terms.id);
    }
    for (const Member& member : event.members) {
        m_entries[member.id] = {event.terms.id, member.workload, Phase::Held, member.attempt};
        ++m_counts[static_cast<std::size_t>(Phase::Held)];
        batch.members.insert(batch.members.end(), member.id);
        batch.halted |= member.phase == Phase::Halted;
        setPhase(member.id, member.phase);
    }
    for (const AdoptedRun& run : event.running) {
        m_active[run.job] = {run.devices, run.startedAt};
        m_pool.reserve(run.job, event.terms.demand, run.devices);
    }
}

void Scheduler::on(const InventoryChanged& event, Actions&) {
    m_pool.setInventory(event.inventory);
    m_hasInventory = true;
}

void Scheduler::on(const KillRequested& event, Actions& actions) {
    // All are dropped before any child is skipped, so that a child which was named too counts as killed.
    std::vector<JobId> dropped;
    for (const JobId job : event.jobs) {
        if (m_active.contains(job)) {
            actions.emplace_back(StopJob{job});
        } else if (m_entries.contains(job)) {
            forget(job);
            dropped.push_back(job);
            actions.emplace_back(DropJob{job});
        }
    }
    for (const JobId job : dropped)
        settleChildren(job, false, actions);
}

void Scheduler::on(const HoldRequested& event, Actions& actions) {
    for (const JobId job : event.jobs) {
        const auto entry = m_entries.find(job);
        if (entry != m_entries.end() && (entry->second.phase == Phase::Queued || entry->second.phase == Phase::Halted))
            requeue(job, Phase::Held, actions);
        else if (m_active.contains(job) && batchOf(job).terms.demand.forCluster)
            actions.emplace_back(WithdrawJob{job, true});
    }
}

void Scheduler::on(const ReleaseRequested& event, Actions& actions) {
    for (const JobId job : event.jobs) {
        const auto entry = m_entries.find(job);
        if (entry != m_entries.end() && (entry->second.phase == Phase::Held || entry->second.phase == Phase::Halted))
            requeue(job, Phase::Queued, actions);
    }
}

void Scheduler::on(const JobEnded& event, Actions& actions) {
    const auto run = m_active.extract(event.job);
    if (run.empty())
        return;
    m_pool.release(event.job);
    Entry& entry = m_entries.at(event.job);
    BatchState& batch = m_batches.at(entry.batch);
    const BatchTerms& terms = batch.terms;

    if (event.ending == Ending::NeverStarted || event.ending == Ending::Held)
        return requeue(event.job,
                       event.ending == Ending::Held              ? Phase::Held
                       : batch.halted && terms.demand.forCluster ? Phase::Halted
                                                                 : Phase::Queued,
                       actions);
    if (event.ending == Ending::Failed && entry.attempt <= terms.retries) {
        ++entry.attempt;
        return requeue(event.job, Phase::Queued, actions);
    }
    if (event.ending == Ending::Succeeded && event.runTime && !terms.family.empty()) {
        const std::string hardware = m_pool.hardwareOf(run.mapped().devices);
        actions.emplace_back(SaveThroughput{
            terms.family, hardware, m_throughput.learn(terms.family, hardware, entry.workload, *event.runTime)});
    }
    countEnding(batch, event.ending, actions);
    forget(event.job);
    settleChildren(event.job, event.ending == Ending::Succeeded, actions);
}

void Scheduler::countEnding(BatchState& batch, Ending ending, Actions& actions) {
    if (ending == Ending::Succeeded) {
        ++batch.succeeded;
        // A slow run that succeeds after all shows that the sweep is not broken.
        if (std::exchange(batch.halted, false))
            movePhases(batch, Phase::Halted, Phase::Queued, actions);
    } else if (ending == Ending::Failed && ++batch.failed == batch.terms.haltAfter && batch.succeeded == 0) {
        // Only on reaching the count, so that a sweep which the user releases does not halt again.
        batch.halted = true;
        movePhases(batch, Phase::Queued, Phase::Halted, actions);
        for (const JobId member : batch.members) {
            if (batch.terms.demand.forCluster && m_active.contains(member))
                actions.emplace_back(WithdrawJob{member});
        }
    }
}

void Scheduler::movePhases(const BatchState& batch, Phase from, Phase to, Actions& actions) {
    for (const JobId member : batch.members) {
        if (m_entries.at(member).phase == from)
            requeue(member, to, actions);
    }
}

void Scheduler::requeue(JobId job, Phase phase, Actions& actions) {
    setPhase(job, phase);
    actions.emplace_back(QueueJob{job, phase, m_entries.at(job).attempt});
}

void Scheduler::setPhase(JobId job, Phase phase) {
    Entry& entry = m_entries.at(job);
    BatchState& batch = m_batches.at(entry.batch);
    const Phase old = std::exchange(entry.phase, phase);
    --m_counts[static_cast<std::size_t>(old)];
    ++m_counts[static_cast<std::size_t>(phase)];
    batch.active += static_cast<int>(phase == Phase::Active) - static_cast<int>(old == Phase::Active);
    if (batch.terms.demand.forCluster)
        m_handedOver = m_handedOver + (phase == Phase::Active ? 1 : 0) - (old == Phase::Active ? 1 : 0);
    if (old == Phase::Queued)
        leaveLine(job, batch.terms);
    if (phase == Phase::Queued && batch.unmetParents.empty())
        joinLine(job, batch.terms);
}

void Scheduler::forget(JobId job) {
    setPhase(job, Phase::Held);
    --m_counts[static_cast<std::size_t>(Phase::Held)];
    const auto batch = m_batches.find(m_entries.at(job).batch);
    m_entries.erase(job);
    batch->second.members.erase(job);
    if (batch->second.members.empty())
        m_batches.erase(batch);
}

void Scheduler::settleChildren(JobId parent, bool succeeded, Actions& actions) {
    // A list in place of recursion, since a chain of dependencies can be as long as the queue.
    for (std::vector<JobId> settled{parent}; !settled.empty();) {
        const JobId ended = settled.back();
        settled.pop_back();
        const auto [first, last] = m_children.equal_range(ended);
        for (auto child = first; child != last; ++child) {
            const auto found = m_batches.find(child->second);
            if (found == m_batches.end())
                continue;
            BatchState& batch = found->second;
            batch.unmetParents.erase(ended);
            if (succeeded && !batch.unmetParents.empty())
                continue;
            for (const JobId member : std::vector(batch.members.begin(), batch.members.end())) {
                if (!succeeded) {
                    forget(member);
                    settled.push_back(member);
                    actions.emplace_back(DropJob{member, ended});
                } else if (m_entries.at(member).phase == Phase::Queued) {
                    joinLine(member, batch.terms);
                }
            }
        }
        m_children.erase(first, last);
    }
}

bool Scheduler::isStalled(JobId job) const {
    std::set<BatchId> visited;
    for (std::vector<JobId> pending{job}; count(Phase::Halted) > 0 && !pending.empty();) {
        const auto entry = m_entries.find(pending.back());
        pending.pop_back();
        if (entry == m_entries.end())
            continue;
        const BatchState& batch = m_batches.at(entry->second.batch);
        if (entry->second.phase == Phase::Halted && batch.active == 0)
            return true;
        if (visited.insert(entry->second.batch).second)
            pending.insert(pending.end(), batch.unmetParents.begin(), batch.unmetParents.end());
    }
    return false;
}

std::optional<Duration> Scheduler::familyWaitAbove(const std::string& family, Duration limit) const {
    double work = 0;
    std::int64_t active = 0;
    for (const auto& [id, batch] : m_batches) {
        if (batch.terms.family != family)
            continue;
        active += batch.active;
        for (const JobId member : batch.members)
            work += m_entries.at(member).workload;
    }
    auto speed = m_throughput.rate(family);
    if (speed)
        *speed *= static_cast<double>(std::max<std::int64_t>(active, 1));
    return excessiveWait(work, speed, limit);
}

} // namespace pitwall
