#pragma once

#include "core/targets/local/journal.h"

namespace pitwall {

/// A job's start must be on disk before it happens, and for a sweep of very short jobs that sync is most of the cost.
/// So the next few are marked together as free to start. After a power cut a marked job is `lost`, which is why marks
/// are made only while jobs end within moments, and are taken back within a second.
class StartClearance {
public:
    static constexpr Duration briefRun{100};

    StartClearance(EventLoop& loop, Journal& journal) : m_journal(journal), m_expiry(loop) {}

    /// Whether the job may start with no sync. If not, its start is synced, and marks for its successors with it.
    bool take(const JobRecord& job);
    /// For a single job that is about to be stored and may start at once, so that one sync serves for both.
    static void markNew(JobRecord& job);
    /// Takes the mark off a job that has not started.
    void revoke(JobId job);
    void noteEnd(const JobRecord& job, std::optional<Duration> runTime);
    void revokeAll();

    /// For a stored job, before it is tracked. One that was marked in another boot becomes a started attempt.
    void recover(JobRecord& job);

private:
    void expireSoon();

    Journal& m_journal;
    Timer m_expiry;
    std::set<JobId> m_marked;
    /// The sweeps whose last run was brief.
    std::set<BatchId> m_brisk;
};

} // namespace pitwall
