#pragma once

#include "core/scheduler/events.h"
#include "core/scheduler/line_index.h"

#include <unordered_map>

namespace pitwall {

struct WaitingReason {
    std::string sentence;
    std::vector<int> blockingPids;
};

/// Decides which job runs when and where. It is a plain value with no clock, thread or I/O.
///
/// scheduler.cpp follows each job's life, dependencies.cpp what waits for what, lines.cpp keeps the waiting ones in
/// order, dispatch.cpp picks what starts next, and waiting_reason.cpp explains the rest.
class Scheduler {
public:
    Actions handle(const SchedulerEvent& event, TimePoint now);
    /// Takes in what the store or a benchmark knows of a family's speed.
    void restoreSpeed(const std::string& family, const std::string& hardware, Throughput::Evidence evidence);
    /// Where `family` has no evidence of its own, that of a benchmark stands in.
    void fallBack(const std::string& family, const std::string& benchmark);

    const ResourcePool& pool() const { return m_pool; }
    const Throughput& throughput() const { return m_throughput; }
    std::int64_t count(Phase phase) const { return m_counts[static_cast<std::size_t>(phase)]; }

    /// Whether a job runs, or could start without the user releasing something.
    bool hasWork() const { return count(Phase::Active) > 0 || !m_lines.empty(); }
    bool hasUnfinishedJobs(BatchId batch) const { return m_batches.contains(batch); }
    /// Whether a halted sweep keeps the job waiting, itself or through its parents, with no run left to lift the halt.
    bool isStalled(JobId job) const;
    /// The unfinished jobs that must succeed before this one.
    const std::set<JobId>& unmetParents(JobId job) const { return batchOf(job).unmetParents; }
    /// Nothing for a job that is not waiting.
    std::optional<WaitingReason> explain(JobId job) const;
    /// How long a family's unfinished work will take, if that is above the limit.
    std::optional<Duration> familyWaitAbove(const std::string& family, Duration limit) const;
    /// How many jobs, and groups of lines, it has weighed so far: a measure of its work that needs no clock.
    std::uint64_t effort() const { return m_effort; }

private:
    friend class Forecaster;

    /// How far into a line of single jobs to look. It keeps the cost of an event independent of the line's length.
    static constexpr std::size_t lookAhead = 64;

    struct Entry {
        BatchId batch{};
        double workload = 0;
        Phase phase = Phase::Queued;
        int attempt = 1;
        bool wholeCards = false;
        bool isHandedOver = false;
    };
    struct BatchState {
        BatchTerms terms;
        std::set<JobId> members;
        std::set<JobId> unmetParents;
        /// Those of them that its jobs cannot await in another queue.
        std::set<JobId> blockingParents;
        /// Its jobs have been asked back from there since it was last free of those.
        bool wasRecalled = false;
        /// Its jobs are skipped as they come back from another queue.
        std::optional<JobId> failedParent;
        std::int64_t active = 0;
        std::int64_t succeeded = 0;
        std::int64_t failed = 0;
        bool halted = false;
        /// Set once one of its jobs needs it.
        std::shared_ptr<const Demand> wholeCardDemand;

        bool isCapped() const { return terms.maxParallel > 0 && active >= terms.maxParallel; }
    };
    struct ActiveRun {
        DeviceIds devices;
        TimePoint startedAt;
        /// It started ahead of a job that was waiting for the same resources.
        bool backfilled = false;
        std::optional<TimePoint> reportedEnd;
    };
    /// A first-in, first-out line. Each sweep has one. At each priority single CPU jobs share one, and so do single
    /// GPU jobs that can use the same cards.
    using LineId = std::pair<int, std::int64_t>;
    /// What the lines of one index have in common, so that they differ only in their `Amounts`.
    struct Shape {
        /// For lines of single jobs, which are few and mixed, and for revocable ones, which start at once.
        bool alwaysExamined = false;
        Demand demand;
        /// Set where the lines' times follow from their workloads and this family's speed.
        std::string family;

        auto operator<=>(const Shape&) const = default;
    };
    struct Line {
        Rank rank;
        std::set<JobId> ready;
        /// A sweep that is at its cap is in none.
        std::optional<std::map<Shape, LineIndex>::iterator> index;
    };
    /// The unfinished jobs whose runs predict each other.
    struct Family {
        std::int64_t jobs = 0;
        std::int64_t active = 0;
        double work = 0;
        /// Most families are one sweep. Its line is indexed by its time, so that all such sweeps can share an index.
        /// Further lines are indexed by workload, so that a new speed moves only this one.
        std::optional<LineId> timedLine;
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
    void on(const JobHandedOver& event, Actions& actions);
    void on(const ProgressReported& event, Actions& actions);

    void giveWholeCards(JobId job);
    void occupy(JobId job, ActiveRun run);
    void setPhase(JobId job, Phase phase);
    void requeue(JobId job, Phase phase, Actions& actions);
    void movePhases(const BatchState& batch, Phase from, Phase to, Actions& actions);
    void countEnding(BatchState& batch, Ending ending, Actions& actions);
    void forget(JobId job);

    std::vector<BatchId> childrenOf(JobId parent) const;
    bool awaitsElsewhere(const BatchState& child, JobId parent) const;
    void addParents(BatchState& batch, const std::vector<JobId>& parents);
    void unblock(BatchState& batch, JobId parent);
    void recallChildren(JobId parent, Actions& actions);
    void settleChildren(JobId parent, bool succeeded, Actions& actions);
    /// Returns those of its jobs that have left the queue at once.
    std::vector<JobId> skipBatch(BatchId batch, JobId failedParent, Actions& actions);

    static LineId lineOf(const BatchTerms& terms);
    void joinLine(JobId job, const BatchTerms& terms);
    void leaveLine(JobId job, const BatchTerms& terms);
    void sendToBack(const LineId& id, Line& line);
    void unindex(Line& line);
    /// Call it when a line's first job, its cap or its speed has changed.
    void reindex(const LineId& id);
    void speedChanged(const std::string& family);
    /// The next line that may start a job or claim something, given the claims so far.
    std::optional<Rank> nextLineAfter(Rank rank, TimePoint now);
    bool mayStartOrClaim(const Shape& shape, const Amounts& least, TimePoint now);

    bool startNext(TimePoint now, Actions& actions);
    bool startFrom(LineId id, TimePoint now, Actions& actions);
    std::optional<ActiveRun> place(JobId job, TimePoint now);
    void claimFor(JobId job, const Demand& demand);
    TimePoint lendUntil(Claim& claim, TimePoint now) const;
    TimePoint lendingDeadline(const Claim& claim, TimePoint now) const;
    /// From its own progress, or else from the speed of earlier runs. Nothing once the job is well overdue.
    std::optional<TimePoint> expectedEnd(JobId job, const ActiveRun& run, TimePoint now) const;
    /// The expected end, or the time limit if that is sooner or all there is.
    std::optional<TimePoint> plannedEnd(JobId job, const ActiveRun& run, TimePoint now) const;

    /// Whether this machine is neither drained nor full.
    bool takesJobs() const { return !m_pool.inventory().drained && m_active.size() < m_pool.inventory().cap.jobs; }
    bool isActive(JobId job) const { return m_entries.contains(job) && m_entries.at(job).phase == Phase::Active; }
    const Demand& demandOf(JobId job) const {
        const Entry& entry = m_entries.at(job);
        const BatchState& batch = m_batches.at(entry.batch);
        return entry.wholeCards ? *batch.wholeCardDemand : batch.terms.demand;
    }
    const BatchState& batchOf(JobId job) const { return m_batches.at(m_entries.at(job).batch); }

    ResourcePool m_pool;
    bool m_hasInventory = false;
    Throughput m_throughput;
    std::unordered_map<JobId, Entry> m_entries;
    std::map<BatchId, BatchState> m_batches;
    std::unordered_map<std::string, Family> m_families;
    /// The active jobs that are not revocable.
    std::map<JobId, ActiveRun> m_active;
    std::multimap<JobId, BatchId> m_children;
    std::array<std::int64_t, 4> m_counts{};

    std::map<LineId, Line> m_lines;
    std::map<Rank, LineId> m_order;
    std::map<Shape, LineIndex> m_indexes;
    std::uint64_t m_lastTurn = 0;
    std::vector<Claim> m_claims;
    DeviceSet m_claimedDevices;
    std::uint64_t m_effort = 0;
};

} // namespace pitwall
