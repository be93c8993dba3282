#include "core/scheduler/forecast.h"

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::size_t costOfABatch = 4;

} // namespace

Forecaster::Forecaster(const Scheduler& scheduler, TimePoint now, ForecastBudget budget)
    : m_effortLimit(budget.effort) {
    // How soon a job that gives way will have saved is not known, and all that waits depends on it.
    if (scheduler.isMakingRoom())
        return;
    for (const auto& [job, run] : scheduler.m_active)
        expectEnd(scheduler, job, now);
    if (m_ends.empty())
        return;
    m_future.m_pool = scheduler.m_pool;
    m_future.m_active = scheduler.m_active;
    m_future.m_counts = scheduler.m_counts;
    m_future.m_lastTurn = scheduler.m_lastTurn;
    // Nothing is said of the time from which a delayed job could have a say.
    if (!scheduler.m_beginnings.empty())
        m_future.m_beginnings = {*scheduler.m_beginnings.begin()};
    const std::size_t size =
        scheduler.m_entries.size() + costOfABatch * scheduler.m_batches.size() + 2 * scheduler.m_children.size();
    if (size <= budget.jobs)
        copyEverything(scheduler);
    else if (!copyFronts(scheduler, budget.jobs))
        m_ends.clear();
}

void Forecaster::expectEnd(const Scheduler& scheduler, JobId job, TimePoint time) {
    const auto run = scheduler.m_active.find(job);
    if (const auto end =
            run == scheduler.m_active.end() ? std::nullopt : scheduler.expectedEnd(job, run->second, time)) {
        m_ends.emplace(*end, job);
        m_forecast.jobs[job].finish = end;
    }
}

void Forecaster::copyJob(const Scheduler& from, JobId job) {
    const Scheduler::Entry& entry = m_future.m_entries[job] = from.m_entries.at(job);
    const auto [found, isNew] = m_future.m_batches.try_emplace(entry.batch);
    Scheduler::BatchState& batch = found->second;
    if (isNew) {
        const Scheduler::BatchState& original = from.m_batches.at(entry.batch);
        batch = {.terms = original.terms,
                 .unmetParents = original.unmetParents,
                 .blockingParents = original.blockingParents,
                 .isDelayed = original.isDelayed,
                 .isPaused = original.isPaused,
                 .line = original.line,
                 .wholeCardDemand = original.wholeCardDemand};
        m_future.m_tallies[batch.terms.id] = from.m_tallies.at(batch.terms.id);
        m_future.m_families[batch.terms.family] = from.m_families.at(batch.terms.family);
        m_future.m_throughput.copyFamily(from.m_throughput, batch.terms.family);
    }
    batch.members.insert(batch.members.end(), job);
}

void Forecaster::copyEverything(const Scheduler& from) {
    m_future.m_entries.reserve(from.m_entries.size());
    for (const auto& [id, batch] : from.m_batches) {
        for (const JobId job : batch.members)
            copyJob(from, job);
    }
    m_future.m_children = from.m_children;
    for (const auto& [id, line] : from.m_lines)
        m_future.m_lines[id] = {line.rank, line.ready};
}

bool Forecaster::copyFronts(const Scheduler& from, std::size_t room) {
    for (const auto& [job, run] : from.m_active)
        copyJob(from, job);
    std::size_t linesLeft = from.m_lines.size();
    for (const auto& [id, line] : from.m_lines) {
        const bool isSweep = from.batchOf(*line.ready.begin()).terms.isSweep;
        const std::size_t share = room / linesLeft--;
        const std::size_t affordable = isSweep ? share - std::min(share, costOfABatch) : share / (1 + costOfABatch);
        const std::size_t count = std::min(affordable, line.ready.size());
        const std::size_t examined = isSweep ? 1 : Scheduler::lookAhead;
        if (count < std::min(examined, line.ready.size()))
            return false;
        room -= count + costOfABatch * (isSweep ? 1 : count);

        std::set<JobId>& front = (m_future.m_lines[id] = {line.rank}).ready;
        for (auto job = line.ready.begin(); front.size() < count; ++job) {
            copyJob(from, *job);
            front.insert(front.end(), *job);
            if (count < line.ready.size() && count - front.size() < examined)
                m_lastStarts.insert(*job);
        }
    }
    for (const auto& [job, entry] : m_future.m_entries) {
        if (frees(from, job))
            m_lastEnds.insert(job);
    }
    return true;
}

bool Forecaster::frees(const Scheduler& from, JobId job) const {
    // A child with more parents than were copied cannot become ready here.
    const auto [first, last] = from.m_children.equal_range(job);
    return m_future.m_tallies.at(m_future.batchOf(job).terms.id).halted ||
           std::any_of(first, last, [&](const auto& child) {
               const auto batch = from.m_batches.find(child.second);
               return batch != from.m_batches.end() && batch->second.unmetParents.size() <= m_future.m_entries.size();
           });
}

Forecast Forecaster::play(const std::stop_token& stop) && {
    if (!hasAnythingToPlay())
        return std::move(m_forecast);
    for (const auto& [id, line] : m_future.m_lines) {
        m_future.m_order[line.rank] = id;
        m_future.reindex(id);
    }
    TimePoint time;
    while (!m_ends.empty()) {
        const auto next = m_ends.extract(m_ends.begin());
        if (m_lastEnds.contains(next.mapped()) ||
            (!m_future.m_beginnings.empty() && next.key() >= m_future.m_beginnings.begin()->first) ||
            m_future.effort() > m_effortLimit || stop.stop_requested())
            return std::move(m_forecast);
        time = next.key();
        Actions actions;
        m_future.on(JobEnded{next.mapped()}, actions);
        while (m_future.startNext(time, actions)) {
            const JobId started = std::get<StartJob>(actions.back()).job;
            m_forecast.jobs[started].start = time;
            expectEnd(m_future, started, time);
            if (m_lastStarts.contains(started))
                return std::move(m_forecast);
        }
    }
    if (!m_future.hasWork())
        m_forecast.clearsAt = time;
    return std::move(m_forecast);
}

} // namespace pitwall
