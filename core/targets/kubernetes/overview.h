#pragma once

#include "core/targets/kubernetes/kubectl.h"
#include "core/targets/kubernetes/run_state.h"

namespace pitwall {

/// The cluster beyond the user's own runs: its nodes, and all the pods that hold accelerators. On a large cluster these
/// are megabytes, so they are kept between polls.
class KubernetesOverview {
public:
    KubernetesOverview(const Target& target, const Kubectl& kubectl) : m_target(target), m_kubectl(kubectl) {}

    /// Reads it again if that is due. What the user may not see, or is always slow to list, is left out.
    void update(bool wide);
    const Json::array_t& acceleratedPods() const { return m_acceleratedPods; }
    void placeBy(CardHolders holders) { m_holders = std::move(holders); }
    /// Adds the devices, with the jobs on them, and all else that is known of the site. Both maps are by id.
    void describe(const std::map<std::string, KubernetesRun>& runs, std::map<std::string, Job>& jobs,
                  ClusterState& state);

private:
    void read();

    const Target& m_target;
    const Kubectl& m_kubectl;
    Duration m_readAt{};
    Duration m_notBefore{};
    Json::array_t m_nodes;
    Json::array_t m_acceleratedPods;
    Json::array_t m_resourceSlices;
    Json::array_t m_resourceClaims;
    bool m_seesAllPods = false;
    std::vector<std::string> m_nameSpaces;
    std::map<std::string, std::string> m_facts;
    CardHolders m_holders;
    Slots m_slots;
};

} // namespace pitwall
