#pragma once

#include "core/scheduler/events.h"

#include <unordered_map>

namespace pitwall {

/// Each running job costs the engine a file descriptor, and the usual limit is 1024.
inline constexpr std::size_t maxActiveJobs = 800;

struct WaitingReason {
    std::string sentence;
    std::vector<int> blockingPids;
};

struct Forecast {
    struct Times {
        std::optional<TimePoint> start;
        std::optional<TimePoint> finish;
    };
    std::unordered_map<JobId, Times> jobs;
    /// Known only if the finish of every job that is not held is known.
    std::optional<TimePoint> clearsAt;
};

/// Decides which job runs when and where. It is a plain value with no clock, thread or I/O.
///
/// scheduler.cpp follows each job's life, dispatch.cpp picks what starts next, waiting_reason.cpp explains the
/// rest, and forecast.cpp plays a copy forward.
class Scheduler {
public:
    Actions handle(const SchedulerEvent& event, TimePoint now);

    const ResourcePool& pool() const { return m_pool; }
    Throughput& throughput() { return m_throughput; }
    std::int64_t count(Phase phase) const { return m_counts[static_cast<std::size_t>(phase)]; }

    /// Whether a job runs, or could start without the user releasing something.
    bool hasWork() const { return !m_active.empty() || !m_lines.empty(); }
    bool hasUnfinishedJobs(BatchId batch) const { return m_batches.contains(batch); }
    /// Whether a halted sweep keeps the job waiting, itself or through its parents, with no run left to lift the halt.
    bool isStalled(JobId job) const;
    /// Nothing for a job that is not waiting.
    std::optional<WaitingReason> explain(JobId job) const;
    Forecast forecast(TimePoint now) const;
    /// How long a family's unfinished work will take, if that is above the limit.
    std::optional<Duration> familyWaitAbove(const std::string& family, Duration limit) const;

private:
    struct Entry {
        BatchId batch{};
        double workload = 0;
        Phase phase = Phase::Queued;
        int attempt = 1;
    };
    struct BatchState {
        BatchTerms terms;
        std::set<JobId> members;
        std::set<JobId> unmetParents;
        std::int64_t active = 0;
        std::int64_t succeeded = 0;
        std::int64_t failed = 0;
        bool halted = false;
    };
    struct ActiveRun {
        DeviceIds devices;
        TimePoint startedAt;
        /// It started ahead of a job that was waiting for the same resources.
        bool backfilled = false;
    };
    /// A first-in, first-out line. Each sweep has one. At each priority single CPU jobs share one, and so do single
    /// GPU jobs that can use the same cards.
    using LineId = std::pair<int, std::int64_t>;
    struct Line {
        std::uint64_t turn = 0;
        std::set<JobId> ready;
    };
    /// Resources kept for a job that is next in turn but does not fit yet.
    struct Claim {
        JobId job{};
        DeviceSet devices;
        bool host = false;
        /// The latest end of a job that may still borrow them. It is worked out when first needed.
        std::optional<TimePoint> lendUntil;
    };

    void on(const JobsAdded& event, Actions& actions);
    void on(const InventoryChanged& event, Actions& actions);
    void on(const KillRequested& event, Actions& actions);
    void on(const HoldRequested& event, Actions& actions);
    void on(const ReleaseRequested& event, Actions& actions);
    void on(const JobEnded& event, Actions& actions);

    void setPhase(JobId job, Phase phase);
    void requeue(JobId job, Phase phase, Actions& actions);
    void movePhases(const BatchState& batch, Phase from, Phase to, Actions& actions);
    void countEnding(BatchState& batch, Ending ending, Actions& actions);
    void forget(JobId job);
    void settleChildren(JobId parent, bool succeeded, Actions& actions);

    static LineId lineOf(const BatchTerms& terms);
    void joinLine(JobId job, const BatchTerms& terms);
    void leaveLine(JobId job, const BatchTerms& terms);
    void sendToBack(const LineId& id, Line& line);
    bool startNext(TimePoint now, Actions& actions);
    std::optional<ActiveRun> place(JobId job, TimePoint now);
    void claimFor(JobId job, const Demand& demand);
    TimePoint lendingDeadline(const Claim& claim, TimePoint now) const;
    /// From the speed of earlier runs. Nothing once the job is well overdue.
    std::optional<TimePoint> expectedEnd(JobId job, const ActiveRun& run, TimePoint now) const;
    /// The expected end, or the time limit if that is sooner or all there is.
    std::optional<TimePoint> plannedEnd(JobId job, const ActiveRun& run, TimePoint now) const;

    /// Whether this machine is neither drained nor full.
    bool takesJobs() const { return !m_pool.inventory().drained && m_active.size() - m_handedOver < maxActiveJobs; }
    const BatchState& batchOf(JobId job) const { return m_batches.at(m_entries.at(job).batch); }

    ResourcePool m_pool;
    bool m_hasInventory = false;
    Throughput m_throughput;
    std::unordered_map<JobId, Entry> m_entries;
    std::map<BatchId, BatchState> m_batches;
    std::map<JobId, ActiveRun> m_active;
    /// How many of those are with a cluster.
    std::size_t m_handedOver = 0;
    std::multimap<JobId, BatchId> m_children;
    std::array<std::int64_t, 4> m_counts{};

    std::map<LineId, Line> m_lines;
    /// By descending priority, then by turn.
    std::map<std::pair<int, std::uint64_t>, LineId> m_order;
    std::uint64_t m_lastTurn = 0;
    std::vector<Claim> m_claims;
    DeviceSet m_claimedDevices;
};

} // namespace pitwall
