#pragma once

#include "core/targets/cluster/cluster_backend.h"

namespace pitwall {

/// A desk for each target that is a cluster, and what they add up to.
class Backends {
public:
    Backends(EventLoop& loop, StatePaths paths, Store& store, Journal& journal, HealthMonitor& health);

    void setTargets(const std::vector<Target>& targets);
    /// Null unless there is a cluster of that name.
    ClusterBackend* desk(const std::string& target) const;
    /// Of one of ours that is unfinished, or of one that was started elsewhere.
    ClusterBackend* deskOf(JobId job) const;

    /// Hands the job over, or takes up one that an earlier engine did.
    void start(JobId job);
    void stop(JobId job, Duration grace);
    void withdraw(JobId job, bool holds);
    void hurry();

    /// Runs `task` once each new target has been heard from, or has had a few seconds.
    void afterFirstRounds(Task task);
    bool isStarting() const { return m_firstPatience.isPending(); }

    std::vector<TargetStatus> statuses() const;
    void appendDevices(std::vector<Device>& devices) const;
    /// The state and holder of each device that has no history of its own.
    std::vector<Span> presentSpans() const;
    /// Adds the clusters' own history, as far as it comes in a second.
    void completeHistory(const HistoryRequest& request, Timeline timeline, std::function<void(Timeline)> done);

    const Job* foreignJob(JobId job) const;
    std::vector<Job> foreignJobs() const;
    bool hasJobs() const {
        return std::ranges::any_of(m_desks,
                                   [](const auto& entry) { return !entry.second->remoteJobs().jobs().empty(); });
    }
    /// Jobs that the scheduler has let go, but that have not started.
    std::int64_t countWaiting() const;

    std::function<void(const JobEnded&)> onEnded;

private:
    void releaseWaiters();

    EventLoop& m_loop;
    StatePaths m_paths;
    Store& m_store;
    Journal& m_journal;
    HealthMonitor& m_health;
    std::map<std::string, std::unique_ptr<ClusterBackend>> m_desks;
    Timer m_firstPatience;
    std::vector<Task> m_waiters;
};

} // namespace pitwall
