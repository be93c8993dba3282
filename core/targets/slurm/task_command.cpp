#include "core/targets/slurm/task_command.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/model/script_command.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/cluster/shell.h"
#include "core/targets/slurm/job_sampler.h"

namespace pitwall {
namespace {

// torchrun takes its options from the PET_ variables.
constexpr std::string_view portLines = R"sh(export MASTER_PORT=${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 9000))}
export PET_MASTER_PORT=${PET_MASTER_PORT:-$MASTER_PORT}
)sh";
constexpr std::string_view addressLines =
    R"sh(export MASTER_ADDR=${MASTER_ADDR:-$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)}
export PET_MASTER_ADDR=$MASTER_ADDR PET_NNODES=$SLURM_JOB_NUM_NODES
)sh";

std::string runtimeFor(const ClusterOptions& options) {
    const std::string& image = options.image.value();
    return options.containerRuntime.value_or(image.ends_with(".sif") || mentions(image, "://") ? "apptainer" : "pyxis");
}

/// "/SOURCE:/PATH[:ro]" for each, with a comma in front.
std::string bindsOf(const JobSpec& spec) {
    std::string binds;
    for (const std::string& text : spec.cluster.mounts) {
        const Mount mount = Mount::parse(text).orThrow();
        binds += fmt::format(",{}:{}{}", mount.source, mount.path, mount.readOnly ? ":ro" : "");
    }
    return binds.empty() ? "" : shellQuoted(binds);
}

/// An image's own variables win over those that are not named.
std::string pyxisOptions(const JobSpec& spec) {
    std::vector<std::string> names;
    for (const std::string& entry : spec.environment)
        names.emplace_back(variableName(entry));
    return fmt::format(R"( --container-image={} --container-workdir="$PWD" --container-mounts="$PWD:$PWD"{}{})",
                       spec.cluster.image->starts_with("~/") ? "\"$HOME\"" + shellQuoted(spec.cluster.image->substr(1))
                                                             : shellQuoted(spec.cluster.image.value()),
                       bindsOf(spec), names.empty() ? "" : " --container-env=" + shellQuoted(join(names, ",")));
}

std::string apptainerWords(const JobSpec& spec) {
    const bool isAmd = lowercased(spec.resources.gpuType.value_or("")).starts_with("mi");
    return fmt::format(R"({} exec{} --pwd "$PWD" --bind "$PWD"{} {} )", runtimeFor(spec.cluster),
                       spec.resources.gpus == 0 ? ""
                       : isAmd                  ? " --rocm"
                                                : " --nv",
                       bindsOf(spec), quotedPath(spec.cluster.image.value()));
}

/// A rank can be read only inside its task.
std::string rankScript(const JobSpec& spec) {
    if (spec.labelledRanks() == 0)
        return R"(unset SLURM_NTASKS SLURM_NTASKS_PER_NODE; exec "$@")";
    return fmt::format(R"({}export RANK=$SLURM_PROCID WORLD_SIZE=$SLURM_NTASKS NODE_RANK=$SLURM_NODEID {}; exec "$@")",
                       spec.cluster.nodes > 1 && canSampleInTasks(spec) ? samplerInTask() : "",
                       spec.cluster.tasksPerNode > 1 ? "LOCAL_RANK=$SLURM_LOCALID" : "PET_NODE_RANK=$SLURM_NODEID");
}

/// A shell word for a file name with sbatch's patterns, such as "logs/%x-%4j.out".
std::string fileWord(std::string_view pattern) {
    static const std::map<char, std::string_view> variables{{'A', "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}"},
                                                            {'a', "${SLURM_ARRAY_TASK_ID:-4294967294}"},
                                                            {'j', "$SLURM_JOB_ID"},
                                                            {'J', "$SLURM_JOB_ID"},
                                                            {'N', "$SLURMD_NODENAME"},
                                                            {'n', "0"},
                                                            {'t', "0"},
                                                            {'s', "batch"},
                                                            {'u', "$SLURM_JOB_USER"},
                                                            {'x', "$SLURM_JOB_NAME"}};
    std::string word;
    while (!pattern.empty()) {
        const auto mark = std::min(pattern.find('%'), pattern.size());
        const auto letter = std::min(pattern.find_first_not_of("0123456789", mark + 1), pattern.size());
        const auto known = letter < pattern.size() ? variables.find(pattern[letter]) : variables.end();
        const std::string_view width = known == variables.end() ? "" : pattern.substr(mark + 1, letter - mark - 1);
        word += shellQuoted(pattern.substr(0, known != variables.end()                 ? mark
                                              : pattern.substr(mark).starts_with("%%") ? letter
                                                                                       : letter + 1));
        if (known != variables.end())
            word += width.empty() || mentions("Nsux", pattern.substr(letter, 1))
                        ? fmt::format("\"{}\"", known->second)
                        : fmt::format("$(printf %0{}d \"{}\")", width.substr(0, 2), known->second);
        pattern.remove_prefix(std::min(letter + 1, pattern.size()));
    }
    return word;
}

/// The script's own files for its output get a copy of the log.
std::string scriptLead(const ScriptRequest& request) {
    const Directives& directives = request.directives;
    std::string lines;
    if (const auto folder = directives.valueOf("chdir"))
        lines += fmt::format("cd -- {} || exit\n", shellQuoted(*folder));
    const auto output = directives.valueOf("output");
    const auto errors = directives.valueOf("error");
    const auto copyTo = [&](const std::string& file) {
        return fmt::format(">(trap '' TERM HUP USR1 USR2; exec tee {} -- {})",
                           directives.valueOf("open-mode") == "append" ? "-a" : "${SLURM_RESTART_COUNT:+-a}",
                           fileWord(file));
    };
    const bool isApart = errors && errors != output;
    if (isApart)
        lines += fmt::format("exec 2> {}\n", copyTo(*errors));
    if (output)
        lines += fmt::format("exec > {}{}\n", copyTo(*output), isApart ? "" : " 2>&1");
    return lines;
}

} // namespace

bool canSampleInTasks(const JobSpec& spec) {
    return spec.labelledRanks() > 0 && !(spec.cluster.image && runtimeFor(spec.cluster) == "pyxis");
}

std::string taskPreamble(const JobSpec& spec) {
    if (spec.script)
        return "script=" + shellQuoted(*spec.script) + '\n';
    const int gpus = spec.resources.gpus;
    return fmt::format("{}{}{}", portLines, spec.labelledRanks() > 0 ? addressLines : "",
                       spec.cluster.nodes > 1 && spec.cluster.tasksPerNode <= 1 && gpus > 0
                           ? fmt::format("export PET_NPROC_PER_NODE=${{PET_NPROC_PER_NODE:-{}}}\n", gpus)
                           : "");
}

std::string taskCommand(const JobSpec& spec, const SweepPoint& run) {
    const bool usesPyxis = spec.cluster.image && runtimeFor(spec.cluster) == "pyxis";
    std::string lines;
    std::vector<std::string> words;
    if (spec.script) {
        const ScriptRequest request(*spec.script);
        lines = exportLines(arrayVariables(request, run.bindings())) + scriptLead(request);
        for (const std::string& word : scriptCommand(*spec.script, run.shownCommand()))
            words.push_back(word == *spec.script ? "\"$script\"" : shellQuoted(word));
    } else {
        words = {quotedWords(argumentsOnCluster(spec, run))};
    }
    lines += "PITWALL_ATTEMPT=$((PITWALL_ATTEMPT + earlier))\n";
    lines += "exec -- ";
    if (usesPyxis || spec.labelledRanks() > 0)
        lines += fmt::format(
            R"(srun --export=ALL --kill-on-bad-exit {} --chdir="$PWD" ${{SLURM_CPUS_PER_TASK:+--cpus-per-task=$SLURM_CPUS_PER_TASK}}{} \
    /bin/sh -c {} sh )",
            spec.labelledRanks() > 0 ? "--label" : "--nodes=1 --ntasks=1", usesPyxis ? pyxisOptions(spec) : "",
            shellQuoted(rankScript(spec)));
    return lines + (spec.cluster.image && !usesPyxis ? apptainerWords(spec) : "") + join(words, " ");
}

void reviewContainer(const JobSpec& spec) {
    if (spec.terminal && spec.cluster.image)
        refuseField("image", "on Slurm a shell opens outside any container; start that from the shell");
    for (const std::string& text : spec.cluster.mounts) {
        if (!spec.cluster.image)
            refuseField("mount", "on Slurm a mount is for a container; name its image");
        if (Mount::parse(text).orThrow().kind != Mount::Kind::HostPath || mentions(text, ","))
            refuseField("mount", "on Slurm a mount is host:/DIR[:/PATH], with no comma");
    }
}

} // namespace pitwall
