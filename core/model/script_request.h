#pragma once

// What a Slurm batch script asks for, in Pitwall's terms. These throw ErrorException.

#include "core/model/job_spec.h"
#include "core/model/sbatch_options.h"

namespace pitwall {

/// The axis of the sweep that a script's array becomes.
inline constexpr std::string_view arrayTaskParameter = "array_task";

/// "0-15:4".
struct ArrayRange {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t step = 1;

    std::int64_t count() const { return (last - first) / step + 1; }
};

struct ScriptRequest {
    explicit ScriptRequest(std::string_view script);

    Directives directives;
    std::optional<std::string> name;
    /// For one node.
    Resources resources;
    int tasksPerNode = 1;
    std::optional<Duration> timeLimit;
    std::vector<ArrayRange> array;
    int maxParallel = 0;
    /// Only Slurm is given these.
    ClusterOptions cluster;

    /// Lays over the spec what holds on any target.
    void applyTo(JobSpec& spec) const;
};

/// The options behind each of the resources.
bool asksForGpus(const SbatchOption& option);
bool asksForCpus(const SbatchOption& option);
bool asksForMemory(const SbatchOption& option);

/// Names each line that has no effect where there is no Slurm.
std::vector<std::string> warningsAwayFromSlurm(std::string_view script);

} // namespace pitwall
