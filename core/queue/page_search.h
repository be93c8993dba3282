#pragma once

#include "core/queue/job_view.h"

#include <deque>

namespace pitwall {

/// Works out the answer to a ListRequest, in steps of well under a millisecond. The queue may change between them.
class PageSearch {
public:
    PageSearch(ListRequest request, Store& store, const Journal& journal, JobViews& views);

    /// Adds to the list. Returns false once that is whole.
    bool step(JobList& list);

private:
    struct Fold {
        BatchId sweep{};
        /// Those that have yet to be summed up.
        std::vector<BatchId> batches;
        std::optional<Job> first;
        JobId reached{};
        SweepProgress progress;
    };

    bool fetchCandidates();
    /// From what is cheap to know. It never says no to a job that the filter admits.
    bool mayAdmit(const JobStub& stub);
    bool mayHaveWords(const JobStub& stub);
    void foldSome(JobList& list);
    std::optional<Job> view(JobId id) { return m_views.job(id, m_attempts, m_batch); }

    Store& m_store;
    const Journal& m_journal;
    JobViews& m_views;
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
    std::optional<Fold> m_fold;
    std::shared_ptr<const Batch> m_batch;
    bool m_hasEdits = m_store.hasEdits();
};

} // namespace pitwall
