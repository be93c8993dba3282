#pragma once

#include "core/targets/backend.h"
#include "core/targets/cluster/poll.h"

namespace pitwall {

/// Our jobs on one cluster, from the moment that the scheduler lets them go until the cluster says how they ended. It
/// plans each poll and takes in its result.
class RemoteJobs {
public:
    RemoteJobs(const BackendContext& engine, const ClusterDriver::Context& context, const TargetType& type)
        : m_context(context), m_type(type), m_store(engine.store), m_journal(engine.journal), m_sink(engine.sink) {}

    /// A job to hand over, or one that an earlier engine did.
    void add(JobId job) { m_jobs[job]; }
    void stop(JobId job, Duration grace);
    void withdraw(JobId job, bool holds);

    /// Gives the new jobs their tokens, which must be on disk before the next poll. Returns whether there were any.
    bool seal();
    bool hasNewJobs() const {
        return std::ranges::any_of(m_jobs, [this](const auto& entry) { return !handoverOf(entry.first); });
    }
    Poll plan();
    /// Returns whether it is worth looking again soon.
    bool take(const Poll& poll, const PollResult& result);

    /// Adds what only the cluster knows. Without a `problem` it was heard in the last poll.
    void describe(Job& job, const std::optional<std::string>& problem) const;
    std::vector<JobId> jobs() const;
    std::int64_t countWaiting() const;
    /// Nothing until the cluster has given the job an id.
    std::optional<LogCopy> logOf(JobId job) const;

private:
    /// What is not worth keeping over a restart.
    struct Watch {
        std::optional<std::string> waitingReason;
        std::optional<std::string> warning;
        std::optional<Duration> timeToStart;
        std::optional<Duration> timeToFinish;
        bool unknown = false;
        std::optional<Duration> cancelledAt;
        bool outlivedKill = false;
        int logFailures = 0;
        bool askedBack = false;
    };

    const std::optional<Handover>& handoverOf(JobId job) const { return m_journal.live(job)->detail().handover; }
    RemoteBatch submissionOf(const std::vector<JobId>& jobs) const;
    bool takeAnswer(const Poll::Offer& offer, const Result<std::optional<std::vector<std::string>>>& answer);
    void follow(JobId job, const Job& seen);
    void conclude(JobId job, const Job& seen);
    void giveBack(JobId job, bool holds);
    void end(JobId job, AttemptEnd end);

    const ClusterDriver::Context& m_context;
    const TargetType& m_type;
    Store& m_store;
    Journal& m_journal;
    AttemptSink& m_sink;
    std::map<JobId, Watch> m_jobs;
};

} // namespace pitwall
