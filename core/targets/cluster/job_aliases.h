#pragma once

#include "core/store/store.h"
#include "core/targets/cluster/driver.h"

namespace pitwall {

/// A driver names every job by its `foreignJobId`. This gives ours the ids that they have here.
class JobAliases {
public:
    explicit JobAliases(std::string target) : m_target(std::move(target)) {}

    void add(const std::string& idOnTarget, JobId job) { m_jobs[foreignJobId(m_target, idOnTarget)] = job; }
    void clear() { m_jobs.clear(); }
    /// Adds the latest finished jobs, for a target whose history and events still speak of them.
    void recall(Store& store);

    void translate(ClusterState& state);
    void translate(Timeline& timeline) const;

private:
    void translate(JobId& job) const;
    void translate(std::optional<JobId>& job) const;

    std::string m_target;
    std::map<JobId, JobId> m_jobs;
};

} // namespace pitwall
