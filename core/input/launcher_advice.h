#pragma once

#include "core/model/job_spec.h"

namespace pitwall {

struct LauncherAdvice {
    std::vector<std::string> warnings;
    /// The script with all of that put right.
    std::string corrected;
};

/// Nothing unless one of the spec's scripts would leave the job's cards or port, or start more processes than it has
/// cards.
std::optional<LauncherAdvice> adviseOnLaunchers(const JobSpec& spec, std::string_view script);

} // namespace pitwall
