#pragma once

#include "core/store/store.h"
#include "core/system/event_loop.h"

#include <set>

namespace pitwall {

/// The unfinished jobs in memory, and the path by which changes to them reach the store. All the changes of one turn
/// of the event loop share one transaction, which is synced if anyone waits for that, and otherwise a moment later. A
/// write that fails is kept and tried again.
class Journal {
public:
    /// It gets the jobs that have changed, after each try to write.
    using Watcher = std::function<void(const std::set<JobId>&)>;

    Journal(EventLoop& loop, Store& store, Watcher watcher)
        : m_store(store), m_watcher(std::move(watcher)), m_flush(loop), m_lateSync(loop) {}

    /// It gets each job that has been written, a finished one for the last time. It must change nothing here.
    void reportWritesTo(std::function<void(const JobRecord&)> receiver) { m_writeReceiver = std::move(receiver); }

    /// Takes a record that the store already has.
    void track(JobRecord job);
    /// Null once a job has finished and been stored.
    const JobRecord* live(JobId id) const;
    const std::map<JobId, JobRecord>& liveJobs() const { return m_jobs; }
    std::optional<JobState> stateOf(JobId id) const;

    JobDetail& edit(JobId id);
    /// For what a later engine can learn from the supervisor, and so is not worth a sync.
    JobDetail& editWithoutSaving(JobId id);
    /// Only JobQueue calls these three. The first is not saved, and the second only along with an edit.
    void setBatch(JobId id, std::shared_ptr<const Batch> batch);
    void setState(JobId id, JobState state);
    void clearDetail(JobId id);
    /// Tells the watchers of a job whose record has not changed, or that has none.
    void announce(JobId id);
    void write(std::function<void(Store&)> step);

    /// Runs once the changes so far are on disk, however long that takes.
    void afterSync(Task task);
    /// Runs once they would outlive this process, though not a power cut.
    void afterWrite(Task task);
    /// Runs after the next try to put them on disk.
    void afterAttempt(std::function<void(const Status&)> task);
    /// Writes and syncs now.
    void flush();

    const std::optional<std::string>& problem() const { return m_problem; }

private:
    void scheduleFlush();
    void writeOut();
    Status commit();

    Store& m_store;
    Watcher m_watcher;
    std::function<void(const JobRecord&)> m_writeReceiver;
    Timer m_flush;
    Timer m_lateSync;
    bool m_syncWanted = false;
    bool m_behind = false;
    std::map<JobId, JobRecord> m_jobs;
    /// The last that `live` found. The runs of a sweep are mostly asked for in their order.
    mutable std::map<JobId, JobRecord>::const_iterator m_lastFound = m_jobs.end();
    std::set<JobId> m_unsaved;
    std::set<JobId> m_unannounced;
    std::vector<std::function<void(Store&)>> m_steps;
    std::vector<Task> m_afterWrite;
    std::vector<std::function<void(const Status&)>> m_afterAttempt;
    std::optional<std::string> m_problem;
};

} // namespace pitwall
