#include "core/model/script_command.h"

#include "core/base/field_reader.h"
#include "core/base/shell_script.h"
#include "core/base/shell_words.h"

#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

// Of srun's options only the number of tasks counts.
constexpr std::string_view standIns = R"sh(srun() (
    tasks={0};
    while case $1 in -*) true ;; *) false ;; esac; do
        case $1 in
        --) shift; break ;;
        -n | --ntasks | --ntasks-per-node) tasks=$2; shift ;;
        --ntasks=* | --ntasks-per-node=*) tasks=${{1#*=}} ;;
        -n*) tasks=${{1#-n}} ;;
        -[AcCDeGJmNopqrtwx] | --cpus-per-task | --cpu-bind | --gpus | --gpus-per-* | --gres | --mem | --mpi | --nodes | --output | --time)
            case $1 in *=*) ;; *) shift ;; esac ;;
        esac; shift;
    done;
    export SLURM_NTASKS=$tasks SLURM_NTASKS_PER_NODE=$tasks;
    [ "$tasks" -gt 1 ] || exec "$@";
    rank=0 pids= status=0;
    while [ "$rank" -lt "$tasks" ]; do
        SLURM_PROCID=$rank SLURM_LOCALID=$rank "$@" & pids="$pids $!" rank=$((rank + 1));
    done;
    for pid in $pids; do wait "$pid" || status=$?; done;
    exit "$status";
);
scontrol() {{ case $* in "show hostname"*) echo localhost ;; *) echo "There is no Slurm here for: scontrol $*" >&2; false ;; esac; }};)sh";

std::string_view programOf(const std::vector<std::string>& interpreter) {
    const auto named = std::ranges::find_if(
        interpreter, [](const std::string& word) { return fileName(word) != "env" && !word.starts_with('-'); });
    return named == interpreter.end() ? "" : fileName(*named);
}

Environment allocationVariables(const JobSpec& spec, const ScriptRequest& request) {
    const Resources& resources = spec.resources;
    const auto cpus = static_cast<std::int64_t>(std::ceil(resources.requests.cpus.value_or(1)));
    Environment variables{
        "SLURM_JOB_NAME=" + batchName(spec),
        "SLURM_JOB_NODELIST=localhost",
        "SLURM_NODELIST=localhost",
        "SLURMD_NODENAME=localhost",
        "SLURM_JOB_NUM_NODES=1",
        "SLURM_NNODES=1",
        "SLURM_NODEID=0",
        "SLURM_PROCID=0",
        "SLURM_LOCALID=0",
        fmt::format("SLURM_CPUS_ON_NODE={}", cpus),
        fmt::format("SLURM_JOB_CPUS_PER_NODE={}", cpus),
        fmt::format("SLURM_CPUS_PER_TASK={}", std::max<std::int64_t>(1, cpus / request.tasksPerNode))};
    for (const char* name : {"SLURM_GPUS", "SLURM_GPUS_ON_NODE", "SLURM_GPUS_PER_NODE"}) {
        if (resources.gpus > 0)
            setVariable(variables, name, std::to_string(resources.gpus));
    }
    if (const auto memory = resources.requests.memoryBytes)
        setVariable(variables, "SLURM_MEM_PER_NODE", std::to_string(*memory / mebibyte));
    // Lightning takes these for a sign that srun has started its ranks.
    for (const char* name : {"SLURM_NTASKS", "SLURM_NTASKS_PER_NODE", "SLURM_NPROCS"}) {
        if (mentions(spec.script.value(), name))
            setVariable(variables, name, std::to_string(request.tasksPerNode));
    }
    return variables;
}

} // namespace

std::vector<std::string> interpreterOf(std::string_view script) {
    auto words = split(trimmed(script.starts_with("#!") ? script.substr(2, script.find('\n') - 2) : "/bin/bash"), ' ');
    std::erase(words, "");
    std::erase(words, "-S");
    if (programOf(words).empty())
        refuseField("script", "line 1: its #! names no program");
    return words;
}

std::vector<std::string> scriptCommand(const std::string& script, const std::vector<std::string>& command) {
    auto words = interpreterOf(script);
    if (!isShell(programOf(words))) {
        // Python's spawned workers and Lightning's ranks load the main program again, so it must be a file.
        std::ranges::transform(words, words.begin(), shellQuoted);
        words = {"/bin/sh", "-c",
                 fmt::format(R"sh(file=$(mktemp) && printf %s "$0" >"$file" && shift && exec {} "$file" "$@")sh",
                             join(words, " "))};
    } else {
        words.emplace_back("-c");
    }
    words.push_back(script);
    words.insert(words.end(), command.begin(), command.end());
    return words;
}

Environment arrayVariables(const ScriptRequest& request, const Bindings& bindings) {
    const auto task = bindings.find(std::string(arrayTaskParameter));
    if (task == bindings.end() || request.array.empty())
        return {};
    std::int64_t count = 0;
    std::int64_t highest = 0;
    for (const ArrayRange& range : request.array) {
        count += range.count();
        highest = std::max(highest, range.first + (range.count() - 1) * range.step);
    }
    return {"SLURM_ARRAY_TASK_ID=" + task->second, fmt::format("SLURM_ARRAY_TASK_COUNT={}", count),
            fmt::format("SLURM_ARRAY_TASK_MIN={}", std::ranges::min(request.array, {}, &ArrayRange::first).first),
            fmt::format("SLURM_ARRAY_TASK_MAX={}", highest),
            fmt::format("SLURM_ARRAY_TASK_STEP={}", request.array.front().step)};
}

std::vector<std::string> scriptCommandWithoutSlurm(const JobSpec& spec, const SweepPoint& run, std::int64_t position) {
    std::string script = spec.script.value();
    const ScriptRequest request(script);
    std::string lead = "export SLURM_JOB_ID=$PITWALL_JOB_ID SLURM_JOBID=$PITWALL_JOB_ID SLURM_SUBMIT_DIR=\"$PWD\"";
    for (const std::string& entry :
         overlaid(allocationVariables(spec, request), arrayVariables(request, run.bindings())))
        lead += ' ' + shellQuoted(entry);
    if (!request.array.empty())
        lead += fmt::format(" SLURM_ARRAY_JOB_ID=$((PITWALL_JOB_ID - {}))", position);
    lead += "\n[ \"$PITWALL_ATTEMPT\" = 1 ] || export SLURM_RESTART_COUNT=$((PITWALL_ATTEMPT - 1))\n";
    if (const auto folder = request.directives.valueOf("chdir"))
        lead += fmt::format("cd -- {} || exit\n", shellQuoted(*folder));

    auto words = scriptCommand(script, run.shownCommand());
    if (isShell(programOf(interpreterOf(script)))) {
        // All on the first line, so that the shell's messages name the script's own line numbers.
        std::string functions = fmt::format(standIns, request.tasksPerNode);
        std::ranges::replace(functions, '\n', ' ');
        *std::ranges::find(words, script) = functions + ' ' + script;
    }
    words.insert(words.begin(), {"/bin/sh", "-c", lead + "exec \"$@\"", "sh"});
    return words;
}

} // namespace pitwall
