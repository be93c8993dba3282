#pragma once

#include "core/model/target.h"
#include "core/monitor/store_lane.h"
#include "core/protocol/health_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/protocol/steering_messages.h"
#include "core/store/journal.h"
#include "core/store/reading_store.h"
#include "core/system/state_paths.h"
#include "core/targets/amendment.h"
#include "core/targets/attempt_sink.h"
#include "core/targets/job_support.h"
#include "core/targets/route.h"

namespace pitwall {

class HealthMonitor;
class UsageLedger;

struct Capabilities {
    /// The target has a queue of its own. Jobs are handed over to it, and hold none of the scheduler's devices.
    bool ownQueue = false;
    JobSupport takes;
    /// That queue can keep a job waiting for others.
    bool chains = false;
    /// It can keep a job waiting for its time to begin.
    bool delays = false;
    /// A job that is withdrawn from it has provably never started.
    bool withdrawsSurely = false;
    /// Others wait in it too, so a job gains by waiting there and not here.
    bool sharesQueue = false;
    /// What `amend` can change.
    JobFieldKeys amends{"time"};
};

/// A spec that has yet to be queued.
struct Candidate {
    JobSpec spec;
    std::shared_ptr<const Submitter> submitter;
    /// Ask the target itself too, which may take seconds.
    bool consults = false;
    /// Give the native text for this many runs.
    int nativeRuns = 0;
    /// Ask it whom the job would pre-empt, if it runs any that could give way.
    bool asksForVictims = false;
};

struct Checked {
    /// As it is to be stored.
    JobSpec spec;
    std::vector<std::string> warnings;
    /// The script, manifest or request that the target would get, with secrets masked.
    std::optional<std::string> native;
    /// The target was to be consulted, but did not answer.
    bool unanswered = false;
    bool ownQueue = false;
};

/// What a target last said of itself.
struct TargetSnapshot {
    TargetStatus status;
    /// Those that the target hands out itself. The scheduler's come through a DeviceProvider.
    std::vector<Device> devices;
    /// Those that were started elsewhere.
    std::map<JobId, Job> jobs;
    /// The target itself records its devices' history, and judges their health.
    bool keepsHistory = false;
    /// It differs after any change to `devices`, also from that of any other snapshot.
    std::uint64_t revision = 0;

    void touch();
    bool isLive() const { return status.polledAt && !status.problem; }
};

/// What every backend is built with.
struct BackendContext {
    EventLoop& loop;
    const StatePaths& paths;
    Store& store;
    Journal& journal;
    HealthMonitor& health;
    AttemptSink& sink;
    StoreLane<ReadingStore>& readings;
    UsageLedger& usage;
};

/// Runs jobs on one target, this machine included. It lives on the engine's thread and never blocks it. A receiver is
/// called once, perhaps before the call returns. Methods with a body here are for what only some targets have.
class Backend {
public:
    virtual ~Backend() = default;

    virtual const Capabilities& capabilities() const = 0;
    virtual void check(Candidate candidate, Receiver<Checked> done) = 0;
    /// How many runs of a sweep the scheduler may let go at once. Zero means any number.
    virtual int capFor(const JobSpec& spec) const { return spec.maxParallel; }
    /// For a new job that is about to be stored and then started, so that one sync may serve for both.
    virtual void presync(JobRecord&) const {}

    /// For every job that joins the queue. Returns the attempt, if an earlier engine began one.
    virtual std::optional<AdoptedRun> adopt(JobId job) = 0;
    /// From here or from `adopt` on, the attempt is the backend's until it calls AttemptSink::ended. A backend with a
    /// queue of its own may also be given a job that its predecessor for the target had already handed over.
    virtual void start(JobId job, const DeviceIds& devices) = 0;
    virtual void stop(JobId job, Duration grace) = 0;
    /// For the main program of a running job, which goes on.
    virtual void signal(JobId, int /*number*/, Receiver<Done> done) {
        done(failure("Only a job on this machine or on an SSH host can be sent a signal"));
    }
    /// Takes the job back from the target's own queue, unless it has started there.
    virtual void withdraw(JobId, bool /*holds*/) {}

    /// Changes jobs that it has, in their places. `BadInput` means that the target said no.
    virtual void amend(const std::vector<JobId>&, Amendment, Receiver<Done> done) {
        done(badInput("this target cannot change a job that it has"));
    }
    /// These two are for a job that runs, here or started elsewhere.
    virtual void openTerminal(const TerminalRequest&, Receiver<TerminalAccess> done) {
        done(badInput("this target offers no terminal"));
    }
    virtual void route(JobId, int /*port*/, int /*portHere*/, Receiver<Route> done) {
        done(Route{.host = "127.0.0.1"});
    }

    virtual const TargetSnapshot& snapshot() const = 0;
    /// Runs `task` once the target has been heard from, or has had a few seconds.
    virtual void afterFirstAnswer(Task task) { task(); }
    /// Somebody wants to see all of the target, other people's jobs too. Runs `task` once the snapshot has that.
    virtual void look(Task task) { afterFirstAnswer(std::move(task)); }
    /// Somebody has the job before their eyes, or with none, all the devices.
    virtual void show(std::optional<JobId>) {}
    /// Runs `task` once the readings that `look` and `show` call for have come, or have had a few seconds.
    virtual void afterReadings(Task task) { task(); }
    /// Asks the target again soon, because the user has changed something there.
    virtual void refresh(const NodeChangeRequest&) {}

    /// Adds what only the target knows of one of our jobs.
    virtual void annotate(Job&) const {}
    /// The jobs that it has taken on for the target's own queue, and how many of them have yet to start there.
    virtual std::vector<JobId> handedOver() const { return {}; }
    virtual std::int64_t countWaiting() const { return 0; }
    /// Brings the job's log here up to date. Without `done` it may be passed over, if that was done just now.
    virtual void syncLog(JobId, Receiver<Done> done) { done ? done(Done{}) : void(); }
    /// For jobs of the snapshot.
    virtual void cancelForeign(const std::vector<JobId>&, Duration /*grace*/, Receiver<Done> done) { done(Done{}); }
    virtual void startSampler(JobId, Receiver<Done> done) {
        done(badInput("only a job on Slurm can be given a sampler"));
    }
    /// Brings into the ledger what the target's own accounting has from `from` until `fresh` or later.
    virtual void importAccounting(TimePoint /*from*/, TimePoint /*fresh*/, Receiver<Done> done) { done(Done{}); }
    /// Has the history written that is still in memory.
    virtual void saveHistory() {}
    /// The range is a whole number of the request's steps.
    virtual void readHistory(const HistoryRequest&, Receiver<std::optional<Timeline>> done) {
        done(std::optional<Timeline>());
    }
    /// A page from a web server of the job's, where only the target can reach that.
    virtual void fetchPage(JobId, const std::string& /*path*/, Receiver<std::string> done) {
        done(failure("This target does not fetch pages from its jobs"));
    }
};

} // namespace pitwall
