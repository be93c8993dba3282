#pragma once

#include "core/targets/cluster/cluster_link.h"
#include "core/targets/cluster/handovers.h"
#include "core/targets/cluster/picture.h"

namespace pitwall {

class HealthKeeper;

/// All of the engine's dealings with one cluster. It goes there in rounds, one at a time: soon after anything has been
/// asked for, and ever less often down to the target's own pace.
class ClusterDesk {
public:
    using Receiver = std::function<void(const Status&)>;

    ClusterDesk(EventLoop& loop, const Target& target, const StatePaths& paths, Store& store, Journal& journal,
                HealthKeeper& health);
    /// Those who wait for an answer get a failure.
    ~ClusterDesk();

    const Target& target() const { return m_link.context().target; }
    const Picture& picture() const { return m_picture; }
    ClusterLink& link() { return m_link; }
    Handovers& handovers() { return m_handovers; }
    /// Why what it last said may no longer hold.
    std::optional<std::string> problem() const;

    /// Has the next round begin soon.
    void hurry();
    /// `done` is called once, and with a failure after a while if the cluster is slow.
    void ask(std::function<void(Cluster&)> work, Duration patience, Receiver done);
    /// For one of ours or one that was started elsewhere. Without `done` it is passed over if that was done just now.
    void copyLogOf(JobId job, Receiver done);

    /// The first round has ended.
    Task onHeard;

private:
    void quickenPace();
    void beginRound();
    void sendRound();
    void takeRound(const Round& round, RoundResult result);

    EventLoop& m_loop;
    Journal& m_journal;
    HealthKeeper& m_health;
    ClusterLink m_link;
    Handovers m_handovers;
    Picture m_picture;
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
