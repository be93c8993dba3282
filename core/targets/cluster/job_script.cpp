#include "core/targets/cluster/job_script.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/model/sweep.h"
#include "core/targets/cluster/shell.h"

#include <algorithm>

namespace pitwall {

std::optional<std::string> mappedDirectory(const Target& target, const JobSpec& spec) {
    if (const auto& named = spec.workerDirectory)
        return named->starts_with('/') || named->starts_with('~') ? *named : "~/" + *named;
    const PathMapping* best = nullptr;
    for (const PathMapping& mapping : target.mappings) {
        const bool fits = mapping.here == "/" || (spec.directory + '/').starts_with(mapping.here + '/');
        if (fits && (!best || mapping.here.size() > best->here.size()))
            best = &mapping;
    }
    return best ? std::optional(best->there + spec.directory.substr(best->here == "/" ? 0 : best->here.size()))
                : std::nullopt;
}

std::string directoryOn(const Target& target, const JobSpec& spec) {
    const std::string copy =
        fmt::format("~/.pitwall/work/{}-{:08x}", spec.directory.substr(spec.directory.rfind('/') + 1),
                    stableHash(spec.directory) >> 32);
    return mappedDirectory(target, spec).value_or(target.copiesDirectory ? copy : spec.directory);
}

Environment variablesOf(const RemoteBatch& submission, const ClusterRun& run) {
    return overlaid(overlaid({"PYTHONUNBUFFERED=1"}, SweepPoint(submission.spec, run.position).variables()),
                    {"PITWALL_JOB_ID=" + toString(run.id), fmt::format("PITWALL_ATTEMPT={}", run.attempt)});
}

std::string exportLines(const Environment& variables) {
    std::string lines;
    for (const std::string& entry : variables)
        lines += "export " + shellQuoted(entry) + '\n';
    return lines;
}

std::string quotedWords(const std::vector<std::string>& words) {
    std::vector<std::string> quoted;
    std::ranges::transform(words, std::back_inserter(quoted), shellQuoted);
    return join(quoted, " ");
}

std::string preamble(const Target& target, const std::optional<std::string>& directory) {
    std::string lines = directory ? fmt::format("cd -- {} || exit\n", quotedPath(*directory)) : "";
    if (target.setup)
        lines += fmt::format("{{\n{}\n}} || exit\n", *target.setup);
    return lines;
}

JobSpec withoutSecrets(JobSpec spec) {
    for (std::string& entry : spec.environment) {
        const auto words = split(lowercased(variableName(entry)), '_');
        const auto isTelling = [](const std::string& word) {
            return std::ranges::any_of(std::array{"key", "token", "secret", "password", "passwd", "credentials"},
                                       [&](const char* sign) { return word.ends_with(sign); });
        };
        if (std::ranges::any_of(words, isTelling))
            entry = std::string(variableName(entry)) + "=***";
    }
    return spec;
}

void refuseOptionsBeyond(const std::set<std::string_view>& supported, const Target& target, const JobSpec& spec) {
    struct Use {
        std::string_view field;
        bool used;
        std::string_view what;
    };
    const Resources& resources = spec.resources;
    const ClusterOptions& options = spec.cluster;
    const std::array uses{
        Use{"on", spec.nodeName().has_value(), "a choice of node"},
        Use{"on_workers", spec.onWorkers, "a Cloud TPU's workers"},
        Use{"worker_cwd", spec.workerDirectory.has_value(), "a directory of its own"},
        Use{"python_env", spec.pythonEnvironment.has_value(),
            "an environment of this machine; activate one in the target's set-up script"},
        Use{"gpus", resources.gpus > 0, "GPUs"},
        Use{"tpus", resources.tpus > 0, "a count of TPU chips"},
        Use{"gpu_memory", resources.gpuMemoryBytes.has_value(), "sharing a card by memory"},
        Use{"gpu_uuids", spec.exportUuids, "UUIDs in CUDA_VISIBLE_DEVICES"},
        Use{"limits.cpu", resources.limits.cpus.has_value(), "a CPU limit"},
        Use{"limits.memory", resources.limits.memoryBytes.has_value(), "a memory limit"},
        Use{"priority", spec.priority != 0, "a priority"},
        Use{"longest_wait", spec.longestWait.has_value(), "a longest wait"},
        Use{"nodes", options.nodes > 1, "a job on several nodes"},
        Use{"partition", options.partition.has_value(), "a partition"},
        Use{"account", options.account.has_value(), "an account"},
        Use{"namespace", options.nameSpace.has_value(), "a namespace"},
        Use{"image", options.image.has_value(), "a container image"},
        Use{"mount", !options.mounts.empty(), "mounts"},
    };
    const std::string where =
        target.name == localTarget ? "this machine" : fmt::format("{} ({})", target.name, titleOf(target.kind));
    for (const Use& use : uses) {
        if (use.used && !supported.contains(use.field))
            refuseField(use.field, fmt::format("{} cannot honour {}", where, use.what));
    }
    if (spec.dask && !supported.contains("dask"))
        refuseField("on", "a Dask cluster runs on this machine or on Kubernetes");
    for (const std::string& entry : spec.environment) {
        if (target.name != localTarget && target.isCluster() && !isIdentifier(variableName(entry)))
            refuseField(
                "env", fmt::format("{} cannot set a variable named '{}'", where, abbreviated(variableName(entry), 40)));
    }
}

} // namespace pitwall
