#pragma once

#include "core/store/journal.h"

namespace pitwall {

/// A job's start must be on disk before it happens, and for very short jobs that sync is most of the cost. So a job may
/// be marked as free to start in an earlier sync. After a power cut a marked job is `lost`, which is why only two kinds
/// are marked: a new job with nothing to wait for, and the next few of a sweep whose runs end within moments. A mark
/// is taken back within a second.
class Presync {
public:
    static constexpr Duration briefRun{100};

    Presync(EventLoop& loop, Journal& journal) : m_journal(journal), m_expiry(loop) {}

    /// Whether the job may start with no sync. If not, its start is synced, and marks for its successors with it.
    bool take(const JobRecord& job);
    /// For a job that is about to be stored and then started, so that one sync serves for both.
    static void markNew(JobRecord& job);
    void noteEnd(const JobRecord& job, std::optional<Duration> runTime);
    void revokeAll();

    /// For every job that joins the queue. If it was marked in another boot, in which it may have run, returns that.
    std::optional<std::string> track(const JobRecord& job);

private:
    void expireSoon();

    Journal& m_journal;
    Timer m_expiry;
    std::set<JobId> m_marked;
    /// The sweeps whose last run was brief.
    std::set<BatchId> m_brisk;
};

} // namespace pitwall
