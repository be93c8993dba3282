#pragma once

#include "core/targets/cluster/slots.h"
#include "core/targets/ray/dashboard.h"

namespace pitwall {

/// A job that holds resources, as its supervising actor tells.
struct RayTenant {
    Job* job = nullptr;
    std::string node;
    NodeAmounts holds;
};

NodeAmounts rayAmounts(const Json& resources);

/// A Ray cluster's nodes, with their devices and the room that they have left.
class RayNodes {
public:
    RayNodes(const Target& target, const RayDashboard& dashboard) : m_target(target), m_dashboard(dashboard) {}

    void describe(const std::vector<RayTenant>& tenants, ClusterState& state);

private:
    std::string nameOfNode(const Json& node);

    const Target& m_target;
    const RayDashboard& m_dashboard;
    std::map<std::string, std::string> m_firstNodeAt;
    Slots m_slots;
};

} // namespace pitwall
