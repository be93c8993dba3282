#pragma once

// What sbatch is asked for.

#include "core/model/sbatch_options.h"
#include "core/targets/cluster/driver.h"

namespace pitwall {

/// From now, as the cluster may be in another zone.
std::string beginningText(TimePoint time);

/// Whether Slurm gets it as an array. Its ids are then "12_3".
bool isArray(const RemoteBatch& submission);

/// Each name once. Those of the user's own script stay as written, unless the spec says otherwise.
std::vector<SbatchOption> submitOptions(const RemoteBatch& submission);

/// In sbatch's own order: the job's options, then SBATCH_ variables, then its script, and last the target's defaults.
JobSpec completeForSlurm(JobSpec spec, const Target& target, const Environment& submitter, const Site& site);
std::vector<std::string> reviewForSlurm(const Target& target, const JobSpec& spec);

} // namespace pitwall
