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
/// order, dispatch.cpp picks what starts next, preemption.cpp what gives way, choice.cpp what may go elsewhere,
/// revisions.cpp applies edits, and waiting_reason.cpp explains the rest.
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
    bool hasWork() const { return count(Phase::Active) > 0 || !m_lines.empty() || !m_beginnings.empty(); }
    std::size_t countUnfinished(BatchId batch) const;
    bool hasUnfinishedJobs(BatchId batch) const { return m_tallies.contains(batch); }
    /// Of a batch that has unfinished jobs.
    std::int64_t countFailed(BatchId batch) const { return m_tallies.at(batch).failed; }
    /// It runs, or is in another queue.
    bool isActive(JobId job) const { return m_entries.contains(job) && m_entries.at(job).phase == Phase::Active; }
    /// Whether a halted sweep keeps the job waiting, itself or through its parents, with no run left to lift the halt.
    bool isStalled(JobId job) const;
    /// The unfinished jobs that must succeed before this one.
    const std::set<JobId>& unmetParents(JobId job) const { return batchOf(job).unmetParents; }
    /// One of `jobs`, which are sorted, that `parents` are or wait for.
    std::optional<JobId> firstAwaited(std::vector<JobId> parents, const std::vector<JobId>& jobs) const;
    /// That of the first job in line.
    std::optional<int> highestPriority() const;
    /// Those that would give way to so many new jobs of these terms.
    std::vector<JobId> victimsOf(const BatchTerms& terms, std::int64_t runs, TimePoint now) const;
    /// Whether a waiting job has claimed any of them.
    bool isAwaited(const DeviceIds& devices) const;
    /// The job ahead in line that has claimed the free devices which a new job of these terms would take.
    std::optional<JobId> claimantAheadOf(const BatchTerms& terms) const;

    bool hasJobsWithChoice() const { return m_batchesWithChoice > 0; }
    /// The first in line of those that have a choice of targets, and lack nothing but room.
    std::vector<JobId> jobsWithChoice() const;
    /// Whether a job that waits in another queue would start here if it came back.
    bool hasRoomFor(JobId job) const;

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

    /// A batch and a revision of it.
    using TermsId = std::pair<BatchId, std::int64_t>;

    /// A first-in, first-out line. Each sweep has one. At each priority single CPU jobs share one, and so do single
    /// GPU jobs that can use the same cards.
    struct LineId {
        int priority = 0;
        std::int64_t key = 0;
        /// Sets apart the jobs that can go elsewhere, and with a positive number those that were moved to the front.
        std::int64_t lane = 0;

        auto operator<=>(const LineId&) const = default;
    };

    struct Entry {
        TermsId batch{};
        double workload = 0;
        Phase phase = Phase::Queued;
        int attempt = 1;
        bool wholeCards = false;
        bool isHandedOver = false;
        bool isElsewhere = false;
    };

    /// What holds for a whole batch, whatever its revisions.
    struct Tally {
        std::int64_t active = 0;
        std::int64_t succeeded = 0;
        std::int64_t failed = 0;
        int failedInARow = 0;
        bool halted = false;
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
        bool isDelayed = false;
        bool isPaused = false;
        LineId line;
        /// Set once one of its jobs needs it.
        std::shared_ptr<const Demand> wholeCardDemand;

        bool isBlocked() const { return !blockingParents.empty() || isDelayed || isPaused; }
    };
    struct ActiveRun {
        DeviceIds devices;
        TimePoint startedAt;
        /// It started ahead of a job that was waiting for the same resources.
        bool backfilled = false;
        std::optional<TimePoint> reportedEnd;
        /// Its priority, while it can be pre-empted.
        std::optional<int> yieldsAbove;
        bool isStopping = false;
        /// It is stopping for a job that waits.
        bool givesWay = false;
    };

    /// The machine as it will be once the jobs that are stopping have gone, and the first in line have started.
    struct Prospect {
        ResourcePool pool;
        /// What earlier jobs wait for, although pre-emption cannot give it to them.
        DeviceSet claimed;
        bool hostIsClaimed = false;
        std::set<JobId> victims;

        bool fits(const Demand& demand) const;
    };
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

    void on(const TermsChanged& event, Actions& actions);
    void on(const BatchPaused& event, Actions& actions);
    void on(const JobPlaced& event, Actions& actions);
    void on(const RoomSought& event, Actions&) { m_sought = event; }

    /// That of these terms, which is made if it is new.
    BatchState& stateFor(const BatchTerms& terms, const std::vector<JobId>& parents);
    /// Every revision of it that has jobs.
    std::vector<BatchState*> revisionsOf(BatchId batch);
    /// These two leave the job held.
    void enter(JobId job, Entry entry, BatchState& batch);
    void leave(JobId job);
    void dropIfEmpty(TermsId id);
    void revise(const Revision& revision);
    void beginDueBatches();
    void giveWholeCards(JobId job);
    void occupy(JobId job, ActiveRun run);
    void setPhase(JobId job, Phase phase);
    void requeue(JobId job, Phase phase, Actions& actions);
    void movePhases(BatchId batch, Phase from, Phase to, Actions& actions);
    void countEnding(const BatchTerms& terms, const JobEnded& event, Actions& actions);
    void forget(JobId job);

    std::vector<TermsId> childrenOf(JobId parent) const;
    bool awaitsElsewhere(const BatchState& child, JobId parent) const;
    void addParents(BatchState& batch, const std::vector<JobId>& parents);
    void unblock(BatchState& batch, JobId parent);
    void recallChildren(JobId parent, Actions& actions);
    void settleChildren(JobId parent, bool succeeded, Actions& actions);
    /// Returns those of its jobs that have left the queue at once.
    std::vector<JobId> skipBatch(TermsId batch, JobId failedParent, Actions& actions);

    static LineId lineOf(const BatchTerms& terms);
    void joinLine(JobId job, const BatchState& batch);
    void leaveLine(JobId job, const BatchState& batch);
    /// Call it when a batch has become blocked, or free.
    void relist(const BatchState& batch);
    void setRank(const LineId& id, Line& line, Rank rank);
    void sendToBack(const LineId& id, Line& line);
    void unindex(Line& line);
    /// Call it when a line's first job, its cap or its speed has changed.
    void reindex(const LineId& id);
    void speedChanged(const std::string& family);
    /// The next line that may start a job or claim something, given the claims so far.
    std::optional<Rank> nextLineAfter(Rank rank, TimePoint now);
    bool mayStartOrClaim(const Shape& shape, const Amounts& least, TimePoint now);

    void startAllThatFit(TimePoint now, Actions& actions);
    bool startNext(TimePoint now, Actions& actions);
    bool startFrom(LineId id, TimePoint now, Actions& actions);
    std::optional<ActiveRun> place(JobId job, TimePoint now);
    /// Those that wait in another queue, and rank above this line by priority or by a move to the front.
    std::vector<JobId> recallableAbove(const LineId& line) const;
    void claimFor(JobId job, const Demand& demand);
    /// Goes through the jobs in line above that priority, and returns whom they would pre-empt.
    std::vector<PreemptJob> planAbove(int priority, Prospect& prospect, TimePoint now) const;
    /// Nothing if no job can be pre-empted.
    std::optional<int> lowestYielding() const;
    Prospect prospectNow() const;
    std::vector<JobId> chooseVictims(const Prospect& prospect, const BatchTerms& terms, const Demand& demand,
                                     JobId claimant, TimePoint now) const;
    void makeRoom(TimePoint now, Actions& actions);
    bool isMakingRoom() const;
    /// For a job that has just freed these devices, and is about to be queued again.
    void letOthersFirst(JobId job, const DeviceIds& freed, Actions& actions);
    /// Whether a job for which it stands back is still in line.
    bool standsBack(JobId job) const;
    void keepFor(const Demand& demand, Prospect& prospect) const;
    /// The job ahead in line that would claim whatever this one cleared, if this one outranks any that could give way.
    std::optional<JobId> barToPreemption(JobId job) const;
    WaitingReason explainRoom(JobId job) const;
    TimePoint lendUntil(Claim& claim, TimePoint now) const;
    TimePoint lendingDeadline(const Claim& claim, TimePoint now) const;
    /// From its own progress, or else from the speed of earlier runs. Nothing once the job is well overdue.
    std::optional<TimePoint> expectedEnd(JobId job, const ActiveRun& run, TimePoint now) const;
    /// The expected end, or the time limit if that is sooner or all there is.
    std::optional<TimePoint> plannedEnd(JobId job, const ActiveRun& run, TimePoint now) const;

    /// Whether this machine is neither drained nor full.
    bool takesJobs() const { return !m_pool.inventory().drained && m_active.size() < m_pool.inventory().cap.jobs; }
    bool isRevocable(JobId job) const { return batchOf(job).terms.revocable || m_entries.at(job).isElsewhere; }
    bool isCapped(const BatchTerms& terms, std::int64_t more = 0) const {
        return terms.maxParallel > 0 && m_tallies.at(terms.id).active + more >= terms.maxParallel;
    }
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
    std::map<TermsId, BatchState> m_batches;
    std::map<BatchId, Tally> m_tallies;
    std::int64_t m_batchesWithChoice = 0;
    std::set<std::pair<TimePoint, TermsId>> m_beginnings;
    /// That of the event in hand.
    TimePoint m_now;
    std::unordered_map<std::string, Family> m_families;
    /// The active jobs that are not revocable.
    std::map<JobId, ActiveRun> m_active;
    std::multimap<JobId, TermsId> m_children;
    /// Whom each waiting job has pre-empted. It never pre-empts the same job twice, whatever keeps it from starting.
    std::map<JobId, std::set<JobId>> m_displaced;
    /// The job that had claimed the devices which each of these was made to give up.
    std::map<JobId, JobId> m_standsBackFor;
    RoomSought m_sought;
    std::array<std::int64_t, 4> m_counts{};

    std::map<LineId, Line> m_lines;
    std::map<Rank, LineId> m_order;
    std::map<Shape, LineIndex> m_indexes;
    /// Lines that were moved to the front have the turns below this.
    static constexpr std::uint64_t firstTurn = std::uint64_t{1} << 62;
    std::uint64_t m_lastTurn = firstTurn;
    std::vector<Claim> m_claims;
    DeviceSet m_claimedDevices;
    std::uint64_t m_effort = 0;
};

} // namespace pitwall
