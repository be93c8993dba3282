#pragma once

#include "core/devices/provider.h"
#include "core/model/sweep.h"
#include "core/process/attempt_record.h"
#include "core/store/records.h"
#include "core/system/state_paths.h"

#include <set>

namespace pitwall {

/// What was decided for an attempt at its start.
struct Launch {
    JobId job{};
    std::shared_ptr<const Batch> batch;
    std::int64_t position = 0;
    int attempt = 1;
    AttemptHandle handle;
    std::vector<std::string> command;
    Grant grant;
    /// The devices that other users' engines must be kept off.
    std::vector<std::string> locks;
    /// Where cgroups for limits may be made.
    std::optional<std::string> cgroupRoot;
};

/// Everything that a supervisor needs. For a job with a Python environment, this and the next read its folder.
GrantRequest grantRequest(const JobRecord& job, std::vector<std::string> devices);
LaunchOrder makeLaunchOrder(const Launch& launch, Submitter submitter, const StatePaths& paths);

/// The environment of a process of that job, with what placed the job put back as `inherited` had it. What the job has
/// changed by itself stays.
Environment withoutPlacement(Environment environment, const Launch& launch, const Environment& inherited);

/// The environment in which a run's program is looked up and started, less what depends on its placement.
Environment runEnvironment(const JobSpec& spec, const SweepPoint& run, Environment inherited);
/// By which an attempt knows itself, wherever it runs.
Environment identityVariables(JobId job, int attempt);

} // namespace pitwall
