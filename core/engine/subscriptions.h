#pragma once

#include "core/engine/server.h"
#include "core/queue/job_queue.h"

namespace pitwall {

/// The clients that are waiting for jobs to finish, or watching everything.
class Subscriptions {
public:
    Subscriptions(EventLoop& loop, Server& server, JobQueue& queue, std::function<Machine()> machine);

    void addWaiter(ClientId client, const std::vector<JobId>& jobs);
    void addWatcher(ClientId client);
    void remove(ClientId client);

    void jobsChanged(const std::set<JobId>& jobs);
    void publishMachine(bool tick = false);
    void publishEvent(const Event& event);

private:
    struct Waiter {
        std::set<JobId> pending;
        std::set<JobId> unsuccessful;
    };

    void classify(Waiter& waiter, JobId job) const;
    void answerFinishedWaiters();
    void publishJobs();
    void sendToWatchers(const std::string& frame);

    Server& m_server;
    JobQueue& m_queue;
    std::function<Machine()> m_machine;
    std::map<ClientId, Waiter> m_waiters;
    std::set<ClientId> m_watchers;
    std::set<JobId> m_unpublished;
    Timer m_publication;
    /// What it last took to describe the machine, which grows with the number of devices.
    Duration m_machineCost{};
};

} // namespace pitwall
