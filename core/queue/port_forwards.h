#pragma once

#include "core/queue/job_queue.h"

namespace pitwall {

/// Keeps a tunnel open to each port of a running job that has been asked for. The user's own ssh or kubectl listens, on
/// loopback. The port here is stored, so it stays the same over a break in the network or a new engine.
class PortForwards {
public:
    PortForwards(EventLoop& loop, Journal& journal, const JobQueue& queue, Backends& backends)
        : m_journal(journal), m_queue(queue), m_backends(backends), m_nextLook(loop), m_lifetime(loop) {}

    /// The job must be running.
    void open(JobId job, int port, Receiver<Forwarded> done);
    /// For a job that an earlier engine left.
    void adopt(const JobRecord& job);
    bool isBusy() const { return !m_tunnels.empty(); }

private:
    struct Tunnel {
        int portHere = 0;
        /// Its script closes it when this is closed, which the end of this process does too.
        Fd lifeline;
        Fd errors;
        bool isAsking = false;
        /// When it was last opened.
        std::optional<Duration> triedAt;
        std::vector<Receiver<Forwarded>> waiters;
    };
    using Key = std::pair<JobId, int>;

    void look();
    void takeRoute(Key key, const Result<Route>& route);
    static Status start(Tunnel& tunnel, const Route& route);
    /// A tunnel that has never worked is not tried again.
    void fail(Key key, const Error& error);
    int freePort() const;
    bool isStored(Key key) const;

    Journal& m_journal;
    const JobQueue& m_queue;
    Backends& m_backends;
    std::map<Key, Tunnel> m_tunnels;
    Timer m_nextLook;
    /// Tells the backends' late answers that this has gone.
    WorkLane m_lifetime;
};

} // namespace pitwall
