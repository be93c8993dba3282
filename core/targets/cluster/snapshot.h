#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// What a cluster last said of its devices and of the jobs that were started elsewhere.
class TargetSnapshot {
public:
    TargetSnapshot(const Target& target, StatePaths paths) : m_status{target}, m_paths(std::move(paths)) {}

    /// `ours` has the id here of each of our jobs, by the id that the survey gives it. These return the jobs that have
    /// changed or gone.
    std::vector<JobId> take(ClusterState& survey, const std::map<JobId, JobId>& ours);
    std::vector<JobId> takeSilence(const std::string& problem);
    std::vector<JobId> clear();

    const TargetStatus& status() const { return m_status; }
    bool isLive() const { return m_status.polledAt && !m_status.problem; }
    const std::vector<Device>& devices() const { return m_devices; }
    const std::map<JobId, Job>& jobs() const { return m_jobs; }

private:
    TargetStatus m_status;
    StatePaths m_paths;
    std::vector<Device> m_devices;
    std::map<JobId, Job> m_jobs;
};

/// Lays what a cluster has recorded over this machine's timeline of the same range.
void merge(Timeline& timeline, Timeline other);

} // namespace pitwall
