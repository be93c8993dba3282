#pragma once

#include "core/targets/slurm/slurm_shell.h"

namespace pitwall {

// The sampler of a job on Slurm. Each node appends to a file of its own beside the job's log, RUN.gpu.NODE.

/// Lines for the batch script, once it has $run. They are empty if the job is to have no sampler.
std::string samplerLines(const Target& target, const JobSpec& spec, bool startsOwnTasks);
/// Shell text for each task that Pitwall's own srun starts.
std::string_view samplerInTask();

/// See `ClusterDriver`.
std::vector<JobSamples> readSamplerFiles(const Target& target, SlurmShell& shell, const std::vector<SampledJob>& jobs);
void startSamplerStep(const Target& target, SlurmShell& shell, const std::string& id);

} // namespace pitwall
