#pragma once

#include "core/model/sweep.h"
#include "core/process/attempt_record.h"
#include "core/scheduler/resource_pool.h"
#include "core/store/records.h"
#include "core/system/state_paths.h"

#include <set>

namespace pitwall {

/// What a job is told of the devices that it was granted.
struct Grant {
    Environment variables;
    /// Names of inherited variables that would contradict it.
    std::vector<std::string> removed;
};
Grant describeGrant(const JobSpec& spec, const DeviceIds& devices, const Inventory& inventory);

/// Everything that a supervisor needs for the job's current attempt, which must have its `RunHandle`.
/// `cgroupRoot` is where cgroups for limits may be made.
LaunchOrder makeLaunchOrder(const JobRecord& job, Submitter submitter, const Grant& grant, const StatePaths& paths,
                            const std::optional<std::string>& cgroupRoot);

/// The environment in which a run's program is looked up and started, less what depends on its placement.
Environment runEnvironment(const JobSpec& spec, const SweepPoint& run, Environment inherited);

/// A TCP port for a distributed job's rendezvous that is neither in use nor `taken`.
int chooseFreePort(const std::set<int>& taken);

} // namespace pitwall
