#include "ui/session/job_cache.h"

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::size_t addedBetweenTrims = 250;
/// Every view asks again for what it shows at least once a second.
constexpr Duration keptAfterUse(1200);

auto whatPlacesItsRow(const Job& job) {
    return std::tuple(job.state, job.name, job.command, job.starred, job.note, job.target, job.replaced, job.trains(),
                      job.gpuCount(), job.timeLimit, job.idOnTarget);
}

} // namespace

PeekRequest JobCache::lacking(const PeekRequest& wanted) const {
    const auto lackingOn = [](const auto& shelf, auto ids) {
        std::erase_if(ids, [&](auto id) { return shelf.entries.contains(id) && shelf.entries.at(id).isFresh; });
        return ids;
    };
    return {lackingOn(m_jobs, wanted.jobs), lackingOn(m_sweeps, wanted.sweeps)};
}

void JobCache::keep(const PeekRequest& wanted) {
    for (const JobId id : wanted.jobs)
        m_jobs.entries[id].usedAt = steadyClock();
    for (const BatchId id : wanted.sweeps)
        m_sweeps.entries[id].usedAt = steadyClock();
}

PeekRequest JobCache::takeWanted() {
    const auto takeFrom = [](auto& shelf) {
        const auto first = shelf.wanted.end() - std::min<std::ptrdiff_t>(std::ssize(shelf.wanted), maxJobsPerPage);
        std::vector taken(first, shelf.wanted.end());
        shelf.wanted.erase(first, shelf.wanted.end());
        return taken;
    };
    return {takeFrom(m_jobs), takeFrom(m_sweeps)};
}

bool JobCache::update(JobList news) {
    bool movesRows = !news.gone.empty();
    for (const JobId id : news.gone)
        m_jobs.entries[id] = {.isFresh = true};
    for (Job& job : news.jobs) {
        Entry<Job>& entry = m_jobs.entries[job.id];
        movesRows =
            movesRows || !entry.isFromNotice || !entry.value || whatPlacesItsRow(*entry.value) != whatPlacesItsRow(job);
        entry.value = std::make_unique<Job>(std::move(job));
        entry.isFresh = entry.isFromNotice = true;
    }
    trim();
    return movesRows;
}

void JobCache::fill(const PeekRequest& asked, int expiries, JobList answer) {
    const auto fillShelf = [](auto& shelf, const auto& ids, auto values, bool isFresh, auto idOf) {
        using Value = typename decltype(values)::value_type;
        std::map<typename std::decay_t<decltype(ids)>::value_type, std::unique_ptr<Value>> found;
        for (Value& value : values) {
            const auto id = idOf(value);
            found[id] = std::make_unique<Value>(std::move(value));
        }
        for (const auto id : ids) {
            if (Entry<Value>& entry = shelf.entries[id]; !entry.isFresh)
                entry = {.value = std::move(found[id]), .isFresh = isFresh, .usedAt = steadyClock()};
        }
    };
    fillShelf(m_jobs, asked.jobs, std::move(answer.jobs), true, [](const Job& job) { return job.id; });
    fillShelf(m_sweeps, asked.sweeps, std::move(answer.sweeps).value_or(std::vector<FoldedSweep>()),
              expiries == m_expiries, [](const FoldedSweep& sweep) { return sweep.first.sweep.value_or(BatchId{}); });
    trim();
}

void JobCache::refresh(Job job) {
    const auto known = m_jobs.entries.find(job.id);
    if (known != m_jobs.entries.end() && known->second.value &&
        whatPlacesItsRow(*known->second.value) == whatPlacesItsRow(job))
        *known->second.value = std::move(job);
}

void JobCache::expireSweeps() {
    ++m_expiries;
    for (auto& [id, entry] : m_sweeps.entries)
        entry.isFresh = entry.isAsked = false;
}

void JobCache::expireAll() {
    expireSweeps();
    for (auto& [id, entry] : m_jobs.entries)
        entry.isFresh = entry.isAsked = false;
}

void JobCache::trim() {
    if (m_jobs.entries.size() + m_sweeps.entries.size() < m_keptByTrim + addedBetweenTrims)
        return;
    const auto isUnused = [oldest = steadyClock() - keptAfterUse](const auto& entry) {
        return entry.usedAt < oldest && (entry.isFresh || !entry.isAsked);
    };
    // Any page may show what holds a device, and there are only so many devices.
    std::erase_if(m_jobs.entries, [&](const auto& each) {
        return isUnused(each.second) &&
               !(each.second.value && each.second.isFresh && isActive(each.second.value->state));
    });
    std::erase_if(m_sweeps.entries, [&](const auto& each) { return isUnused(each.second); });
    m_keptByTrim = m_jobs.entries.size() + m_sweeps.entries.size();
}

} // namespace pitwall
