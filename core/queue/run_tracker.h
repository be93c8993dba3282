#pragma once

#include "core/health/run_watch.h"
#include "core/protocol/metric_messages.h"
#include "core/queue/job_queue.h"

namespace pitwall {

class RunReaders;
struct RunNews;
struct RunOrder;

/// Follows the training of every active job, and acts on it: with warnings, estimates and early stops. The reading is
/// done off the event loop, for all jobs in turns.
class RunTracker {
public:
    RunTracker(EventLoop& loop, const StatePaths& paths, const Settings& settings, Store& store, Journal& journal,
               JobQueue& queue, Backends& backends, HealthMonitor& health);

    /// Until it has finished and its output is read. `isNew` is false for one that an earlier engine started.
    void follow(const JobRecord& job, bool isNew);
    void attemptEnded(const JobRecord& job);
    /// Call it once a second.
    void assess(const std::vector<Device>& devices, const HostReadings& host);

    /// What a running job's output shows of trouble.
    struct Signs {
        JobId job{};
        bool hasFallenSilent = false;
        std::optional<Divergence> divergence;
    };
    /// For every running job. A silence counts once it has lasted for `patience`.
    std::vector<Signs> signs(Duration patience) const;

    TrainingSummary summaryOf(JobId job);
    /// For a running job whose progress tells.
    std::optional<TimePoint> expectedEnd(JobId job) const;
    bool isBusy() const;

    /// Runs `task` once the jobs that have just ended are read, or after a moment if that takes long.
    void afterEndsAreRead(Task task);
    /// Reads all that these jobs have written, even if they ended long ago. `patience` bounds the wait, not the work.
    void open(const std::vector<JobId>& jobs, std::optional<Duration> patience, Task done);
    void points(const PointsRequest& request, Receiver<PointList> done);
    void curves(const CurvesRequest& request, Receiver<Curves> done);
    void forget(std::vector<JobId> jobs);

private:
    struct Run {
        std::shared_ptr<const Batch> batch;
        std::int64_t position = 0;
        std::optional<int> pid;
        std::optional<TimePoint> startedAt;
        std::optional<TimePoint> finishedAt;
        bool isNew = false;
        /// It had finished before it was opened.
        bool isPast = false;
        bool hadSummary = false;
        bool hasWarnedOfDivergence = false;
        TrainingSummary summary;
        /// Of the present attempt, once that has output.
        std::unique_ptr<RunWatch> watch;
        TimePoint lastAttemptEnded;
        TimePoint heardUntil;
        Duration nextCopy{};
    };
    struct Waiter {
        std::set<JobId> jobs;
        std::optional<Duration> deadline;
        Task done;
        /// A turn that began before it came does not count.
        bool hasTurn = false;
    };

    const JobRecord* unfinished(JobId job) const;
    bool isStuck() const;
    RunOrder orderFor(JobId job, Run& run);
    void wait(std::set<JobId> jobs, std::optional<Duration> patience, Task done);
    void beginTurn();
    void endTurn(const std::vector<RunNews>& news);
    void take(const RunNews& news, Run& run);
    void complete(JobId job, const Run& run);
    void releaseWaiters();
    void copyLogs();

    const StatePaths& m_paths;
    const Settings& m_settings;
    Store& m_store;
    Journal& m_journal;
    JobQueue& m_queue;
    Backends& m_backends;
    HealthMonitor& m_health;

    std::map<JobId, Run> m_runs;
    /// Those of which an attempt has ended since they were last read to the end.
    std::set<JobId> m_ended;
    /// Final summaries on their way to the store.
    std::map<JobId, TrainingSummary> m_unsaved;
    std::deque<Waiter> m_waiters;
    std::optional<Duration> m_turnBegan;
    /// The first job that the last turn had no time for.
    JobId m_resumeAt{};
    /// Until when each target counts as busy with the copy of a log.
    std::map<std::string, Duration> m_copying;
    std::shared_ptr<RunReaders> m_readers;
    Timer m_nextTurn;
    Timer m_patience;
    WorkLane m_lane;
};

} // namespace pitwall
