// Jobs with a choice of targets. They wait in line here like any other, until this machine or another has room.

#include "core/scheduler/scheduler.h"

#include <algorithm>

namespace pitwall {

std::vector<JobId> Scheduler::jobsWithChoice() const {
    constexpr std::size_t mostListed = 4 * lookAhead;
    std::vector<JobId> jobs;
    for (auto next = m_order.begin(); next != m_order.end() && jobs.size() < mostListed; ++next) {
        std::int64_t taken = 0;
        for (const JobId job : m_lines.at(next->second).ready) {
            const BatchTerms& terms = batchOf(job).terms;
            if (terms.choice.empty() || (terms.isSweep && isCapped(terms, taken)) || std::cmp_equal(taken++, lookAhead))
                break;
            jobs.push_back(job);
        }
    }
    return jobs;
}

bool Scheduler::hasRoomFor(JobId job) const {
    const Demand& demand = demandOf(job);
    DeviceSet claimed;
    bool isHostClaimed = false;
    for (auto claim = m_claims.begin(); claim != m_claims.end() && claim->job != job; ++claim) {
        claimed.insert(claim->devices.begin(), claim->devices.end());
        isHostClaimed |= claim->host;
    }
    return !batchOf(job).terms.runsElsewhere && takesJobs() && m_pool.hostHasRoom(demand) &&
           !(demand.needsHost() && isHostClaimed) && m_pool.chooseDevices(demand, claimed);
}

std::vector<JobId> Scheduler::recallableAbove(const LineId& line) const {
    const auto rankOf = [](const LineId& id) { return std::pair(id.priority, std::max<std::int64_t>(id.lane, 0)); };
    std::vector<JobId> jobs;
    std::ranges::copy_if(m_sought.recallable, std::back_inserter(jobs), [&](JobId job) {
        return isActive(job) && m_entries.at(job).isElsewhere && !batchOf(job).terms.runsElsewhere &&
               rankOf(batchOf(job).line) > rankOf(line) && m_pool.fitsWhenEmpty(demandOf(job));
    });
    return jobs;
}

void Scheduler::on(const JobPlaced& event, Actions& actions) {
    const auto entry = m_entries.find(event.job);
    if (entry == m_entries.end() || entry->second.phase != Phase::Queued)
        return;
    const BatchState& batch = batchOf(event.job);
    if (batch.terms.choice.empty() || batch.isBlocked() || isCapped(batch.terms))
        return;
    // Others have lost work for it here.
    if (m_displaced.contains(event.job) && isMakingRoom())
        return;
    sendToBack(batch.line, m_lines.at(batch.line));
    entry->second.isElsewhere = true;
    setPhase(event.job, Phase::Active);
    actions.emplace_back(StartJob{.job = event.job, .elsewhere = event.placement});
}

} // namespace pitwall
