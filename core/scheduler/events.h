#pragma once

// What the scheduler is told, and what it answers.

#include "core/model/job.h"
#include "core/scheduler/resource_pool.h"
#include "core/workload/throughput.h"

namespace pitwall {

/// What the jobs of one submission have in common, until an edit gives some of them other terms.
struct BatchTerms {
    BatchId id{};
    Demand demand;
    /// A sweep takes turns with other sweeps; single jobs share one line.
    bool isSweep = false;
    int priority = 0;
    int retries = 0;
    int maxParallel = 0;
    int haltAfter = 0;
    std::optional<Duration> timeLimit;
    std::string family;
    /// Starting a job hands it to another queue, from which it can be withdrawn. Such a job has an empty demand, and
    /// takes none of this machine's places.
    bool revocable = false;
    /// Names that queue, if it can itself keep a job waiting for others that it has.
    std::string chainingQueue;

    /// Of the batch. No two revisions have the same number, and a later one has a higher.
    std::int64_t revision = 0;
    bool preemptible = false;
    int haltInARow = 0;
    /// The failure that halts it, if `haltAfter` had been passed when an edit set it.
    std::optional<std::int64_t> haltsAt;
    std::optional<TimePoint> notBefore;
    /// Its jobs go ahead of all others up to this priority, but pre-empt only by their own.
    std::optional<int> frontAt;
    /// The revision that moved them there, unless it is this one.
    std::optional<std::int64_t> movedIn;
    /// The targets among which its jobs have a choice, as a phrase. They leave only by `JobPlaced`.
    std::string choice;
    /// This machine is not among those.
    bool runsElsewhere = false;
};

enum class Phase : std::uint8_t { Queued, Held, Halted, Active };

struct Member {
    JobId id{};
    double workload = 0;
    Phase phase = Phase::Queued;
    int attempt = 1;
    /// It asked for a share of each card, and has outgrown that.
    bool wholeCards = false;
};

struct AdoptedRun {
    JobId job{};
    DeviceIds devices;
    TimePoint startedAt;
    /// It has a choice of targets, and is in another's queue.
    bool isElsewhere = false;
    bool isStopping = false;
};

/// New jobs, or after a restart the ones that were left. Nothing starts before the first `InventoryChanged`.
struct JobsAdded {
    BatchTerms terms;
    std::vector<Member> members;
    /// One for each active member.
    std::vector<AdoptedRun> running;
    /// Unfinished jobs that must succeed first.
    std::vector<JobId> parents;
    /// A job that had to succeed first, and already has not.
    std::optional<JobId> failedParent;
    /// Members that finished before a restart.
    std::int64_t succeeded = 0;
    std::int64_t failed = 0;
    /// It had halted, and its runs are still being withdrawn.
    bool halting = false;
};

struct InventoryChanged {
    Inventory inventory;
};

/// Jobs that have had the same terms get new ones. Those that run keep what they hold.
struct Revision {
    BatchTerms terms;
    /// Oldest first.
    std::vector<JobId> jobs;
    /// Unfinished jobs that must succeed first.
    std::vector<JobId> parents;
};

struct TermsChanged {
    std::vector<Revision> revisions;
};

/// None of its present jobs starts while it is paused, so that an edit can have them back from another queue.
struct BatchPaused {
    BatchId batch{};
    bool isPaused = true;
};

/// A job with a choice goes to another target's queue, if it may start at all.
struct JobPlaced {
    JobId job{};
    Destination placement;
};

struct RoomSought {
    /// The batches with a choice that have found no room on any target. Only those may pre-empt here.
    std::set<BatchId> inVain;
    /// The jobs that wait in another queue and can be taken back, and so keep their rank here.
    std::set<JobId> recallable;

    bool operator==(const RoomSought&) const = default;
};

/// Unknown jobs are passed over in these three.
struct KillRequested {
    std::vector<JobId> jobs;
};
struct HoldRequested {
    std::vector<JobId> jobs;
};
struct ReleaseRequested {
    std::vector<JobId> jobs;
};

/// `Held` is for a job that was withdrawn because the user holds it.
/// `StoppedEarly` has lost to other runs of its sweep, which is no reason to skip what comes after.
/// `Preempted` was stopped in order to be queued again, which uses up no retry.
enum class Ending { Succeeded, Failed, Killed, Lost, NeverStarted, Held, StoppedEarly, Preempted };

/// The last process of an active job is gone.
struct JobEnded {
    JobId job{};
    Ending ending = Ending::Succeeded;
    std::optional<Duration> runTime;
    /// It ran out of GPU memory, so any retry shares no card.
    bool outgrewShare = false;
    /// Set where another queue may have begun attempts by itself.
    std::optional<int> attempt;
    /// So many of its attempts use up no retry.
    int preemptions = 0;
    bool failedAtOnce = false;
    /// With `Preempted`: it goes back held.
    bool holds = false;
    /// With `Preempted`: those that wait have what it frees before it is back in its place.
    bool letsOthersFirst = false;
};

/// The other queue has taken a revocable job, so its children can follow it there.
struct JobHandedOver {
    JobId job{};
};

/// When running jobs will end by their own progress, or that this is no longer known.
struct ProgressReported {
    std::vector<std::pair<JobId, std::optional<TimePoint>>> ends;
};

using SchedulerEvent =
    std::variant<JobsAdded, InventoryChanged, KillRequested, HoldRequested, ReleaseRequested, JobEnded, JobHandedOver,
                 ProgressReported, TermsChanged, BatchPaused, JobPlaced, RoomSought>;

/// The devices are already reserved.
struct StartJob {
    JobId job{};
    DeviceIds devices;
    /// As `JobPlaced` had it.
    std::optional<Destination> elsewhere;
};
/// The job keeps its devices until `JobEnded`.
struct StopJob {
    JobId job{};
};
/// The job is to be stopped and queued again. It keeps its devices until `JobEnded`.
struct PreemptJob {
    JobId job{};
    JobId claimant{};
};

/// A revocable job is to be taken back from the queue that has it, unless it has started there.
struct WithdrawJob {
    JobId job{};
    bool holds = false;
};

/// A waiting job has left the queue: because of `failedParent`, or else because it was killed.
struct DropJob {
    JobId job{};
    std::optional<JobId> failedParent;
};
/// The job waits, in this phase and for this attempt.
struct QueueJob {
    JobId job{};
    Phase phase = Phase::Queued;
    int attempt = 1;
    bool wholeCards = false;
};
struct SaveThroughput {
    std::string family;
    std::string hardware;
    Throughput::Evidence evidence;
};

using Action = std::variant<StartJob, StopJob, WithdrawJob, DropJob, QueueJob, SaveThroughput, PreemptJob>;
using Actions = std::vector<Action>;

} // namespace pitwall
