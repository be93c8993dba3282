#pragma once

#include "core/targets/cluster/sign_in.h"

namespace pitwall {

/// What the user's own configuration names: SSH hosts, kube contexts, Slurm on the PATH and RAY_ADDRESS. It connects to
/// nothing. The names are suggestions.
std::vector<Target> discoverTargets(const StatePaths& paths, const Environment& environment,
                                    const std::stop_token& stop);

struct Trial {
    /// With its context and namespace pinned, so that a later `kubectl config use-context` does not move it.
    Target target;
    /// What was found there.
    std::string summary;
};

/// Signs in to a target of any kind and looks at it. It throws ErrorException with the cause and the remedy.
Trial trialOf(Target target, const StatePaths& paths, const Environment& environment, const Prompter& prompter,
              const std::stop_token& stop);

} // namespace pitwall
