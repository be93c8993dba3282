#pragma once

#include "core/devices/provider.h"
#include "core/model/event.h"
#include "core/targets/cloud_tpu/tpu_client.h"

namespace pitwall {

/// Lists a target's nodes at the target's own pace, and keeps what it last heard.
class NodeProvider : public DeviceProvider {
public:
    /// It is called when a listing has come in or failed, with the changes that nobody asked for.
    using Watcher = std::function<void(const std::vector<Event>&)>;

    NodeProvider(EventLoop& loop, const Target& target, const Environment& environment, Watcher watcher);

    /// Answered at once, from the last listing.
    void sample(const std::vector<Placement>&, SampleReceiver receiver) override { receiver(lastSample()); }
    Grant grant(const DeviceSample& sample, const GrantRequest& request) const override;

    /// Runs `task` after a listing that begins after this call, whether or not that works.
    void afterFreshListing(Task task);
    /// The user is changing this node, so its leaving the ready state is no surprise.
    void expectChange(const std::string& node);

    DeviceSample lastSample() const;
    const TargetStatus& status() const { return m_status; }
    /// Whether the last listing was whole, so that a node which is not in it is gone.
    bool knowsAllNodes() const { return m_status.polledAt && !m_status.problem; }
    const TpuNode* find(const std::string& name) const;

private:
    void list();
    std::vector<Event> take(const TpuListing& listing);
    std::optional<Event> surpriseOf(const Device& before, const TpuNode* now);

    Watcher m_watcher;
    TargetStatus m_status;
    /// By full name.
    std::map<std::string, SampledDevice> m_cards;
    std::map<std::string, Duration> m_changesExpectedUntil;
    int m_failures = 0;
    std::vector<Task> m_waitingForNext;
    /// Only the lane uses it.
    std::shared_ptr<TpuClient> m_client;
    Timer m_pause;
    WorkLane m_lane;
};

} // namespace pitwall
