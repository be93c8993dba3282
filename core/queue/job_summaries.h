#pragma once

#include "core/display/job_summary.h"
#include "core/queue/job_view.h"

namespace pitwall {

/// Gives a summary of any job, and keeps those of finished and waiting jobs in the store. They are written a moment
/// after a change and in slices, so that no submission, start or end waits for one.
class JobSummaries {
public:
    using Visitor = std::function<void(const JobSummary&)>;

    JobSummaries(EventLoop& loop, Store& store, const Journal& journal, JobViews& views);

    void jobsChanged(const std::set<JobId>& jobs);

    /// Visits the newest few jobs of the range, and takes them out of it. Throws ErrorException.
    void visitSome(JobRange& range, bool needsDetails, const Visitor& visit);
    /// The same while the ids have no gap, their summaries are stored, and `visit` returns true. A job for which it
    /// does not stays in the range.
    void visitStored(JobRange& range, int limit, const std::function<bool(const JobSummary&)>& visit);

private:
    bool isCurrent(const JobSummary& summary) const;
    std::optional<JobSummary> outlineOf(const JobStub& stub);
    /// Empty if the job is gone.
    std::string summarise(JobId job);
    /// Some that follow the range's end, and have no stored summary. They are taken out of it.
    std::vector<JobStub> takeUnsummarised(JobRange& range);
    void fillSoon(Duration delay);
    void fillSlice();

    Store& m_store;
    const Journal& m_journal;
    JobViews& m_views;
    std::optional<std::pair<BatchId, std::optional<BatchId>>> m_lastSweep;
    JobRange m_filling{JobId{1}, JobId{0}};
    std::optional<JobRange> m_changed;
    Duration m_lastListedAt{};
    Timer m_nextSlice;
};

} // namespace pitwall
