#include "core/targets/slurm/batch_script.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/logs/log_notes.h"
#include "core/model/sweep.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/cluster/tool.h"

#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

// A link is made atomically, on NFS too. If sbatch took the script twice, the second copy stops at it.
constexpr std::string_view claim =
    R"sh(run=$SLURM_SUBMIT_DIR/${SLURM_ARRAY_TASK_ID:-0} id=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}
ln -s "$id" "$run.claim" 2>/dev/null
claimant=$(readlink "$run.claim") || { echo "Cannot write in $SLURM_SUBMIT_DIR" >&2; exit 1; }
[ "$claimant" = "$id" ] || exit 0
began=$(date +%s) stopped=
trap stopped=stopped TERM
)sh";

// The job writes to a pipe, as a write to /dev/stderr would empty a file. Whatever still has that a second after the
// command's end has been left running, and Slurm will end it.
constexpr std::string_view output = R"sh(exec 9> >(trap '' TERM; exec cat)
copier=$!
)sh";

constexpr std::string_view record = R"sh(status=$? ended=$(date +%s)
exec 9>&-
for _ in {{1..50}}; do kill -0 "$copier" 2>/dev/null && sleep 0.02 || break; done
[ -n "$stopped" ] || ! kill -0 "$copier" 2>/dev/null || printf '\n--- %s ---\n' {}
echo "$status $began $ended $stopped" >"$run.status"
exit "$status"
)sh";

constexpr std::string_view rendezvous =
    R"sh(export MASTER_ADDR=${MASTER_ADDR:-$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)}
export MASTER_PORT=${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 9000))}
)sh";

std::string directives(const RemoteBatch& submission) {
    const JobSpec& spec = submission.spec;
    const Resources& resources = spec.resources;
    const bool isArray = submission.runs.size() > 1;
    std::string lines;
    const auto add = [&](std::string_view option, const auto& value) {
        lines += fmt::format("#SBATCH --{}={}\n", option, value);
    };
    const auto addKnown = [&](std::string_view option, const auto& value) {
        if (value)
            add(option, *value);
    };

    // sbatch has quoting rules of its own, and the name is only a label.
    std::string name = isArray ? batchName(spec) : SweepPoint(spec, submission.runs.front().position).name();
    std::ranges::replace_if(
        name,
        [](char each) {
            return !isPlainName(std::string{'_', each});
        },
        '_');
    add("job-name", name);
    add("comment", submission.token);
    add("output", isArray ? "%a.log" : "0.log");
    add("open-mode", "append");
    lines += "#SBATCH --no-requeue\n";
    if (isArray)
        add("array", fmt::format("0-{}{}", submission.runs.size() - 1,
                                 submission.cap > 0 ? fmt::format("%{}", submission.cap) : ""));
    addKnown("partition", spec.cluster.partition);
    addKnown("account", spec.cluster.account);
    addKnown("nodelist", spec.nodeName());
    add("nodes", std::max(spec.cluster.nodes, 1));
    add("ntasks-per-node", 1);
    if (resources.gpus > 0)
        add("gres", fmt::format("gpu:{}{}", resources.gpuType ? *resources.gpuType + ':' : "", resources.gpus));
    if (const auto cpus = std::max(resources.requests.cpus, resources.limits.cpus))
        add("cpus-per-task", std::ceil(*cpus));
    if (const auto memory = std::max(resources.requests.memoryBytes, resources.limits.memoryBytes))
        add("mem", fmt::format("{}M", (*memory - 1) / mebibyte + 1));
    if (spec.timeLimit)
        add("time", std::chrono::ceil<std::chrono::minutes>(*spec.timeLimit).count());
    if (spec.priority < 0)
        add("nice", -spec.priority);
    return lines;
}

} // namespace

std::string batchScript(const Target& target, const RemoteBatch& submission) {
    const JobSpec& spec = submission.spec;
    const bool spansNodes = spec.cluster.nodes > 1;
    // `module` and `conda` are set up by a login.
    std::string script = fmt::format("#!/bin/bash{}\n{}\n{}{}(\n{}export SLURM_SUBMIT_DIR=$PWD\n{}",
                                     target.setup ? " -l" : "", directives(submission), claim, output,
                                     preamble(target, directoryOn(target, spec)), spansNodes ? rendezvous : "");

    const bool isArray = submission.runs.size() > 1;
    script += isArray ? "case $SLURM_ARRAY_TASK_ID in\n" : "";
    for (int index = 0; const ClusterRun& run : submission.runs) {
        const std::string lines = fmt::format(
            "{}exec {}-- {}", exportLines(variablesOf(submission, run)),
            spansNodes
                ? R"(srun --export=ALL --kill-on-bad-exit --chdir="$PWD" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" )"
                : "",
            quotedWords(SweepPoint(spec, run.position).arguments()));
        script += isArray ? fmt::format("{})\n{} ;;\n", index++, lines) : lines + '\n';
    }
    return fmt::format("{}{}) >&9 2>&9 9>&-\n{}", script, isArray ? "esac\n" : "",
                       fmt::format(record, shellQuoted(leftoversLead)));
}

std::string sbatchCommand(const Target& target, const RemoteBatch& submission, std::string_view option) {
    std::string command = fmt::format("printf %s {} | sbatch {}", shellQuoted(batchScript(target, submission)), option);
    for (const std::string& line : linesOf(directives(submission)))
        command += ' ' + shellQuoted(line.substr(line.find(' ') + 1));
    return command;
}

std::vector<std::string> reviewForSlurm(const Target&, const JobSpec& spec) {
    const auto& [requests, limits, gpus, gpuType, gpuMemory, tpus] = spec.resources;
    if (gpuType && !isPlainName(*gpuType))
        refuseField("gpu_type", fmt::format("'{}' is not a GRES type, such as a100", abbreviated(*gpuType, 40)));
    if (spec.priority > 0)
        refuseField("priority", "Slurm lets users only lower a job's priority");
    if (requests.cpus && limits.cpus && requests.cpus != limits.cpus)
        refuseField("limits.cpu", "in Slurm the request is the limit, so the two cannot differ");
    if (requests.memoryBytes && limits.memoryBytes && requests.memoryBytes != limits.memoryBytes)
        refuseField("limits.memory", "in Slurm the request is the limit, so the two cannot differ");
    if (spec.timeLimit && *spec.timeLimit % std::chrono::minutes(1) != Duration())
        return {"Slurm counts in minutes, so the time limit is rounded up."};
    return {};
}

} // namespace pitwall
