#pragma once

#include "core/display/row_selector.h"
#include "core/queue/job_summaries.h"
#include "core/queue/outlet.h"

namespace pitwall {

/// Works out the answer to a RowsRequest, in steps of about a millisecond. The queue may change between them.
class RowSearch {
public:
    RowSearch(const JobQuery& query, std::vector<Device> devices, Store& store, const Journal& journal,
              const Backends& backends, JobSummaries& summaries, Outlet outlet);

    /// Returns false once all the rows have been sent.
    bool step();

private:
    // Each of these does a little, and returns false once it has nothing left to do.
    bool findUnfinished();
    bool findRecent();
    bool readOwn();
    bool readForeign();
    bool sendRows();

    void include(JobId job, std::optional<BatchId> sweep);
    void include(JobRange range);
    bool isIncluded(JobId job) const;

    Store& m_store;
    const Journal& m_journal;
    const Backends& m_backends;
    JobSummaries& m_summaries;
    Outlet m_outlet;
    std::optional<std::string> m_target;
    RowSelector m_selector;
    /// Last first.
    std::vector<bool (RowSearch::*)()> m_stages;
    /// The jobs to read, by the first of each range.
    std::map<JobId, JobRange> m_ranges;
    JobId m_lastUnfinished{};
    JobEnd m_lastEnd;
    std::size_t m_recentRows = 0;
    std::size_t m_recentTried = 0;
    /// Oldest first.
    std::vector<std::pair<TimePoint, JobId>> m_foreign;
};

} // namespace pitwall
