#pragma once

// How a run's processes are started within their allocation: by srun, in a container, or as the user's own script.

#include "core/model/sweep.h"

namespace pitwall {

/// Shell text for all the runs of a spec, from the job's directory.
std::string taskPreamble(const JobSpec& spec);
/// Shell text that ends in an `exec` of this run. `$earlier` is how many attempts Slurm has made before.
std::string taskCommand(const JobSpec& spec, const SweepPoint& run);

/// Throws ErrorException for an image or a mount that Slurm's runtimes cannot take.
void reviewContainer(const JobSpec& spec);

/// Whether Pitwall's own shell runs on each of its nodes, outside any container.
bool canSampleInTasks(const JobSpec& spec);

} // namespace pitwall
