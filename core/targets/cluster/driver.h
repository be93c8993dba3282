#pragma once

#include "core/model/device.h"
#include "core/model/event.h"
#include "core/model/job_spec.h"
#include "core/model/target.h"
#include "core/protocol/health_messages.h"
#include "core/system/state_paths.h"

#include <memory>
#include <stop_token>

namespace pitwall {

/// The most runs that go to a cluster together. Slurm's usual limit on an array is one more.
inline constexpr int mostRunsAtOnce = 1000;

struct ClusterRun {
    JobId id{};
    int attempt = 1;
    /// In the grid of the spec.
    std::int64_t position = 0;
};

/// Runs of one spec that are handed over together.
struct RemoteBatch {
    /// Begins with the target's `origin`. It is the submission's name on the cluster.
    std::string token;
    /// From `specOn`.
    JobSpec spec;
    std::vector<ClusterRun> runs;
    /// How many may run at once, or zero.
    int cap = 0;
};

/// One of our runs.
struct Ticket {
    std::string token;
    int index = 0;
    /// The cluster's own.
    std::string id;
};

/// A cluster at one moment. Its jobs have their `foreignJobId`, which is also how its devices name them.
struct ClusterState {
    /// One for each ticket. A job that the cluster has forgotten is `Lost`; one that it did not mention is `Unknown`.
    std::vector<Job> ours;
    /// Those that were started elsewhere.
    std::vector<Job> others;
    std::vector<Device> devices;
    std::int64_t nodeCount = 0;
    TargetChoices offers;
    std::map<std::string, std::string> facts;
    std::optional<std::string> noJobsReason;
    /// Those since the last survey.
    std::vector<Event> events;
};

/// How much of a log has been read.
struct LogPosition {
    Bytes offset = 0;
    /// The last of those bytes, by which a log that has been rotated can be picked up.
    std::string tail;
};

/// A target that has a queue of its own. Calls block, come from one thread, and throw ErrorException: `BadInput` means
/// that the cluster said no, and `Failed` that its answer is not known.
class ClusterDriver {
public:
    struct Context {
        Target target;
        StatePaths paths;
        /// In which the user's tools run.
        Environment environment;
        std::stop_token stop;

        /// What the tokens of this state's submissions to this target begin with.
        std::string origin() const;
    };

    virtual ~ClusterDriver() = default;

    virtual ClusterState survey(const std::vector<Ticket>& tickets) = 0;
    /// Asks whether the cluster would take it, and whether its directory is there.
    virtual void check(const RemoteBatch& submission) = 0;
    /// Returns an id for each run. A submission that the cluster already has is not queued again.
    virtual std::vector<std::string> submit(const RemoteBatch& submission) = 0;
    /// Its ids, if an earlier `submit` got through.
    virtual std::optional<std::vector<std::string>> find(const RemoteBatch& submission) = 0;
    virtual void cancel(const std::vector<Ticket>& tickets, Duration grace) = 0;
    /// Cancels those that have not started.
    virtual void withdraw(const std::vector<Ticket>& tickets) = 0;
    /// What follows `position`. A job that was started elsewhere has a ticket with no token.
    virtual std::string readLog(const Ticket& ticket, const LogPosition& position) = 0;

    /// Whether cancelling a job that has finished would erase its result and its log.
    virtual bool cancelErases() const { return false; }
    /// Nothing unless the cluster keeps a history of its own.
    virtual std::optional<Timeline> history(const HistoryRequest&) { return std::nullopt; }
    /// A page from the web server of a Dask scheduler.
    virtual std::string daskPage(const Ticket&, const std::string&) { return {}; }
};

/// What a kind of cluster can do, and what can be said of it without asking.
struct TargetType {
    std::unique_ptr<ClusterDriver> (*open)(const ClusterDriver::Context& context);
    /// The script, manifest or request.
    std::string (*describe)(const Target& target, const RemoteBatch& submission);
    /// Throws for what it cannot honour, and returns warnings.
    std::vector<std::string> (*review)(const Target& target, const JobSpec& spec);
    /// Adds what the spec takes from the submitter's environment. It may be null.
    JobSpec (*complete)(JobSpec spec, const Environment& submitter) = nullptr;
    /// It can itself limit how many runs of a sweep go at once.
    bool capsSweeps = false;
    /// Its devices come with their own events and history.
    bool keepsHistory = false;
};

/// As the cluster is to get it: with the target's defaults, and with what its kind takes from the submitter.
JobSpec specOn(const TargetType& type, const Target& target, JobSpec spec, const Environment& submitter);
/// Whether the cluster itself applies the sweep's cap. A retry goes to it alone, and would escape that.
bool leavesCapToCluster(const TargetType& type, const JobSpec& spec);

/// The engine's environment, with the user's tools as they were found when the target was added.
ClusterDriver::Context contextFor(const Target& target, const StatePaths& paths, const Environment& environment,
                                  std::stop_token stop);

/// For a cluster that gives only whole logs.
std::string newPartOf(const std::string& log, const LogPosition& position);

/// A job with nothing but its names.
Job remoteJob(const Target& target, const std::string& idOnTarget, JobState state);

} // namespace pitwall
