#include "core/scheduler/scheduler.h"

namespace pitwall {

Actions Scheduler::handle(const SchedulerEvent& event, TimePoint now) {
    Actions actions;
    m_now = now;
    beginDueBatches();
    std::visit([&](const auto& specific) { on(specific, actions); }, event);
    startAllThatFit(now, actions);
    makeRoom(now, actions);
    return actions;
}

void Scheduler::restoreSpeed(const std::string& family, const std::string& hardware, Throughput::Evidence evidence) {
    m_throughput.restore(family, hardware, evidence);
    speedChanged(family);
}

void Scheduler::fallBack(const std::string& family, const std::string& benchmark) {
    m_throughput.fallBack(family, benchmark);
    speedChanged(family);
}

void Scheduler::on(const JobsAdded& event, Actions& actions) {
    if (event.failedParent && event.running.empty()) {
        for (const Member& member : event.members)
            actions.emplace_back(DropJob{member.id, event.failedParent});
        // An edit can make an older job wait for a newer one.
        for (const Member& member : event.members)
            settleChildren(member.id, false, actions);
        return;
    }
    Tally& tally = m_tallies.try_emplace(event.terms.id, Tally{0, event.succeeded, event.failed}).first->second;
    tally.halted |= event.halting;
    BatchState& batch = stateFor(event.terms, event.parents);
    for (const Member& member : event.members) {
        enter(member.id, {.workload = member.workload, .attempt = member.attempt, .wholeCards = member.wholeCards},
              batch);
        tally.halted |= member.phase == Phase::Halted;
        setPhase(member.id, member.phase);
    }
    for (const AdoptedRun& run : event.running) {
        m_entries.at(run.job).isElsewhere = run.isElsewhere;
        occupy(run.job, {.devices = run.devices, .startedAt = run.startedAt, .isStopping = run.isStopping});
    }
    if (event.failedParent)
        skipBatch({event.terms.id, event.terms.revision}, *event.failedParent, actions);
}

void Scheduler::on(const InventoryChanged& event, Actions&) {
    m_pool.setInventory(event.inventory);
    m_hasInventory = true;
}

void Scheduler::on(const KillRequested& event, Actions& actions) {
    // All are dropped before any child is skipped, so that a child which was named too counts as killed.
    std::vector<JobId> dropped;
    for (const JobId job : event.jobs) {
        if (isActive(job)) {
            if (const auto run = m_active.find(job); run != m_active.end()) {
                run->second.isStopping = true;
                run->second.yieldsAbove.reset();
            }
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
        else if (isActive(job) && isRevocable(job))
            actions.emplace_back(WithdrawJob{job, true});
    }
}

void Scheduler::on(const ReleaseRequested& event, Actions& actions) {
    for (const JobId job : event.jobs) {
        const auto entry = m_entries.find(job);
        if (entry == m_entries.end() || (entry->second.phase != Phase::Held && entry->second.phase != Phase::Halted))
            continue;
        // No success would lift a halt that came after one.
        if (Tally& tally = m_tallies.at(entry->second.batch.first);
            (tally.halted || entry->second.phase == Phase::Halted) && tally.succeeded > 0) {
            tally.halted = false;
            tally.failedInARow = 0;
        }
        requeue(job, Phase::Queued, actions);
    }
}

void Scheduler::on(const JobEnded& event, Actions& actions) {
    if (!isActive(event.job))
        return;
    const auto run = m_active.extract(event.job);
    m_pool.release(event.job);
    Entry& entry = m_entries.at(event.job);
    BatchState& batch = m_batches.at(entry.batch);
    const BatchTerms& terms = batch.terms;

    entry.attempt = event.attempt.value_or(entry.attempt);
    const bool isWithdrawn = event.ending == Ending::NeverStarted || event.ending == Ending::Held;
    const bool halts = m_tallies.at(terms.id).halted && isRevocable(event.job) && !batch.isPaused;
    entry.isElsewhere = false;
    if (isWithdrawn && batch.failedParent) {
        actions.emplace_back(DropJob{event.job, batch.failedParent});
        forget(event.job);
        return settleChildren(event.job, false, actions);
    }
    if (isWithdrawn)
        return requeue(event.job,
                       event.ending == Ending::Held ? Phase::Held
                       : halts                      ? Phase::Halted
                                                    : Phase::Queued,
                       actions);
    if (event.ending == Ending::Preempted && !batch.failedParent) {
        ++entry.attempt;
        if (event.letsOthersFirst && run)
            letOthersFirst(event.job, run.mapped().devices, actions);
        return requeue(event.job, event.holds ? Phase::Held : Phase::Queued, actions);
    }
    if (event.ending == Ending::Failed && entry.attempt - event.preemptions <= terms.retries && !batch.failedParent) {
        ++entry.attempt;
        if (event.outgrewShare)
            giveWholeCards(event.job);
        return requeue(event.job, Phase::Queued, actions);
    }
    if (event.ending == Ending::Succeeded && event.runTime && run && !terms.family.empty()) {
        const std::string hardware = m_pool.hardwareOf(run.mapped().devices);
        actions.emplace_back(SaveThroughput{
            terms.family, hardware, m_throughput.learn(terms.family, hardware, entry.workload, *event.runTime)});
        speedChanged(terms.family);
    }
    // It is no longer among the active runs that a halt withdraws.
    setPhase(event.job, Phase::Held);
    countEnding(terms, event, actions);
    // To another queue an early stop is a kill.
    if (event.ending == Ending::StoppedEarly)
        recallChildren(event.job, actions);
    forget(event.job);
    settleChildren(event.job, event.ending == Ending::Succeeded || event.ending == Ending::StoppedEarly, actions);
}

void Scheduler::on(const ProgressReported& event, Actions&) {
    std::set<std::string> guessed;
    for (const auto& [job, end] : event.ends) {
        const auto run = m_active.find(job);
        if (run == m_active.end())
            continue;
        run->second.reportedEnd = end;
        // Until one of a family has finished, one that is under way speaks for the rest.
        const std::string& family = batchOf(job).terms.family;
        const std::string standIn = "progress of " + family;
        if (!end || family.empty() || (m_throughput.knows(family) && !m_throughput.hasEvidence(standIn)))
            continue;
        m_throughput.restore(standIn, m_pool.hardwareOf(run->second.devices),
                             {m_entries.at(job).workload, toSeconds(*end - run->second.startedAt)});
        m_throughput.fallBack(family, standIn);
        guessed.insert(family);
    }
    for (const std::string& family : guessed)
        speedChanged(family);
}

void Scheduler::countEnding(const BatchTerms& terms, const JobEnded& event, Actions& actions) {
    Tally& tally = m_tallies.at(terms.id);
    if (event.ending == Ending::Succeeded) {
        tally.failedInARow = 0;
        // A slow first success shows that the sweep is not broken after all. A later one may have run older code.
        if (++tally.succeeded == 1 && std::exchange(tally.halted, false))
            movePhases(terms.id, Phase::Halted, Phase::Queued, actions);
    }
    if (event.ending != Ending::Failed)
        return;
    ++tally.failed;
    tally.failedInARow = event.failedAtOnce ? tally.failedInARow + 1 : 0;
    // Only on reaching the count, so that a sweep which the user releases does not halt again at once.
    if (tally.succeeded == 0 ? tally.failed != terms.haltsAt.value_or(terms.haltAfter)
                             : terms.haltInARow == 0 || tally.failedInARow < terms.haltInARow || tally.halted)
        return;
    tally.halted = true;
    movePhases(terms.id, Phase::Queued, Phase::Halted, actions);
    for (const BatchState* batch : revisionsOf(terms.id)) {
        for (const JobId member : batch->members) {
            if (isActive(member) && isRevocable(member))
                actions.emplace_back(WithdrawJob{member});
        }
    }
}

void Scheduler::movePhases(BatchId id, Phase from, Phase to, Actions& actions) {
    for (const BatchState* batch : revisionsOf(id)) {
        for (const JobId member : batch->members) {
            if (m_entries.at(member).phase == from)
                requeue(member, to, actions);
        }
    }
}

void Scheduler::requeue(JobId job, Phase phase, Actions& actions) {
    setPhase(job, phase);
    m_entries.at(job).isHandedOver = false;
    recallChildren(job, actions);
    actions.emplace_back(QueueJob{job, phase, m_entries.at(job).attempt, m_entries.at(job).wholeCards});
}

void Scheduler::giveWholeCards(JobId job) {
    BatchState& batch = m_batches.at(m_entries.at(job).batch);
    if (!batch.terms.demand.gpuMemory)
        return;
    m_entries.at(job).wholeCards = true;
    if (Demand whole = batch.terms.demand; !batch.wholeCardDemand) {
        whole.gpuMemory.reset();
        batch.wholeCardDemand = std::make_shared<const Demand>(std::move(whole));
    }
}

void Scheduler::occupy(JobId job, ActiveRun run) {
    if (isRevocable(job))
        return;
    if (const BatchTerms& terms = batchOf(job).terms; terms.preemptible && !run.isStopping)
        run.yieldsAbove = terms.frontAt.value_or(terms.priority);
    m_pool.reserve(job, demandOf(job), run.devices);
    m_active[job] = std::move(run);
}

void Scheduler::setPhase(JobId job, Phase phase) {
    Entry& entry = m_entries.at(job);
    BatchState& batch = m_batches.at(entry.batch);
    const Phase old = std::exchange(entry.phase, phase);
    --m_counts[static_cast<std::size_t>(old)];
    ++m_counts[static_cast<std::size_t>(phase)];
    const int more = static_cast<int>(phase == Phase::Active) - static_cast<int>(old == Phase::Active);
    if (more != 0) {
        m_tallies.at(batch.terms.id).active += more;
        m_families.at(batch.terms.family).active += more;
    }
    if (old == Phase::Queued) {
        leaveLine(job, batch);
        m_displaced.erase(job);
        m_standsBackFor.erase(job);
    }
    if (phase == Phase::Queued && !batch.isBlocked())
        joinLine(job, batch);
    for (const BatchState* revision : more != 0 ? revisionsOf(batch.terms.id) : std::vector<BatchState*>()) {
        if (isCapped(revision->terms) != isCapped(revision->terms, -more))
            reindex(revision->line);
    }
}

void Scheduler::forget(JobId job) {
    const TermsId batch = m_entries.at(job).batch;
    leave(job);
    m_entries.erase(job);
    m_standsBackFor.erase(job);
    dropIfEmpty(batch);
}

bool Scheduler::isStalled(JobId job) const {
    std::set<TermsId> visited;
    for (std::vector<JobId> pending{job}; count(Phase::Halted) > 0 && !pending.empty();) {
        const auto entry = m_entries.find(pending.back());
        pending.pop_back();
        if (entry == m_entries.end())
            continue;
        const BatchState& batch = m_batches.at(entry->second.batch);
        if (entry->second.phase == Phase::Halted && m_tallies.at(batch.terms.id).active == 0)
            return true;
        if (visited.insert(entry->second.batch).second)
            pending.insert(pending.end(), batch.unmetParents.begin(), batch.unmetParents.end());
    }
    return false;
}

std::optional<Duration> Scheduler::familyWaitAbove(const std::string& family, Duration limit) const {
    const Family unfinished = m_families.contains(family) ? m_families.at(family) : Family();
    auto speed = m_throughput.rate(family);
    if (speed)
        *speed *= static_cast<double>(std::max<std::int64_t>(unfinished.active, 1));
    return excessiveWait(unfinished.work, speed, limit);
}

} // namespace pitwall
