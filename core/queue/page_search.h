#pragma once

#include "core/queue/job_summaries.h"
#include "core/queue/outlet.h"
#include "core/queue/sweep_fold.h"

#include <deque>

namespace pitwall {

/// Works out the answer to a ListRequest, in steps of well under a millisecond. The queue may change between them.
class PageSearch {
public:
    /// `devices` are needed only for a request that names columns.
    PageSearch(ListRequest request, std::vector<Device> devices, Store& store, const Journal& journal, JobViews& views,
               JobSummaries& summaries, Outlet outlet);

    /// Adds to the list. Returns false once that is whole.
    bool step(JobList& list);

private:
    bool fetchCandidates();
    /// From what is cheap to know. It never says no to a job that the filter admits.
    bool mayAdmit(const JobStub& stub);
    bool mayHaveWords(const JobStub& stub);
    void foldSome(JobList& list);
    /// Of that job and those just before it. Returns whether there were any.
    bool sendLines(JobId newest);

    Store& m_store;
    const Journal& m_journal;
    JobViews& m_views;
    JobSummaries& m_summaries;
    Outlet m_outlet;
    std::vector<int> m_columns;
    SummaryCells m_cells;
    JobFilter m_filter;
    bool m_folds;
    JobViews::Attempts m_attempts;
    int m_rowsLeft;

    /// Every job from here up has been fetched.
    JobId m_reached;
    std::optional<JobId> m_after;
    /// Below it only an unfinished job can be recent enough.
    JobId m_oldestRecentFinish{};
    std::deque<JobStub> m_candidates;
    std::optional<SweepFold> m_fold;
    std::shared_ptr<const Batch> m_batch;
    bool m_hasEdits = m_store.hasEdits();
};

} // namespace pitwall
