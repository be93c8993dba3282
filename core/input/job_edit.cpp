#include "core/input/job_edit.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/model/job.h"

#include <algorithm>
#include <limits>
#include <set>

namespace pitwall {
namespace {

void readCommand(JobSpec& spec, const JobEdit& edit) {
    if (!edit.arguments && !edit.commandLine && !edit.lines)
        return;
    spec.lines = edit.lines.value_or(std::vector<std::string>());
    spec.command = edit.arguments.value_or(std::vector<std::string>());
    spec.shell = edit.shell;
    if (edit.arguments && edit.shell)
        spec.command = {join(*edit.arguments, " ")};
    if (!edit.commandLine)
        return;

    const auto parsed = parseCommandLine(*edit.commandLine);
    if (!parsed && !edit.shell)
        refuseField("command", parsed.error().message);
    spec.shell = edit.shell || parsed->needsShell;
    if (spec.shell) {
        spec.command = {std::string(trimmed(*edit.commandLine))};
    } else {
        spec.command = parsed->words;
        spec.environment = overlaid(std::move(spec.environment), parsed->assignments);
    }
}

void readParameters(std::vector<Parameter>& parameters, const std::vector<Parameter>& edits) {
    std::set<std::string_view> edited;
    for (const Parameter& edit : edits) {
        // A name that is given twice stays twice, for validation to refuse.
        const auto inherited = std::ranges::find(parameters, edit.name, &Parameter::name);
        if (edited.insert(edit.name).second && inherited != parameters.end())
            *inherited = edit;
        else
            parameters.push_back(edit);
    }
}

void readClusterOptions(ClusterOptions& options, const JobEdit& edit) {
    readCount(options.nodes, edit.nodes, "nodes", 0, std::numeric_limits<int>::max());
    readText(options.partition, edit.partition);
    readText(options.account, edit.account);
    readText(options.nameSpace, edit.nameSpace);
    readText(options.image, edit.image);
    options = options.over({.mounts = edit.mounts});
}

template <class T, class Format>
FieldText textOf(const std::optional<T>& value, Format format) {
    return value ? FieldText(format(*value)) : std::nullopt;
}

FieldText textUnless(int value, int usual) {
    return value == usual ? std::nullopt : FieldText(std::to_string(value));
}

ResourceMap mapFor(const HostAmounts& amounts) {
    return {.cpu = textOf(amounts.cpus, [](double cpus) { return fmt::format("{}", cpus); }),
            .memory = textOf(amounts.memoryBytes, bytesText)};
}

} // namespace

Result<JobSpec> applyEdit(JobSpec spec, const JobEdit& edit) {
    return tryCall([&] {
        readText(spec.name, edit.name);
        readCommand(spec, edit);
        spec.directory = edit.directory.value_or(spec.directory);
        spec.environment = overlaid(std::move(spec.environment), edit.environment);
        readText(spec.pythonEnvironment, edit.pythonEnvironment);
        spec.exportUuids = edit.exportUuids.value_or(spec.exportUuids);

        spec.resources = applyEdit(spec.resources, edit.resources).orThrow();
        readOptional(spec.timeLimit, edit.timeLimit, "time", parseDuration);
        readCount(spec.priority, edit.priority, "priority", -maxPriority, maxPriority);
        readCount(spec.retries, edit.retries, "retries", 0, maxRetries);
        spec.held = edit.held;
        spec.after = edit.after;

        readParameters(spec.parameters, edit.parameters);
        readCount(spec.maxParallel, edit.maxParallel, "max_parallel", 0, maxJobsPerSweep);
        readCount(spec.haltAfter, edit.haltAfter, "halt_after", 0, maxJobsPerSweep);
        readText(spec.workload, edit.workload);
        readText(spec.templateName, edit.templateName);
        readOptional(spec.longestWait, edit.longestWait, "longest_wait", parseDuration);
        readText(spec.target, edit.target);
        if (spec.target == localTarget)
            spec.target.reset();
        spec.onWorkers = edit.onWorkers.value_or(spec.onWorkers);
        readText(spec.workerDirectory, edit.workerDirectory);
        readClusterOptions(spec.cluster, edit);
        validate(spec).orThrow();
        return std::move(spec);
    });
}

JobEdit editFor(const JobSpec& spec) {
    const Resources& resources = spec.resources;
    return {.templateName = spec.templateName,
            .name = spec.name,
            .commandLine = spec.lines.empty() ? FieldText(commandText(spec.command, spec.shell)) : std::nullopt,
            .lines = spec.lines.empty() ? std::nullopt : std::optional(spec.lines),
            .shell = spec.shell,
            .directory = spec.directory,
            .environment = spec.environment,
            .pythonEnvironment = spec.pythonEnvironment,
            .exportUuids = spec.exportUuids,
            .resources = {.requests = mapFor(resources.requests),
                          .limits = mapFor(resources.limits),
                          .gpus = std::to_string(resources.gpus),
                          .gpuType = resources.gpuType,
                          .gpuMemory = textOf(resources.gpuMemoryBytes, bytesText),
                          .tpus = textUnless(resources.tpus, 0)},
            .timeLimit = textOf(spec.timeLimit, durationText),
            .priority = textUnless(spec.priority, 0),
            .retries = textUnless(spec.retries, 0),
            .held = spec.held,
            .after = spec.after,
            .parameters = spec.parameters,
            .maxParallel = textUnless(spec.maxParallel, 0),
            .haltAfter = textUnless(spec.haltAfter, defaultHaltAfter),
            .workload = spec.workload,
            .longestWait = textOf(spec.longestWait, durationText),
            .target = spec.target,
            .onWorkers = spec.onWorkers,
            .workerDirectory = spec.workerDirectory,
            .nodes = textUnless(spec.cluster.nodes, 0),
            .partition = spec.cluster.partition,
            .account = spec.cluster.account,
            .nameSpace = spec.cluster.nameSpace,
            .image = spec.cluster.image,
            .mounts = spec.cluster.mounts};
}

} // namespace pitwall
