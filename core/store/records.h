#pragma once

#include "core/model/job.h"
#include "core/model/job_spec.h"

#include <algorithm>
#include <memory>

namespace pitwall {

/// One of the targets among which a batch's jobs have a choice, with what its check settled for it.
struct Place {
    std::string target;
    bool ownQueue = false;
    std::optional<std::string> pythonEnvironment;
    Resources resources;
    ClusterOptions cluster;

    /// The spec as that target gets it. The cap holds across all targets, and so stays here, as does the delay.
    JobSpec appliedTo(JobSpec spec) const {
        spec.target = target == localTarget ? std::nullopt : std::optional(target);
        spec.pythonEnvironment = pythonEnvironment;
        spec.resources = resources;
        spec.cluster = cluster;
        spec.maxParallel = 0;
        spec.beginsAt.reset();
        return spec;
    }

    static void describe(auto& self, auto&& key) {
        key("target", self.target);
        key("own_queue", self.ownQueue);
        key("python_env", self.pythonEnvironment);
        key("resources", self.resources);
        key("cluster", self.cluster);
    }
};

/// What the jobs of one submission share. It never changes: an edit makes a revision of it, for the jobs that it names.
struct Batch {
    BatchId id{};
    JobSpec spec;
    TimePoint submittedAt;
    std::int64_t jobCount = 1;
    std::vector<std::string> allowedGpus;
    /// Names the runs whose speed predicts each other's: those of a template, or of a sweep and its reruns.
    std::string family;
    /// The row that holds the submitter's environment, which is too large to keep in memory for every batch.
    std::int64_t submitterId = 0;
    /// Its target has a queue of its own, to which the jobs are handed over.
    bool ownQueue = false;
    /// Its row cannot be read, so the spec is only a stand-in. All of its jobs have finished.
    bool damaged = false;
    /// Its jobs are reruns that have taken the place of some of that sweep's.
    std::optional<BatchId> joins;
    /// Zero as it was submitted.
    std::int64_t revision = 0;
    /// See BatchTerms.
    std::optional<int> frontAt;
    std::optional<std::int64_t> movedIn;
    std::optional<std::int64_t> haltsAt;
    /// An edit has parted its jobs from others of their sweep, so no cluster can keep the cap for them all.
    bool capsHere = false;
    /// Those of its spec's targets that can honour it, if it names several.
    std::vector<Place> places;
    /// Set on the form that such a batch takes on one of them.
    std::shared_ptr<const Batch> unplaced;

    const Place* placeOn(std::string_view target) const {
        const auto found = std::ranges::find(places, target, &Place::target);
        return found == places.end() ? nullptr : &*found;
    }

    /// The sweep that its jobs are runs of.
    std::optional<BatchId> sweep() const { return joins || jobCount == 1 ? joins : id; }

    static void describe(auto& self, auto&& key) {
        key("spec", self.spec);
        key("submitted_at", self.submittedAt);
        key("job_count", self.jobCount);
        key("allowed_gpus", self.allowedGpus);
        key("family", self.family);
        key("for_cluster", self.ownQueue);
        key("joins", self.joins);
        key("front_at", self.frontAt);
        key("moved_in", self.movedIn);
        key("halts_at", self.haltsAt);
        key("caps_here", self.capsHere);
        key("places", self.places);
    }
};

/// For whatever would run a batch's spec again.
inline void requireReadable(const Batch& batch) {
    if (batch.damaged)
        throw ErrorException(failure("The record of what it ran cannot be read; submit it anew"));
}

/// What a later engine needs to take over a started attempt. It is on disk before the job starts.
struct AttemptHandle {
    std::string supervisorAddress;
    std::string token;
    std::string bootId;
    int port = 0;
    /// Each card's memory before the job, not counting other known processes.
    std::map<std::string, Bytes> memoryBaseline;
    /// Set once someone has asked for a kill.
    std::optional<Duration> killGrace;
    /// Set if it was the engine that asked, because the job's node was gone: "node-a was preempted."
    std::optional<std::string> nodeFailure;

    static void describe(auto& self, auto&& key) {
        key("supervisor", self.supervisorAddress);
        key("token", self.token);
        key("boot_id", self.bootId);
        key("port", self.port);
        key("memory_baseline", self.memoryBaseline);
        key("kill_grace_s", self.killGrace);
        key("node_failure", self.nodeFailure);
    }
};

/// The same for an attempt that is handed over to a cluster. It is on disk before the cluster hears of it.
struct Handover {
    /// Shared by the runs that went together, of which this is number `index`.
    std::string token;
    int index = 0;
    /// Absent until the cluster has answered, which says nothing of whether it has the job.
    std::optional<std::string> id;
    /// Where this attempt begins in the local copy of the log.
    Bytes logStart = 0;
    std::optional<Duration> killGrace;
    /// It is to be taken back if it has not started, and then held if `holds` is set.
    bool withdraws = false;
    bool holds = false;
    /// How many further attempts the cluster has begun by itself.
    int restarts = 0;
    /// It went over before its parents had succeeded, and waits for them there.
    bool chained = false;
    /// Where the cluster keeps its files, if not in the usual place.
    std::optional<std::string> logDirectory;
    Billing billing;
    /// The terminal of a shell has been opened.
    bool hasSession = false;

    static void describe(auto& self, auto&& key) {
        key("token", self.token);
        key("index", self.index);
        key("id", self.id);
        key("log_start", self.logStart);
        key("kill_grace_s", self.killGrace);
        key("withdraws", self.withdraws);
        key("holds", self.holds);
        key("restarts", self.restarts);
        key("chained", self.chained);
        key("log_dir", self.logDirectory);
        key("has_session", self.hasSession);
        Billing::describe(self.billing, key);
    }
};

/// Why Pitwall is stopping a job, where that is more than a kill.
struct StopCause {
    std::string sentence;
    CauseKind kind = CauseKind::Killed;
    /// It goes back to the queue, and is held there if `holds` is set too.
    bool requeues = false;
    bool holds = false;
    /// In place of the job's own.
    std::optional<Duration> grace;

    static void describe(auto& self, auto&& key) {
        key("sentence", self.sentence);
        key("kind", self.kind);
        key("requeues", self.requeues);
        key("holds", self.holds);
        key("grace_s", self.grace);
    }
};

struct JobDetail {
    JobProgress progress;
    std::optional<AttemptHandle> run;
    /// Held because its sweep halted, not by the user.
    bool halted = false;
    /// Set on a queued job that may be started with no further sync. In another boot it may have run.
    std::optional<std::string> clearedInBoot;
    /// It stays after the attempt has ended.
    std::optional<Handover> handover;
    /// An earlier attempt outgrew its share of a card.
    bool wholeCards = false;
    std::optional<StopCause> stopCause;
    std::optional<Destination> placement;
    /// The port here of each of the job's that is forwarded.
    std::map<std::string, int> forwards;

    /// What an attempt starts with.
    JobDetail forStart() const {
        return {.progress = {.attempt = progress.attempt, .preemptions = progress.preemptions},
                .wholeCards = wholeCards,
                .placement = placement};
    }

    static void describe(auto& self, auto&& key) {
        JobProgress::describe(self.progress, key);
        key("run", self.run);
        key("halted", self.halted);
        key("cleared_in_boot", self.clearedInBoot);
        key("handover", self.handover);
        key("whole_cards", self.wholeCards);
        key("stop_cause", self.stopCause);
        key("placement", self.placement);
        key("forwards", self.forwards);
    }
};

struct JobRecord {
    JobId id{};
    std::shared_ptr<const Batch> batch;
    /// Its place in the grid of the batch's spec.
    std::int64_t position = 0;
    double workload = 0;
    JobState state = JobState::Queued;
    /// Absent until something happens to the job, which keeps a long queue small.
    std::unique_ptr<JobDetail> storedDetail;

    /// Its batch before any choice of target.
    const std::shared_ptr<const Batch>& terms() const { return batch->unplaced ? batch->unplaced : batch; }

    const JobDetail& detail() const {
        static const JobDetail untouched;
        return storedDetail ? *storedDetail : untouched;
    }
    JobDetail& editDetail() { return *(storedDetail ? storedDetail : storedDetail = std::make_unique<JobDetail>()); }
};

/// What a job's row says without its JSON being read.
struct JobStub {
    JobId id{};
    BatchId batch{};
    std::int64_t position = 0;
    /// Without it only the job's whole record can tell.
    std::optional<JobOutline> ended;
    bool replaced = false;
};

/// Both ends are in it.
struct JobRange {
    JobId first{};
    JobId last{};

    bool isEmpty() const { return first > last; }
    void endBefore(JobId id) { last = JobId{numberOf(id) - 1}; }
};

/// When a job ended. Together they order the ends.
struct JobEnd {
    TimePoint time = TimePoint::max();
    JobId job{};
};

/// What became of a job that did not succeed.
struct Rerun {
    JobId job{};
    /// It has taken the first one's place in their sweep.
    bool replaces = false;
};

/// The work and time of a family's successful runs on one kind of hardware.
struct ThroughputRecord {
    std::string family;
    std::string hardware;
    double work = 0;
    double seconds = 0;
};

} // namespace pitwall
