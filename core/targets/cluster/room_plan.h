#pragma once

#include "core/model/job_spec.h"
#include "core/targets/cluster/site.h"

namespace pitwall {

/// Shares a site's free room out among jobs, in their order, for one round of offers.
class RoomPlan {
public:
    explicit RoomPlan(const Site& site) : m_nodes(site.room), m_autoscales(site.autoscales) {}

    /// For a job that the cluster has, but has not started.
    void reserve(const JobSpec& spec);
    /// Whether the job may go over now.
    bool admit(const JobSpec& spec);

private:
    bool place(const JobSpec& spec);

    std::optional<std::vector<NodeRoom>> m_nodes;
    bool m_autoscales;
    /// One job waits there for a node that the cluster does not have free, which is how an autoscaler learns of it.
    bool m_hasScout = false;
    /// An earlier job waits for accelerators, and later ones must not keep taking them.
    bool m_acceleratorsAreClaimed = false;
};

} // namespace pitwall
