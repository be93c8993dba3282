#pragma once

// Changing a job that Slurm has, and getting into one. These throw ErrorException.

#include "core/targets/slurm/slurm_shell.h"

namespace pitwall {

/// Those that `amendOnSlurm` can change.
JobFieldKeys fieldsThatSlurmAmends();

void amendOnSlurm(SlurmShell& shell, const std::vector<std::string>& ids, const Amendment& amendment);

std::vector<std::string> terminalOnSlurm(SlurmShell& shell, const Entrance& entrance,
                                         const std::vector<std::string>& command);

Route routeOnSlurm(const Target& target, SlurmShell& shell, const Entrance& entrance, int port, int portHere);

} // namespace pitwall
