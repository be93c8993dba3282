#include "core/queue/row_search.h"

#include <algorithm>

namespace pitwall {
namespace {

constexpr int jobsPerStep = 256;
constexpr std::size_t rowsPerPart = 4096;
/// A target that is seldom used must not cost a search of the whole history.
constexpr std::size_t mostRecentTried = 2000;

} // namespace

RowSearch::RowSearch(const JobQuery& query, std::vector<Device> devices, Store& store, const Journal& journal,
                     const Backends& backends, JobSummaries& summaries, Outlet outlet)
    : m_store(store), m_journal(journal), m_backends(backends), m_summaries(summaries), m_outlet(std::move(outlet)),
      m_target(query.target),
      m_selector(query, std::move(devices), wallClock(), store.sweepsWithReruns()), m_stages{&RowSearch::sendRows,
                                                                                             &RowSearch::readForeign,
                                                                                             &RowSearch::readOwn} {
    if (query.isOfRecentJobs())
        m_stages.push_back(&RowSearch::findRecent);
    if (query.isOfRecentJobs() || query.scope == JobScope::Unfinished)
        m_stages.push_back(&RowSearch::findUnfinished);
    else
        include({JobId{1}, store.lastJobId()});
    for (const TargetSnapshot* snapshot : backends.snapshots()) {
        for (const auto& [id, job] : snapshot->jobs) {
            if (job.own || m_selector.wantsOthersJobs())
                m_foreign.emplace_back(job.submittedAt, id);
        }
    }
    std::ranges::sort(m_foreign);
}

bool RowSearch::step() {
    if (!std::invoke(m_stages.back(), this))
        m_stages.pop_back();
    return !m_stages.empty();
}

bool RowSearch::isIncluded(JobId job) const {
    const auto above = m_ranges.upper_bound(job);
    return above != m_ranges.begin() && std::prev(above)->second.last >= job;
}

void RowSearch::include(JobRange range) {
    if (range.isEmpty() || isIncluded(range.first))
        return;
    const auto above = m_ranges.upper_bound(range.first);
    if (above != m_ranges.begin() && numberOf(std::prev(above)->second.last) + 1 == numberOf(range.first))
        std::prev(above)->second.last = range.last;
    else
        m_ranges.emplace(range.first, range);
}

/// A sweep's row stands for all of its runs.
void RowSearch::include(JobId job, std::optional<BatchId> sweep) {
    if (!sweep)
        return include({job, job});
    for (const BatchId batch : m_store.batchesOf(*sweep))
        include(m_store.rangeOf(batch));
}

bool RowSearch::findUnfinished() {
    const auto& live = m_journal.liveJobs();
    auto next = live.upper_bound(m_lastUnfinished);
    for (int count = 0; count < jobsPerStep && next != live.end(); ++count, ++next) {
        m_lastUnfinished = next->first;
        if (!isIncluded(next->first))
            include(next->first, next->second.batch->sweep());
    }
    return next != live.end();
}

bool RowSearch::findRecent() {
    const auto ends = m_store.endsBefore(m_lastEnd, jobsPerStep);
    for (const JobEnd& end : ends) {
        m_lastEnd = end;
        if (isIncluded(end.job))
            continue;
        JobRange alone{end.job, end.job};
        m_summaries.visitSome(alone, m_target.has_value(), [this](const JobSummary& job) {
            include(job.id, job.sweep);
            m_recentRows += !m_target || m_target == job.target ? 1 : 0;
        });
        if (m_recentRows == RowSelector::recentRows || ++m_recentTried == mostRecentTried)
            return false;
    }
    return !ends.empty();
}

bool RowSearch::readOwn() {
    if (m_ranges.empty() || m_selector.isFull())
        return false;
    const auto newest = std::prev(m_ranges.end());
    m_summaries.visitSome(newest->second, m_selector.needsDetails(),
                          [this](const JobSummary& job) { m_selector.add(job); });
    if (newest->second.isEmpty())
        m_ranges.erase(newest);
    return true;
}

bool RowSearch::readForeign() {
    if (m_foreign.empty() || m_selector.isFull())
        return false;
    if (const Job* job = m_backends.foreignJob(m_foreign.back().second))
        m_selector.add(JobSummary::from(JobSummary::bytesOf(*job)).value());
    m_foreign.pop_back();
    return true;
}

bool RowSearch::sendRows() {
    RowsPart part;
    for (std::optional<JobRow> row; part.rows.size() < rowsPerPart && (row = m_selector.next());)
        part.rows.push_back(row->code());
    m_outlet.send(part);
    return part.rows.size() == rowsPerPart;
}

} // namespace pitwall
