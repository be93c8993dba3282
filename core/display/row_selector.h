#pragma once

#include "core/base/record_sorter.h"
#include "core/display/job_summary.h"

#include <set>

namespace pitwall {

/// Filters, folds and sorts jobs into the rows of a table, with a few bytes of memory for each.
class RowSelector {
public:
    /// How many finished rows the current jobs have below the unfinished ones.
    static constexpr std::size_t recentRows = 50;

    /// The runs of a sweep must be added one after the other, unless it is among the `scattered`.
    RowSelector(JobQuery query, std::vector<Device> devices, TimePoint now, std::set<BatchId> scattered);

    /// Whether a summary without its details will not do.
    bool needsDetails() const;
    bool wantsOthersJobs() const { return !m_query.isOfRecentJobs() || m_query.includesOthers; }
    bool isFull() const { return m_query.limit && m_rowCount >= m_query.limit; }

    /// Our own jobs newest first, and then those that were started elsewhere in the same way.
    void add(const JobSummary& job);
    /// Nothing may be added after the first call.
    std::optional<JobRow> next();

private:
    struct Sweep {
        SweepProgress progress;
        /// Those that are admitted. They have keys only if the sweep may be unfolded.
        RecordSorter runs;
        std::int64_t runCount = 0;
        /// Of its oldest run that is admitted.
        std::int64_t order = 0;
        std::string key;
    };

    bool admits(const JobSummary& job) const;
    std::string keyOf(const JobSummary& job);
    std::string keyOf(const Sweep& sweep) const;
    void addRun(const JobSummary& job, BatchId id);
    void close(BatchId id);
    void addRow(std::string key, const JobRow& row, std::optional<TimePoint> finishedAt);
    void finish();

    JobQuery m_query;
    SummaryCells m_cells;
    std::set<BatchId> m_scattered;
    std::map<BatchId, Sweep> m_open;
    std::optional<BatchId> m_latest;
    std::multimap<TimePoint, std::pair<std::string, JobRow>> m_recent;
    std::int64_t m_rowCount = 0;
    std::int64_t m_rowsGiven = 0;
    /// A sweep goes through it as a row whose number is its place in `m_sweepRows`.
    RecordSorter m_sorter;
    JobRows m_sweepRows;
    bool m_isFinished = false;
    /// What is left of the sweep that is being given out, last first.
    std::vector<JobRow> m_unsent;
};

} // namespace pitwall
