#pragma once

#include "core/clusters/cluster.h"

namespace pitwall {

/// It is submitted from a folder of the submission's own. There run N leaves `N.log`, `N.claim` with its Slurm id, and
/// at its end `N.status`: its exit status, its start, its end, and "stopped" if it was told to stop.
std::string batchScript(const Target& target, const Submission& submission);

std::vector<std::string> reviewForSlurm(const Target& target, const JobSpec& spec);

} // namespace pitwall
