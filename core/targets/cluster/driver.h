#pragma once

#include "core/model/device.h"
#include "core/model/event.h"
#include "core/model/job_spec.h"
#include "core/model/target.h"
#include "core/model/usage.h"
#include "core/protocol/health_messages.h"
#include "core/system/state_paths.h"
#include "core/targets/amendment.h"
#include "core/targets/cluster/log_cursor.h"
#include "core/targets/cluster/prometheus_query.h"
#include "core/targets/cluster/reading_bookmark.h"
#include "core/targets/cluster/site.h"
#include "core/targets/job_support.h"
#include "core/targets/route.h"

#include <memory>
#include <mutex>
#include <stop_token>

namespace pitwall {

/// Past this a job is not requeued again, so that one which never gets anywhere comes to an end.
inline constexpr int mostRequeues = 1000;

/// The field of an error that only a new sign-in can put right.
inline constexpr const char* signInField = "sign_in";

/// One of our runs, or without a token a job that has no record here.
struct Ticket {
    std::string token;
    int index = 0;
    /// The cluster's own.
    std::string id;
    std::optional<std::string> logDirectory;
    /// It waits there for parents that are not known to have succeeded.
    bool chained = false;
};

struct ClusterRun {
    JobId id{};
    int attempt = 1;
    /// In the grid of the spec.
    std::int64_t position = 0;
    /// Its number in the submission. These ascend.
    int index = 0;
};

/// Runs of one spec that are handed over together. They are all at the same attempt.
struct RemoteBatch {
    /// Begins with the target's `origin`. It is the submission's name on the cluster.
    std::string token;
    /// From `specOn`.
    JobSpec spec;
    std::vector<ClusterRun> runs;
    /// How many may run at once, or zero.
    int cap = 0;
    /// How often the cluster itself is to run each again after a failure.
    int retries = 0;
    /// The same for all the submissions of one sweep.
    std::string sweep;
    /// Jobs there that must succeed first.
    std::vector<Ticket> parents;
    /// The sweep's runs that are there already, if with these they are more than its cap.
    std::vector<Ticket> earlierRuns;
    /// It was moved to the front before it was handed over.
    bool toFront = false;
    /// For a check: say whom it would pre-empt there.
    bool asksForVictims = false;
};

/// What a cluster said to a submission that it took.
struct Receipt {
    /// One for each run. It is empty for one that was refused while others were taken, and `refusal` then says why.
    std::vector<std::string> ids;
    std::string refusal;
    /// Those were refused only because the user has as many jobs there as the site allows.
    bool isFull = false;
};

/// A cluster at one moment. Its jobs have their `foreignJobId`, which is also how its devices name them.
struct ClusterState {
    /// One for each ticket. A job that the cluster has forgotten is `Lost`; one that it did not mention is `Unknown`;
    /// one that it has dropped without ever running it is `Skipped`. Its attempts are counted from the hand-over.
    std::vector<Job> ours;
    /// Whatever has no ticket.
    std::vector<Job> others;
    /// For those of the others that this state once handed over.
    std::map<JobId, std::string> tokens;
    std::vector<Device> devices;
    /// The ids of those whose readings may be of another job than the one that is drawn on them.
    std::set<std::string> unplaced;
    std::int64_t nodeCount = 0;
    TargetChoices offers;
    std::map<std::string, std::string> facts;
    Site site;
    /// Those since the last poll.
    std::vector<Event> events;
};

/// A running job that the user wants to get into.
struct Entrance {
    Ticket ticket;
    /// Where it runs, as far as that is known.
    std::string directory;
    std::optional<std::string> node;
    bool hasTerminal = false;
};

/// A job whose sampler is to be read.
struct SampledJob {
    JobId job{};
    Ticket ticket;
    std::vector<std::string> devices;
    SamplerOffsets offsets;
    bool hasSampler = true;
    bool isOver = false;
    /// The cluster keeps accounts, which may tell what the job used of its nodes.
    bool isAccounted = false;
};

/// What is new of it.
struct JobSamples {
    std::vector<CardSample> samples;
    SamplerOffsets offsets;
    bool hasMore = false;
    /// Whether the sampler has said anything new, and if the last was no reading, what.
    bool isHeard = false;
    std::optional<std::string> complaint;
    /// From the cluster's accounting, once the job is over.
    std::optional<double> meanCpus;
    std::optional<Bytes> peakMemoryBytes;
};

/// Variables that lead to the user's agents and tickets, which a new login replaces. It is shared between threads.
class Credentials {
public:
    void takeFrom(const Environment& environment);
    Environment variables() const;

private:
    mutable std::mutex m_mutex;
    Environment m_variables;
};

/// A target that has a queue of its own. Calls block, come one at a time, and throw ErrorException: `BadInput` means
/// that the cluster said no, and `Failed` that its answer is not known. Several drivers of one target work side by side
/// and share nothing. Only `poll`, `placeBy`, `cancel`, `signal` and `withdraw` are sure to come to the same one.
class ClusterDriver {
public:
    struct Context {
        Target target;
        StatePaths paths;
        /// In which the user's tools run.
        Environment environment;
        std::stop_token stop;
        /// Those of the last submitter, which may be fresher than the engine's.
        std::shared_ptr<Credentials> credentials = std::make_shared<Credentials>();

        Environment freshEnvironment() const { return overlaid(environment, credentials->variables()); }
        /// What the tokens of this state's submissions to this target begin with.
        std::string origin() const;
        /// The token of this state's that is part of `name`, with or without its first word.
        std::optional<std::string> tokenIn(std::string_view name) const;
    };

    virtual ~ClusterDriver() = default;

    /// Every call connects if it must. This is for getting that done before one that is in a hurry.
    virtual void connect() {}

    /// Changes nothing on the cluster. Unless it is `wide`, it may spare the cluster the nodes and other people's jobs.
    virtual ClusterState poll(const std::vector<Ticket>& tickets, bool wide) = 0;
    virtual void cancel(const std::vector<Ticket>& tickets, Duration grace) = 0;
    /// For the main program of a job that runs.
    virtual void signal(const Ticket&, int /*number*/) {
        throw ErrorException(badInput("this kind of cluster cannot pass a signal on to a job"));
    }
    /// Cancels those that have not started.
    virtual void withdraw(const std::vector<Ticket>& tickets) = 0;
    /// For the fields that its type `amends`.
    virtual void amend(const std::vector<Ticket>&, const Amendment&) {
        throw ErrorException(badInput("this kind of cluster cannot change a job that it has"));
    }
    /// The words that run `command`, or else a shell, on a terminal inside a running job.
    virtual std::vector<std::string> terminalCommand(const Entrance&, const std::vector<std::string>& /*command*/) {
        throw ErrorException(badInput("this kind of cluster offers no terminal"));
    }
    virtual Route route(const Entrance&, int /*port*/, int /*portHere*/) {
        throw ErrorException(badInput("this kind of cluster forwards no port"));
    }
    /// Deletes what finished runs still hold there. Their logs may go with it.
    virtual void release(const std::vector<Ticket>&) {}

    /// Asks whether the cluster would take it, and whether its directory is there. Returns warnings.
    virtual std::vector<std::string> check(const RemoteBatch& batch) = 0;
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
    /// One for each job. A sampler that runs only on request is stopped once its job is left out.
    virtual std::vector<JobSamples> readSamples(const std::vector<SampledJob>& jobs) {
        return std::vector<JobSamples>(jobs.size());
    }
    /// Gives a running job that was started elsewhere a sampler.
    virtual void startSampler(const Ticket&) {
        throw ErrorException(badInput("only a job on Slurm can be given a sampler"));
    }
    /// See `PrometheusQuery::Fetch`.
    virtual std::string askPrometheus(const std::string& /*path*/) { return {}; }
    /// For the next polls of a cluster that does not itself say which cards a job has.
    virtual void placeBy(const CardHolders&) {}
    /// The attempts that held GPUs in that time.
    virtual std::vector<UsageEntry> readAccounting(TimePoint /*from*/, TimePoint /*to*/) { return {}; }
    /// A page from the web server of a Dask scheduler.
    virtual std::string daskPage(const Ticket&, const DaskRole&, const std::string& /*path*/) { return {}; }
};

/// What a cluster sees to by itself for a job, and so what goes on while this machine is off.
struct Autonomy {
    bool caps = false;
    bool retries = false;
};

/// When a sampler runs in the user's jobs. Where none does, a poll brings what readings there are.
enum class Sampling { Never, Always, WhileShown };

/// What a kind of cluster can do, and what can be said of it without asking.
struct TargetType {
    JobSupport takes;
    std::unique_ptr<ClusterDriver> (*open)(const ClusterDriver::Context& context);
    /// The script, manifest or request.
    std::string (*describe)(const ClusterDriver::Context& context, const RemoteBatch& submission);
    /// For a spec that it `takes`: throws for what it still cannot honour, and returns warnings.
    std::vector<std::string> (*review)(const Target& target, const JobSpec& spec);
    /// Lays the spec over the target's defaults, and adds what it takes from the submitter and the site. It may be
    /// null.
    JobSpec (*complete)(JobSpec spec, const Target& target, const Environment& submitter, const Site& site) = nullptr;
    Autonomy (*autonomy)(const JobSpec& spec) = nullptr;
    /// It can keep a job waiting until others there have succeeded.
    bool chains = false;
    /// A cap there holds for one submission, and not across those of a sweep.
    bool capsEachSubmission = false;
    /// Its devices come with their own events and history.
    bool keepsHistory = false;
    /// Cancelling a job erases its result and its log.
    bool cancelErases = false;
    Sampling sampling = Sampling::Never;
    /// These four are as in `Capabilities`.
    bool delays = false;
    bool withdrawsSurely = false;
    bool sharesQueue = false;
    JobFieldKeys amends;
    /// It runs a shell's command on a terminal of its own, which can be attached again.
    bool holdsTerminals = false;
};

/// As the cluster is to get it: with the target's defaults, and with what its kind takes from the submitter.
JobSpec specOn(const TargetType& type, const Target& target, JobSpec spec, const Environment& submitter,
               const Site& site);
Autonomy autonomyFor(const TargetType& type, const JobSpec& spec);
/// The sweep's cap if the cluster itself applies it, or zero.
int capThere(const TargetType& type, const JobSpec& spec);

/// The engine's environment, with the user's tools as they were found when the target was added.
ClusterDriver::Context contextFor(const Target& target, const StatePaths& paths, const Environment& environment,
                                  std::stop_token stop);

/// Asks the target's Prometheus from this machine.
std::string askPrometheusDirectly(const ClusterDriver::Context& context, const std::string& path);
/// The body, unless the status shows that it is not Prometheus's own.
std::string prometheusBody(int status, std::string body);

/// A job with nothing but its names.
Job remoteJob(const Target& target, const std::string& idOnTarget, JobState state);

} // namespace pitwall
