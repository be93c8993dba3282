#pragma once

// How a cluster's answer, or its silence, changes its snapshot. They return the jobs that have changed or gone.

#include "core/targets/backend.h"
#include "core/targets/cluster/driver.h"

namespace pitwall {

/// Takes from the others what is ours after all: the runs of `liveTokens`, and those that ended with a record here.
/// What is left with a token has lost its record. It is listed from when it is seen unfinished.
void dropRecorded(ClusterState& state, const std::set<std::string>& liveTokens, const TargetSnapshot& snapshot);

std::vector<JobId> takeState(TargetSnapshot& snapshot, ClusterState& state, const StatePaths& paths);
std::vector<JobId> takeSilence(TargetSnapshot& snapshot, const std::string& problem);
std::vector<JobId> clearJobs(TargetSnapshot& snapshot);

/// For when an answer is late. What the devices last read must not pass for the present.
void dropReadings(TargetSnapshot& snapshot);

} // namespace pitwall
