#pragma once

// A Dask cluster on Slurm, whose roles meet in a folder beside the logs.

#include "core/targets/slurm/slurm_shell.h"

namespace pitwall {

/// With the command that makes or awaits that folder.
JobSpec daskJobOnSlurm(JobSpec spec);
/// The login node asks the scheduler's web server.
std::string daskPageOnSlurm(SlurmShell& shell, const Ticket& scheduler, const DaskRole& role, const std::string& path);

} // namespace pitwall
