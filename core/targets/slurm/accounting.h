#pragma once

#include "core/targets/slurm/slurm_shell.h"

namespace pitwall {

// What slurmdbd knows. The controller is asked only for the shares, and whether GPUs are counted.

/// Everyone's attempts on GPUs that the user may see.
std::vector<UsageEntry> readSlurmAccounting(const Target& target, SlurmShell& shell, TimePoint from, TimePoint to);

/// Adds the CPUs and memory that the jobs which are over have used, where the site records that.
void addHostUsage(SlurmShell& shell, const std::vector<SampledJob>& jobs, std::vector<JobSamples>& news);

/// The user's fair-share factor in each account.
std::map<std::string, double> readFairShares(SlurmShell& shell);

} // namespace pitwall
