#pragma once

// How a cluster's answer, or its silence, changes its snapshot. Each returns the jobs that have changed or gone.

#include "core/targets/backend.h"
#include "core/targets/cluster/driver.h"

namespace pitwall {

/// `ours` has the id here of each of our jobs, by the id that `state` gives it.
std::vector<JobId> takeState(TargetSnapshot& snapshot, ClusterState& state, const std::map<JobId, JobId>& ours,
                             const StatePaths& paths);
std::vector<JobId> takeSilence(TargetSnapshot& snapshot, const std::string& problem);
std::vector<JobId> clearJobs(TargetSnapshot& snapshot);

} // namespace pitwall
