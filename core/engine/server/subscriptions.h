#pragma once

#include "core/engine/server/server.h"
#include "core/queue/job_view.h"

namespace pitwall {

using MachineSource = std::function<Machine()>;

/// The clients that are waiting for jobs to finish, or watching everything.
class Subscriptions {
public:
    /// `ownMachine` leaves out the devices that targets hand out.
    Subscriptions(EventLoop& loop, Server& server, const JobQueue& queue, JobViews& views, const Backends& backends,
                  MachineSource ownMachine);

    void addWaiter(const std::vector<JobId>& jobs, Reply<WaitOutcome> reply);
    void addWatcher(ClientId client, bool takesChanges);
    void remove(ClientId client);
    /// Whether a client watches everything, or waits for a job that was started elsewhere.
    bool needsWholeTargets() const;

    void jobsChanged(const std::set<JobId>& jobs);
    void publishMachine(bool tick = false);
    void publishEvent(const Event& event);

private:
    struct Waiter {
        Reply<WaitOutcome> reply;
        std::set<JobId> pending;
        std::set<JobId> unsuccessful;
    };

    /// What a watcher that takes changes has been told.
    struct Told {
        std::vector<Device> devices;
        std::optional<std::vector<std::uint64_t>> revisions;
    };

    void publishChanges();
    void classify(Waiter& waiter, JobId job) const;
    void answerFinishedWaiters();
    void publishJobsSoon();
    void publishJobs(bool withMachine);
    template <class Notice>
    void send(const std::set<ClientId>& clients, const Notice& notice);

    Server& m_server;
    const JobQueue& m_queue;
    JobViews& m_views;
    const Backends& m_backends;
    MachineSource m_machine;
    std::multimap<ClientId, Waiter> m_waiters;
    std::set<ClientId> m_watchers;
    std::map<ClientId, Told> m_told;
    Timer m_moreChanges;
    std::set<JobId> m_unpublished;
    Timer m_publication;
    bool m_awaitsEstimates = false;
    /// What it last took to describe the machine, which grows with the number of devices.
    Duration m_machineCost{};
};

} // namespace pitwall
