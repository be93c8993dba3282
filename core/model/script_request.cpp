#include "core/model/script_request.h"

#include "core/base/field_reader.h"

#include <algorithm>
#include <set>

namespace pitwall {
namespace {

constexpr std::int64_t largestNumber = 1'000'000'000;

[[noreturn]] void refuseValue(const SbatchOption& option, std::string_view example) {
    refuseField("script", fmt::format("line {}: {} cannot be read; write something like --{}={}", option.line,
                                      abbreviated(option.text(), 60), option.name, example));
}

std::int64_t numberIn(std::string_view text, const SbatchOption& option, std::string_view example) {
    const auto number = parseInteger(text);
    if (!number || *number < 0 || *number > largestNumber)
        refuseValue(option, example);
    return *number;
}

/// Of a range such as "2-4", the least.
std::optional<int> leastOf(const SbatchOption* option) {
    if (!option)
        return std::nullopt;
    const std::string value = option->value.value_or("");
    const auto count = numberIn(value.substr(0, value.find_first_of("-,")), *option, "2");
    return static_cast<int>(std::clamp<std::int64_t>(count, 1, static_cast<std::int64_t>(maxCpus)));
}

/// With no unit it is in mebibytes. Zero, for all that a node has, is no size.
std::optional<Bytes> memoryOf(const SbatchOption* option, double times) {
    if (!option)
        return std::nullopt;
    const std::string text = lowercased(option->value.value_or(""));
    const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const std::string unit = digits == text.size() ? "m" : text.substr(digits);
    const auto power = std::string_view("kmgt").find(unit.front());
    if (power == std::string_view::npos || (unit.size() > 1 && unit.substr(1) != "b"))
        refuseValue(*option, "16G");
    const auto size = static_cast<double>(numberIn(text.substr(0, digits), *option, "16G")) * times *
                      static_cast<double>(kibibyte << (10 * power));
    return size > 0 ? std::optional(static_cast<Bytes>(std::min(size, 1e18))) : std::nullopt;
}

/// "MINUTES", "M:S", "H:M:S", "D-H", "D-H:M" or "D-H:M:S".
std::optional<Duration> timeLimitOf(const SbatchOption& option) {
    const std::string text = option.value.value_or("");
    if (isAmong(lowercased(text), {"unlimited", "infinite", "-1"}))
        return std::nullopt;
    const auto dash = text.find('-');
    const auto parts = split(text.substr(dash + 1), ':');
    if (parts.size() > 3)
        refuseValue(option, "4:00:00");
    std::int64_t seconds = dash == std::string::npos ? 0 : numberIn(text.substr(0, dash), option, "4:00:00") * 86'400;
    for (std::int64_t unit = dash != std::string::npos || parts.size() == 3 ? 3600 : 60; const auto& part : parts)
        seconds += numberIn(part, option, "4:00:00") * std::exchange(unit, unit / 60);
    return seconds > 0 ? std::optional(fromSeconds(static_cast<double>(seconds))) : std::nullopt;
}

/// "2", "a100:2", or in a list of GRES "gpu", "gpu:2" and "gpu:a100:2".
void readGpus(const SbatchOption& option, Resources& resources) {
    resources.gpus = 0;
    for (const std::string& item : split(option.value.value_or(""), ',')) {
        auto parts = split(item, ':');
        if (option.name == "gres" && parts.front() != "gpu")
            continue;
        if (option.name == "gres")
            parts.erase(parts.begin());
        const bool counts = !parts.empty() && (option.name != "gres" || parts.size() > 1 || parseInteger(parts.back()));
        const std::int64_t count = counts ? numberIn(parts.back(), option, option.name == "gres" ? "gpu:2" : "2") : 1;
        resources.gpus = static_cast<int>(std::min(resources.gpus + count, std::int64_t{1} << 20));
        if (parts.size() > (counts ? 1U : 0U) && count > 0)
            resources.gpuType = parts.front();
    }
}

Resources resourcesFrom(const Directives& directives, int nodes, int tasksPerNode) {
    Resources resources;
    for (const SbatchOption& option : directives.options) {
        if (!asksForGpus(option))
            continue;
        readGpus(option, resources);
        if (option.name == "gpus")
            resources.gpus = (resources.gpus + nodes - 1) / nodes;
        else if (option.name == "gpus-per-task")
            resources.gpus *= std::min(tasksPerNode, maxGpusPerJob + 1);
    }
    auto& [cpus, memory] = resources.requests;
    if (const auto perTask = leastOf(directives.find("cpus-per-task")))
        cpus = static_cast<double>(*perTask) * tasksPerNode;
    else if (const auto perGpu = leastOf(directives.find("cpus-per-gpu")); perGpu && resources.gpus > 0)
        cpus = static_cast<double>(*perGpu) * resources.gpus;
    memory = std::max({memoryOf(directives.find("mem"), 1),
                       memoryOf(directives.find("mem-per-cpu"), cpus.value_or(tasksPerNode)),
                       memoryOf(directives.find("mem-per-gpu"), resources.gpus)});
    return resources;
}

std::vector<ArrayRange> rangesOf(const SbatchOption& option, std::string_view text) {
    constexpr std::string_view example = "0-9%2";
    std::vector<ArrayRange> ranges;
    std::int64_t tasks = 0;
    for (const std::string& item :
         split(text.starts_with('[') && text.ends_with(']') ? text.substr(1, text.size() - 2) : text, ',')) {
        const auto stepped = split(item, ':');
        const auto ends = split(stepped.front(), '-');
        const ArrayRange range{numberIn(ends.front(), option, example), numberIn(ends.back(), option, example),
                               stepped.size() > 1 ? numberIn(stepped.back(), option, example) : 1};
        if (stepped.size() > 2 || ends.size() > 2 || range.step == 0 || range.last < range.first)
            refuseValue(option, example);
        if ((tasks += ranges.emplace_back(range).count()) > maxJobsPerSweep)
            refuseField("script", fmt::format("line {}: the array has more tasks than the limit of {}", option.line,
                                              maxJobsPerSweep));
    }
    return ranges;
}

} // namespace

bool asksForGpus(const SbatchOption& option) {
    return isAmong(option.name, {"gpus", "gpus-per-node", "gpus-per-task"}) ||
           (option.name == "gres" && mentions(',' + option.value.value_or(""), ",gpu"));
}

bool asksForCpus(const SbatchOption& option) {
    return isAmong(option.name, {"cpus-per-task", "cpus-per-gpu"});
}

bool asksForMemory(const SbatchOption& option) {
    return isAmong(option.name, {"mem", "mem-per-cpu", "mem-per-gpu"});
}

ScriptRequest::ScriptRequest(std::string_view script)
    : directives(directivesIn(script)),
      name(directives.valueOf("job-name")), cluster{.nodes = leastOf(directives.find("nodes")).value_or(0),
                                                    .partition = directives.valueOf("partition"),
                                                    .account = directives.valueOf("account"),
                                                    .requeues = !directives.find("no-requeue"),
                                                    .qos = directives.valueOf("qos"),
                                                    .constraint = directives.valueOf("constraint"),
                                                    .reservation = directives.valueOf("reservation"),
                                                    .clusters = directives.valueOf("clusters")} {
    const int nodes = std::max(cluster.nodes, 1);
    tasksPerNode = leastOf(directives.find("ntasks-per-node"))
                       .value_or((leastOf(directives.find("ntasks")).value_or(1) + nodes - 1) / nodes);
    resources = resourcesFrom(directives, nodes, tasksPerNode);
    if (const SbatchOption* time = directives.find("time"))
        timeLimit = timeLimitOf(*time);
    if (const SbatchOption* tasks = directives.find("array")) {
        const auto parts = split(tasks->value.value_or(""), '%');
        array = rangesOf(*tasks, parts.front());
        if (parts.size() > 1)
            maxParallel = static_cast<int>(std::min(numberIn(parts.back(), *tasks, "0-9%2"), maxJobsPerSweep));
    }
}

void ScriptRequest::applyTo(JobSpec& spec) const {
    spec.name = name ? name : spec.name;
    spec.timeLimit = timeLimit ? timeLimit : spec.timeLimit;
    if (resources != Resources())
        spec.resources = resources;
    std::erase_if(spec.parameters, [](const Parameter& parameter) { return parameter.name == arrayTaskParameter; });
    if (array.empty())
        return;
    std::set<std::int64_t> tasks;
    for (const auto& [first, last, step] : array) {
        for (std::int64_t task = first; task <= last; task += step)
            tasks.insert(tasks.end(), task);
    }
    Parameter& axis = spec.parameters.emplace_back(Parameter{std::string(arrayTaskParameter), {}});
    for (const std::int64_t task : tasks)
        axis.values.push_back(std::to_string(task));
    spec.maxParallel = maxParallel;
    // Slurm runs every task, however the first ones end.
    spec.haltAfter = 0;
}

std::vector<std::string> warningsAwayFromSlurm(std::string_view script) {
    std::vector<std::string> idle;
    for (const SbatchOption& option : directivesIn(script).options) {
        const bool applies =
            isAmong(option.name, {"job-name", "time", "array", "chdir", "ntasks", "ntasks-per-node"}) ||
            option.text() == "--nodes=1" || asksForCpus(option) || asksForMemory(option) ||
            (asksForGpus(option) && !mentions(option.text(), ","));
        if (!applies)
            idle.push_back(fmt::format("line {} ({})", option.line, abbreviated(option.text(), 60)));
    }
    if (idle.empty())
        return {};
    return {fmt::format("These #SBATCH lines do not apply without Slurm: {}.", abbreviated(join(idle, ", "), 2000))};
}

} // namespace pitwall
