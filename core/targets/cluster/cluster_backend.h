#pragma once

#include "core/targets/cluster/cluster_link.h"
#include "core/targets/cluster/remote_jobs.h"
#include "core/targets/cluster/snapshot.h"

namespace pitwall {

class HealthMonitor;

/// All of the engine's dealings with one cluster. It goes there in rounds, one at a time: soon after anything has been
/// asked for, and ever less often down to the target's own pace.
class ClusterBackend {
public:
    using Receiver = std::function<void(const Status&)>;

    ClusterBackend(EventLoop& loop, const Target& target, const StatePaths& paths, Store& store, Journal& journal,
                   HealthMonitor& health);
    /// Those who wait for an answer get a failure.
    ~ClusterBackend();

    const Target& target() const { return m_link.context().target; }
    const TargetSnapshot& snapshot() const { return m_snapshot; }
    ClusterLink& link() { return m_link; }
    RemoteJobs& remoteJobs() { return m_remoteJobs; }
    /// Why what it last said may no longer hold.
    std::optional<std::string> problem() const;

    /// Has the next round begin soon.
    void hurry();
    /// `done` is called once, and with a failure after a while if the cluster is slow.
    void ask(std::function<void(ClusterDriver&)> work, Duration patience, Receiver done);
    /// For one of ours or one that was started elsewhere. Without `done` it is passed over if that was done just now.
    void copyLogOf(JobId job, Receiver done);

    /// The first round has ended.
    Task onHeard;

private:
    void quickenPace();
    void beginRound();
    void sendRound();
    void takeRound(const Poll& round, PollResult result);

    EventLoop& m_loop;
    Journal& m_journal;
    HealthMonitor& m_health;
    ClusterLink m_link;
    RemoteJobs m_remoteJobs;
    TargetSnapshot m_snapshot;
    Timer m_timer;
    Duration m_pause;
    /// When the present round began.
    std::optional<Duration> m_busySince;
    bool m_hurried = false;
    Duration m_nextIdleCopy{};
    std::map<std::uint64_t, std::pair<std::unique_ptr<Timer>, Receiver>> m_asked;
    std::uint64_t m_lastAsked = 0;
    std::shared_ptr<bool> m_alive = std::make_shared<bool>();
};

} // namespace pitwall
