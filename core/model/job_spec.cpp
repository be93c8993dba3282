#include "core/model/job_spec.h"

#include "core/base/field_reader.h"
#include "core/base/signal_names.h"
#include "core/model/interactive.h"
#include "core/model/job.h"
#include "core/model/metric_pattern.h"
#include "core/model/sampling.h"
#include "core/model/script_command.h"
#include "core/model/tpu.h"

#include <algorithm>
#include <climits>
#include <csignal>
#include <set>

namespace pitwall {
namespace {

// Linux refuses to start a program with a longer argument or variable.
constexpr std::size_t maxArgumentBytes = 128 * kibibyte - 1;
constexpr std::size_t maxScriptBytes = 100 * kibibyte;
constexpr std::size_t maxParameters = 256;
constexpr std::size_t mostTargetsInChoice = 16;
constexpr std::size_t maxExpressionBytes = 4 * kibibyte;

void validateArguments(const std::vector<std::string>& arguments, std::string_view field) {
    for (const std::string& argument : arguments) {
        if (argument.find('\0') != std::string::npos)
            refuseField(field, "it holds a NUL byte, which no program can receive");
        if (argument.size() > maxArgumentBytes)
            refuseField(field, "one entry is longer than Linux's limit of 128 KiB");
    }
}

void validateCommand(const JobSpec& spec) {
    if (spec.lines.empty() && (spec.command.empty() || trimmed(spec.command.front()).empty()))
        refuseField("command", "there is no command to run");
    if (!spec.lines.empty() && !spec.command.empty())
        refuseField("command", "give a command or a list of lines, not both");
    if (spec.shell && spec.command.size() > 1)
        refuseField("command", "a shell command is one piece of text");
    validateArguments(spec.command, "command");
    validateArguments(spec.lines, "command");
    if (!spec.script)
        return;
    if (spec.shell || !spec.lines.empty())
        refuseField("script", "a batch script cannot also be a shell command or a list of lines");
    if (spec.script->size() > maxScriptBytes || mentions(*spec.script, std::string_view("\0", 1)))
        refuseField("script", "it is longer than the limit of 100 KiB, or is not text");
    interpreterOf(*spec.script);
    validate(ScriptRequest(*spec.script).resources).orThrow();
}

void validateEnvironment(const Environment& environment) {
    validateArguments(environment, "env");
    for (const std::string& entry : environment) {
        if (entry.starts_with('=') || entry.find('=') == std::string::npos)
            refuseField("env", fmt::format("'{}' is not NAME=VALUE", abbreviated(variableName(entry), 40)));
    }
}

void validateParameters(const JobSpec& spec) {
    if (spec.parameters.size() > maxParameters)
        refuseField("params", fmt::format("there are more than {} parameters", maxParameters));
    std::set<std::string_view> names;
    for (const auto& [name, values] : spec.parameters) {
        if (!isIdentifier(name)) {
            refuseField(values.size() > 1 ? "sweep" : "params",
                        fmt::format("'{}' cannot name a parameter; use letters, digits and underscores",
                                    abbreviated(name, 40)));
        }
        if (!names.insert(name).second)
            refuseField("params", fmt::format("'{}' is given twice", name));
        if (values.empty())
            refuseField("sweep", fmt::format("'{}' has no values", name));
        validateArguments(values, "params");
    }
    if (runCount(spec) > maxJobsPerSweep)
        refuseField("sweep", fmt::format("the sweep has more runs than the limit of {}", maxJobsPerSweep));
}

void validateTarget(const JobSpec& spec) {
    validate(spec.cluster).orThrow();
    if (!spec.target && (spec.onWorkers || spec.workerDirectory))
        refuseField("on", "name the target on which the job is to run");
    if (!spec.target)
        return;
    const auto choice = spec.targetChoice();
    if (choice.empty() ? !isCloudName(spec.targetName()) || !isPlainName(spec.nodeName().value_or("any"))
                       : choice.size() > mostTargetsInChoice || !std::ranges::all_of(choice, isCloudName))
        refuseField("on", fmt::format("'{}' is not TARGET, TARGET/NODE, or a list of up to {} targets",
                                      abbreviated(*spec.target, 60), mostTargetsInChoice));
    if (!choice.empty() && spec.dask)
        refuseField("on", "a Dask cluster runs on one target");
    validateArguments({spec.workerDirectory.value_or("")}, "worker_cwd");
}

void validateTracking(const JobSpec& spec) {
    constexpr std::size_t mostPatterns = 32;
    const Objective& objective = spec.objective;
    if (objective.minimized && objective.maximized)
        refuseField("maximize", "give a metric to minimize or one to maximize, not both");
    if (objective.stopsEarly && !objective.metric())
        refuseField("early_stop", "name the metric that ranks the runs, with --minimize or --maximize");
    if (objective.firstRung != 0 && !objective.stopsEarly)
        refuseField("first_rung", "it is for a sweep with --early-stop");
    requireRange(objective.firstRung, "first_rung", 0, INT_MAX);
    validateArguments({spec.eventsDirectory.value_or("")}, "events_dir");
    if (spec.metricPatterns.size() > mostPatterns)
        refuseField("metric_pattern", fmt::format("there are more than {} patterns", mostPatterns));
    for (const std::string& pattern : spec.metricPatterns)
        MetricPattern::parse(pattern).orThrow();
}

void validateInteractive(const JobSpec& spec) {
    const char* what = spec.terminal ? "a shell" : "a notebook";
    if (runCount(spec) > 1 || !spec.lines.empty() || spec.script)
        refuseField("command", fmt::format("{} runs one command, and no sweep, list or batch script", what));
    if (spec.labelledRanks() > 0 || spec.onWorkers)
        refuseField(spec.onWorkers ? "on_workers" : "nodes", fmt::format("{} is one process on one node", what));
    if (spec.terminal && (spec.retries > 0 || spec.preemptible))
        refuseField(spec.preemptible ? "preemptible" : "retries", "a shell cannot be started again without you");
    if (spec.notebook && spec.shell)
        refuseField("command", "a notebook's command is Jupyter and its options, with no shell syntax");
    if (spec.notebook && lookUp(spec.environment, notebookTokenVariable) <= "")
        refuseField("env", fmt::format("a notebook needs its token, in {}", notebookTokenVariable));
}

void validateResuming(const JobSpec& spec) {
    validateArguments(spec.resumeArguments, "resume_args");
    if (spec.script && !spec.resumeArguments.empty())
        refuseField("resume_args", "a batch script runs as written; have it test $PITWALL_ATTEMPT");
}

void validateStopSignal(const std::string& name) {
    const auto signal = parseSignal(name);
    if (!signal)
        refuseField("stop_signal", signal.error().message);
    if (*signal == SIGSTOP || *signal == SIGTSTP || *signal == SIGCONT)
        refuseField("stop_signal", signalName(*signal) + " pauses or continues a program, and does not ask it to end");
}

} // namespace

std::string JobSpec::targetName() const {
    return target ? target->substr(0, target->find('/')) : std::string(localTarget);
}

std::optional<std::string> JobSpec::nodeName() const {
    const auto slash = target ? target->find('/') : std::string::npos;
    return slash == std::string::npos ? std::nullopt : std::optional(target->substr(slash + 1));
}

std::vector<std::string> JobSpec::targetChoice() const {
    return target && mentions(*target, ",") ? split(*target, ',') : std::vector<std::string>();
}

int JobSpec::labelledRanks() const {
    const int ranks = script ? 1 : std::max(cluster.nodes, 1) * std::max(cluster.tasksPerNode, 1);
    return ranks > 1 ? ranks : 0;
}

double JobSpec::cpusReservedHere() const {
    return target || (dask && dask->isScheduler) ? resources.requests.cpus.value_or(0) : resources.reservedCpus();
}

Status validate(const JobSpec& spec) {
    return tryCall([&] {
        validateCommand(spec);
        validateEnvironment(spec.environment);
        validate(spec.resources).orThrow();
        validateSampling(spec);
        validateParameters(spec);
        validateTracking(spec);
        validateTarget(spec);
        validateResuming(spec);
        if (spec.terminal || spec.notebook)
            validateInteractive(spec);
        if (spec.stopping.signal)
            validateStopSignal(*spec.stopping.signal);
        validateArguments({spec.directory}, "cwd");
        requireRange(spec.priority, "priority", -maxPriority, maxPriority);
        requireRange(spec.retries, "retries", 0, maxRetries);
        requireRange(spec.maxParallel, "max_parallel", 0, maxJobsPerSweep);
        requireRange(spec.haltAfter, "halt_after", 0, maxJobsPerSweep);
        requireRange(spec.haltInARow, "halt_in_a_row", 0, maxJobsPerSweep);
        if (spec.name && spec.name->size() > maxNameBytes)
            refuseField("name", fmt::format("the name is longer than {} bytes", maxNameBytes));
        if (spec.workload && spec.workload->size() > maxExpressionBytes)
            refuseField("workload", fmt::format("the expression is longer than {} bytes", maxExpressionBytes));
        return Done{};
    });
}

std::string commandFamily(const JobSpec& spec) {
    const std::string_view separator("\0", 1);
    return fmt::format("command {:x}", stableHash(join({join(spec.command, separator),
                                                        join(spec.lines, separator) + spec.script.value_or(""),
                                                        spec.workload.value_or(""), spec.directory, spec.targetName()},
                                                       separator)));
}

JobSpec withoutVariableValues(JobSpec spec) {
    for (std::string& entry : spec.environment)
        entry.resize(variableName(entry).size());
    return spec;
}

} // namespace pitwall
