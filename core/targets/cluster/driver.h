#pragma once

#include "core/model/device.h"
#include "core/model/event.h"
#include "core/model/job_spec.h"
#include "core/model/target.h"
#include "core/protocol/health_messages.h"
#include "core/system/state_paths.h"
#include "core/targets/cluster/log_cursor.h"
#include "core/targets/job_support.h"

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

/// What a cluster said to a submission that it took.
struct Receipt {
    /// One for each run. It is empty for one that was refused while others were taken, and `refusal` then says why.
    std::vector<std::string> ids;
    std::string refusal;
};

/// One of our runs, or without a token a job that has no record here.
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
    /// Whatever has no ticket.
    std::vector<Job> others;
    /// For those of the others that this state once handed over.
    std::map<JobId, std::string> tokens;
    std::vector<Device> devices;
    std::int64_t nodeCount = 0;
    TargetChoices offers;
    std::map<std::string, std::string> facts;
    std::optional<std::string> noJobsReason;
    /// Those since the last poll.
    std::vector<Event> events;
};

/// A target that has a queue of its own. Calls block, come one at a time, and throw ErrorException: `BadInput` means
/// that the cluster said no, and `Failed` that its answer is not known. Several drivers of one target work side by side
/// and share nothing. Only `poll`, `cancel`, `signal` and `withdraw` are sure to come to the same one.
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
        /// The token of this state's that is part of `name`, with or without its first word.
        std::optional<std::string> tokenIn(std::string_view name) const;
    };

    virtual ~ClusterDriver() = default;

    /// Every call connects if it must. This is for getting that done before one that is in a hurry.
    virtual void connect() {}

    /// Changes nothing on the cluster.
    virtual ClusterState poll(const std::vector<Ticket>& tickets) = 0;
    virtual void cancel(const std::vector<Ticket>& tickets, Duration grace) = 0;
    /// For the main program of a job that runs.
    virtual void signal(const Ticket&, int /*number*/) {
        throw ErrorException(badInput("this kind of cluster cannot pass a signal on to a job"));
    }
    /// Cancels those that have not started.
    virtual void withdraw(const std::vector<Ticket>& tickets) = 0;
    /// Deletes what finished runs still hold there. Their logs may go with it.
    virtual void release(const std::vector<Ticket>&) {}

    /// Asks whether the cluster would take it, and whether its directory is there.
    virtual void check(const RemoteBatch& batch) = 0;
    /// Brings the spec's directory there, if the target copies it, and returns what `submit` must know of that.
    virtual std::string stage(const JobSpec&) { return {}; }
    /// A run that the cluster already has is not queued again.
    virtual Receipt submit(const RemoteBatch& batch, const std::string& staged) = 0;
    /// Its ids, if an earlier `submit` got through.
    virtual std::optional<std::vector<std::string>> find(const RemoteBatch& batch) = 0;

    virtual LogChunk readLog(const Ticket& ticket, const LogCursor& cursor) = 0;
    /// For a cluster whose files can be reached.
    virtual void copyEventFiles(const std::string& /*there*/, const std::string& /*here*/) {}

    /// Nothing unless the cluster keeps a history of its own.
    virtual std::optional<Timeline> history(const HistoryRequest&) { return std::nullopt; }
    /// A page from the web server of a Dask scheduler.
    virtual std::string daskPage(const Ticket&, const std::string&) { return {}; }
};

/// What a kind of cluster can do, and what can be said of it without asking.
struct TargetType {
    JobSupport takes;
    std::unique_ptr<ClusterDriver> (*open)(const ClusterDriver::Context& context);
    /// The script, manifest or request.
    std::string (*describe)(const Target& target, const RemoteBatch& submission);
    /// For a spec that it `takes`: throws for what it still cannot honour, and returns warnings.
    std::vector<std::string> (*review)(const Target& target, const JobSpec& spec);
    /// Adds what the spec takes from the submitter's environment. It may be null.
    JobSpec (*complete)(JobSpec spec, const Environment& submitter) = nullptr;
    /// It can itself limit how many runs of a sweep go at once.
    bool capsSweeps = false;
    /// Its devices come with their own events and history.
    bool keepsHistory = false;
    /// Cancelling a job erases its result and its log.
    bool cancelErases = false;
};

/// As the cluster is to get it: with the target's defaults, and with what its kind takes from the submitter.
JobSpec specOn(const TargetType& type, const Target& target, JobSpec spec, const Environment& submitter);
/// Whether the cluster itself applies the sweep's cap. A retry goes to it alone, and would escape that.
bool leavesCapToCluster(const TargetType& type, const JobSpec& spec);

/// The engine's environment, with the user's tools as they were found when the target was added.
ClusterDriver::Context contextFor(const Target& target, const StatePaths& paths, const Environment& environment,
                                  std::stop_token stop);

/// A job with nothing but its names.
Job remoteJob(const Target& target, const std::string& idOnTarget, JobState state);

} // namespace pitwall
