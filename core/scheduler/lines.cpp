// The lines that jobs wait in, and the indexes that let a pass skip those which can neither start nor claim anything.

#include "core/scheduler/scheduler.h"

#include <algorithm>
#include <limits>

namespace pitwall {

Scheduler::LineId Scheduler::lineOf(const BatchTerms& terms) {
    if (terms.frontAt)
        return {*terms.frontAt, numberOf(terms.id), terms.movedIn.value_or(terms.revision)};
    const std::int64_t lane = terms.revocable        ? -1
                              : terms.choice.empty() ? 0
                                                     : -2 - static_cast<std::int64_t>(stableHash(terms.choice) >> 2);
    const Demand& demand = terms.demand;
    if (terms.isSweep || demand.devices == 0)
        return {terms.priority, terms.isSweep ? numberOf(terms.id) : 0, lane};
    const std::uint64_t cards =
        stableHash(demand.gpuType.value_or("") + '\n' + join(demand.allowed, ",") +
                   (demand.kind == DeviceKind::Tpu ? "\ntpu " + demand.target.value_or("") : ""));
    return {terms.priority, -1 - static_cast<std::int64_t>(cards >> 2), lane};
}

void Scheduler::joinLine(JobId job, const BatchState& batch) {
    const auto [entry, isNew] = m_lines.try_emplace(batch.line);
    Line& line = entry->second;
    line.ready.insert(line.ready.end(), job);
    if (isNew) {
        if (Family& family = m_families.at(batch.terms.family); batch.terms.isSweep && !family.timedLine)
            family.timedLine = entry->first;
        sendToBack(entry->first, line);
    } else if (job == *line.ready.begin()) {
        reindex(entry->first);
    }
}

void Scheduler::leaveLine(JobId job, const BatchState& batch) {
    const auto entry = m_lines.find(batch.line);
    if (entry == m_lines.end() || entry->second.ready.erase(job) == 0)
        return;
    Line& line = entry->second;
    if (!line.ready.empty()) {
        if (job < *line.ready.begin())
            reindex(entry->first);
        return;
    }
    if (Family& family = m_families.at(batch.terms.family); family.timedLine == entry->first)
        family.timedLine.reset();
    unindex(line);
    m_order.erase(line.rank);
    m_lines.erase(entry);
}

void Scheduler::relist(const BatchState& batch) {
    for (const JobId member : batch.members) {
        if (m_entries.at(member).phase == Phase::Queued)
            batch.isBlocked() ? leaveLine(member, batch) : joinLine(member, batch);
    }
}

void Scheduler::setRank(const LineId& id, Line& line, Rank rank) {
    unindex(line);
    m_order.erase(line.rank);
    m_order[line.rank = rank] = id;
    reindex(id);
}

void Scheduler::sendToBack(const LineId& id, Line& line) {
    setRank(id, line, {-id.priority, id.lane > 0 ? firstTurn - static_cast<std::uint64_t>(id.lane) : ++m_lastTurn});
}

std::optional<int> Scheduler::highestPriority() const {
    return m_order.empty() ? std::nullopt : std::optional(m_order.begin()->second.priority);
}

void Scheduler::unindex(Line& line) {
    if (const auto index = std::exchange(line.index, std::nullopt)) {
        (*index)->second.erase(line.rank);
        if ((*index)->second.empty())
            m_indexes.erase(*index);
    }
}

void Scheduler::reindex(const LineId& id) {
    const auto entry = m_lines.find(id);
    if (entry == m_lines.end())
        return;
    Line& line = entry->second;
    const JobId next = *line.ready.begin();
    const BatchTerms& terms = batchOf(next).terms;
    if (!terms.isSweep && line.index)
        return;
    unindex(line);
    if ((terms.isSweep && isCapped(terms)) || terms.runsElsewhere)
        return;

    Shape shape{.alwaysExamined = !terms.isSweep || terms.revocable};
    Amounts amounts;
    if (!shape.alwaysExamined) {
        const Demand& demand = demandOf(next);
        amounts = {demand.gpuMemory.value_or(0), demand.milliCpus, demand.memory, 0,
                   terms.timeLimit.value_or(Duration::max())};
        shape.demand = demand.withAmounts(1, demand.needsHost() ? 1 : 0, 0);
        const double workload = m_entries.at(next).workload;
        if (terms.family.empty() || m_families.at(terms.family).timedLine == id) {
            amounts.time = std::min(amounts.time, m_throughput.shortestTime(terms.family, workload));
        } else {
            shape.family = terms.family;
            amounts.workload = workload;
        }
    }
    line.index = m_indexes.try_emplace(std::move(shape)).first;
    (*line.index)->second.insert(line.rank, amounts);
}

void Scheduler::speedChanged(const std::string& name) {
    const auto retime = [this](const Family& family) {
        if (family.timedLine)
            reindex(*family.timedLine);
    };
    if (m_throughput.standsIn(name)) {
        for (const auto& [other, family] : m_families)
            retime(family);
    } else if (const auto family = m_families.find(name); family != m_families.end()) {
        retime(family->second);
    }
}

std::optional<Rank> Scheduler::nextLineAfter(Rank rank, TimePoint now) {
    std::optional<Rank> next;
    for (const auto& entry : m_indexes) {
        const auto found = entry.second.firstAfter(
            rank, [&](const Amounts& least) { return mayStartOrClaim(entry.first, least, now); });
        if (found && (!next || found < next))
            next = found;
    }
    return next;
}

// It may say yes in vain, but never no to a line that `place` or `claimFor` would act on.
bool Scheduler::mayStartOrClaim(const Shape& shape, const Amounts& least, TimePoint now) {
    ++m_effort;
    if (shape.alwaysExamined)
        return true;
    if (!takesJobs())
        return false;
    const Demand demand = shape.demand.withAmounts(least.gpuMemory, least.milliCpus, least.memory);
    const auto& devices = m_pool.inventory().devices;
    const auto hostClaim = shape.demand.needsHost() ? std::ranges::find_if(m_claims, &Claim::host) : m_claims.end();
    const auto isUnclaimed = [&](const PoolDevice& entry) {
        return !m_claimedDevices.contains(entry.device.id) && ResourcePool::suits(entry, demand);
    };
    const bool findsUnclaimed =
        demand.devices > 0 ? std::ranges::any_of(devices, isUnclaimed) : hostClaim == m_claims.end();
    if (findsUnclaimed && m_pool.fitsWhenEmpty(demand))
        return true;
    if (!m_pool.fits(demand))
        return false;
    if (hostClaim == m_claims.end() && m_pool.chooseDevices(demand, m_claimedDevices))
        return true;

    const Duration time = std::min(least.time, m_throughput.shortestTime(shape.family, least.workload));
    const auto lends = [&](Claim& claim) { return time != Duration::max() && now + time <= lendUntil(claim, now); };
    if (hostClaim != m_claims.end())
        return lends(*hostClaim);
    return std::ranges::any_of(m_claims, [&](Claim& claim) {
        const auto isWanted = [&](const PoolDevice& entry) {
            return claim.devices.contains(entry.device.id) && m_pool.hasRoom(entry, demand) &&
                   ResourcePool::suits(entry, demand);
        };
        return std::ranges::any_of(devices, isWanted) && lends(claim);
    });
}

} // namespace pitwall
