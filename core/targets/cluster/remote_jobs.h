#pragma once

#include "core/targets/backend.h"
#include "core/targets/cluster/log_copy.h"
#include "core/targets/cluster/poll.h"
#include "core/targets/cluster/submit_limit.h"

namespace pitwall {

/// Jobs of one batch that go to the cluster together.
struct Offer {
    std::vector<JobId> jobs;
    /// Empty until they have been sealed.
    std::string token;
    /// Theirs when the offer was made. One that is edited before it is sealed leaves the offer.
    std::shared_ptr<const Batch> batch;
};

/// Our jobs on one cluster, from the moment that the scheduler lets them go until they have ended here. It says what
/// each lane has to do, and takes in what came of that.
class RemoteJobs {
public:
    RemoteJobs(const BackendContext& engine, const ClusterDriver::Context& context, const TargetType& type)
        : m_context(context), m_type(type), m_store(engine.store), m_journal(engine.journal), m_sink(engine.sink) {}

    /// A job to hand over, or one that an earlier engine did.
    void add(JobId job) { m_jobs[job]; }
    void stop(JobId job, Duration grace);
    void withdraw(JobId job, bool holds);

    const Site& site() const { return m_site; }
    void setSite(Site site) { m_site = std::move(site); }

    /// What was never answered, and then as much as the site has room for, in the order of submission.
    std::vector<Offer> offers();
    /// Leaves out the jobs that are no longer due. Returns whether any is left that is still wanted.
    bool narrow(Offer& offer) const;
    /// Gives it a token, which must be on disk before the cluster hears of it.
    void seal(Offer& offer);
    std::shared_ptr<const Batch> storedBatchOf(const Offer& offer) const;
    /// It throws if the store does, or if a job that it is to wait for is not on the cluster.
    RemoteBatch submissionOf(const Offer& offer) const;
    void takeAnswer(const Offer& offer, const Result<Receipt>& answer);

    Poll plan(const std::string& tokenInFlight);
    void take(const Poll& poll, const PollResult& result);

    /// Nothing until the cluster has given the job an id.
    std::optional<LogCopy> logOf(JobId job) const;
    /// Null until the cluster has called the job finished.
    const Job* outcomeOf(JobId job) const;
    std::optional<Ticket> ticketOf(JobId job) const;
    /// Replaces the outcome by one that has the job's usage. `incidents` are what happened to its cards.
    void settle(JobId job, Job outcome, std::vector<Event> incidents);
    bool isSettled(JobId job) const { return m_jobs.at(job).incidents.has_value(); }
    TimePoint seenRunningAt(JobId job) const { return m_jobs.at(job).seenRunningAt; }
    std::vector<Event> incidentsOf(JobId job) const { return m_jobs.at(job).incidents.value_or(std::vector<Event>()); }
    /// Whether its end or its kill waits for its log.
    bool needsLog(JobId job) const;
    /// Lets a kill go ahead that waited for the log. Returns whether there was one.
    bool stopAwaitingLog(JobId job);
    void conclude(JobId job, const Job& outcome);

    /// Adds what only the cluster knows. Without a `problem` it was heard in the last poll.
    void describe(Job& job, const std::optional<std::string>& problem) const;
    std::vector<JobId> jobs() const;
    std::int64_t countWaiting() const;
    /// Whether any has yet to go over, and whether the cluster has called them all finished.
    bool hasUnsent() const;
    bool areAllFinished() const;
    std::set<std::string> tokens() const;
    const std::optional<Handover>& handoverOf(JobId job) const { return m_journal.live(job)->detail().handover; }

private:
    /// What is not worth keeping over a restart.
    struct Watch {
        std::optional<std::string> waitingReason;
        std::optional<std::string> warning;
        std::optional<Duration> timeToStart;
        std::optional<Duration> timeToFinish;
        bool unknown = false;
        TimePoint seenRunningAt;
        std::optional<Duration> cancelledAt;
        /// Until when a kill that would erase the log waits for a copy of it.
        std::optional<Duration> awaitsLogUntil;
        bool outlivedKill = false;
        bool askedBack = false;
        bool wasAnnounced = false;
        std::optional<double> fairShare;
        std::optional<Duration> timeLimit;
        std::shared_ptr<const Job> outcome;
        std::optional<std::vector<Event>> incidents;
    };

    static Ticket ticketOf(const Handover& handover);
    const JobSpec& specOf(JobId job) const { return m_journal.live(job)->batch->spec; }
    const std::string& targetName() const { return m_context.target.name; }

    int capOf(const Batch& batch) const { return batch.capsHere ? 0 : capThere(m_type, batch.spec); }
    std::vector<Offer> unansweredOffers() const;
    int countHeld(const std::string& limitKey) const;
    bool isAbandoned(const Offer& offer) const;
    std::vector<int> indicesFor(const Offer& offer) const;
    RemoteBatch batchOf(const Offer& offer) const;
    void unseal(JobId job);

    void announceHandover(JobId job);
    void takeRestarts(JobId job, const Job& seen);
    std::optional<Duration> graceOfDueCancel(JobId job, Watch& watch);
    void takeBilling(JobId job, const Job& seen);
    void follow(JobId job, const Job& seen);
    void finish(JobId job, const Job& seen);
    void giveBack(JobId job, bool holds);
    void end(JobId job, AttemptEnd end);

    const ClusterDriver::Context& m_context;
    const TargetType& m_type;
    Store& m_store;
    Journal& m_journal;
    AttemptSink& m_sink;
    std::map<JobId, Watch> m_jobs;
    Site m_site;
    std::map<std::string, SubmitLimit> m_limits;
    std::string m_lastRefusal;
    /// Those that have ended on disk. It is shared with the journal's callbacks, which may outlive this object.
    std::shared_ptr<std::vector<Ticket>> m_releasable = std::make_shared<std::vector<Ticket>>();
};

} // namespace pitwall
