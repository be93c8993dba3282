#pragma once

#include "core/devices/provider.h"
#include "core/model/event.h"
#include "core/system/background_task.h"
#include "core/targets/cloud_tpu/tpu_client.h"

namespace pitwall {

/// Lists each target's nodes at its own pace and on its own thread, and keeps what it last heard.
class NodeProvider {
public:
    NodeProvider(EventLoop& loop, Environment environment);
    ~NodeProvider();

    void setTargets(const std::vector<Target>& targets);
    /// Runs `task` after a listing that begins after this call, whether or not that works.
    void afterFreshListing(const std::string& target, Task task);
    /// Runs `task` once every target has been asked once, or after a few seconds.
    void afterFirstListings(Task task);
    /// The user is changing this node, so its leaving the ready state is no surprise.
    void expectChange(const std::string& node);

    std::vector<SampledDevice> cards() const;
    std::vector<TargetStatus> statuses() const;

    /// A listing has come in or failed.
    Task onListed;
    std::function<void(Event)> onEvent;

private:
    struct Watch;

    void list(Watch& watch);
    void receive(Watch& watch, const TpuListing& listing);
    void noteChange(const SampledDevice& before, const TpuNode* now);
    void releaseFirstWaiters();

    EventLoop& m_loop;
    Environment m_environment;
    std::map<std::string, std::unique_ptr<Watch>> m_watches;
    std::map<std::string, Duration> m_changesExpectedUntil;
    std::vector<Task> m_firstWaiters;
    Timer m_firstPatience;
};

} // namespace pitwall
