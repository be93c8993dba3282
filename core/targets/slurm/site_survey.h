#pragma once

#include "core/targets/slurm/slurm_shell.h"

namespace pitwall {

/// What a Slurm site offers this user. It seldom changes, so it is asked for once.
struct SlurmSurvey {
    std::string user;
    std::string version;
    /// But for the GPU types and features, which come with the nodes.
    TargetChoices offers;
    Site site;
};

SlurmSurvey surveySlurm(SlurmShell& shell);

} // namespace pitwall
