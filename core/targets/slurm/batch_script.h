#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// It is submitted from a folder of the submission's own. There run N leaves `N.log`, `N.claim` with its Slurm id, and
/// at its end `N.status`: its exit status, its start, its end, and "stopped" if it was told to stop.
std::string batchScript(const Target& target, const RemoteBatch& submission);

/// Shell text that gives sbatch the script. Its directives are repeated as options, since the user's SBATCH_ variables
/// would otherwise win over them.
std::string sbatchCommand(const Target& target, const RemoteBatch& submission, std::string_view option);

std::vector<std::string> reviewForSlurm(const Target& target, const JobSpec& spec);

} // namespace pitwall
