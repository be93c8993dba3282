#include "core/targets/slurm/submit_options.h"

#include "core/base/field_reader.h"
#include "core/model/interactive.h"
#include "core/model/script_request.h"
#include "core/model/sweep.h"
#include "core/targets/slurm/batch_script.h"
#include "core/targets/slurm/dask_job.h"
#include "core/targets/slurm/slurm_text.h"
#include "core/targets/slurm/task_command.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

class OptionList {
public:
    /// In place of any of that name. The site's filters see one request, not several that contradict each other.
    void set(const SbatchOption& option) {
        const auto earlier = std::ranges::find(m_options, option.name, &SbatchOption::name);
        if (earlier == m_options.end())
            m_options.push_back(option);
        else if (option.name == "dependency" || (option.name == "gres" && !asksForGpus(option)))
            earlier->value = earlier->value.value_or("") + ',' + option.value.value_or("");
        else
            *earlier = option;
    }
    void set(const char* name, const auto& value) { set({name, fmt::format("{}", value)}); }
    void setKnown(const char* name, const auto& value) {
        if (value)
            set(name, *value);
    }
    void drop(bool (*isUnwanted)(const SbatchOption&)) { std::erase_if(m_options, isUnwanted); }
    std::vector<SbatchOption> take() { return std::move(m_options); }

private:
    std::vector<SbatchOption> m_options;
};

/// The wrapper or the spec sees to these.
bool isNotPassedOn(const SbatchOption& option) {
    return isAmong(option.name,
                   {"array", "chdir", "clusters", "comment", "error", "help", "no-requeue", "open-mode", "output",
                    "parsable", "quiet", "requeue", "test-only", "usage", "version", "wait", "wrap"});
}

void setGpus(const JobSpec& spec, OptionList& options) {
    const Resources& resources = spec.resources;
    const std::string spelling = spec.cluster.gpuOption.value_or("gres");
    const std::string type = resources.gpuType ? *resources.gpuType + ':' : "";
    if (resources.gpus == 0 || spelling == "none")
        return;
    const int count = resources.gpus * (spelling == "gpus" ? std::max(spec.cluster.nodes, 1) : 1);
    options.set({spelling, fmt::format("{}{}{}", spelling == "gres" ? "gpu:" : "", type, count)});
}

/// `written` is what the user's script asks for. Where the spec agrees with that, the script's own words stand.
void setResources(const JobSpec& spec, const ScriptRequest& written, OptionList& options) {
    const Resources& resources = spec.resources;
    if (std::tie(resources.gpus, resources.gpuType) != std::tie(written.resources.gpus, written.resources.gpuType)) {
        options.drop([](const SbatchOption& option) { return asksForGpus(option) || option.name == "gres"; });
        setGpus(spec, options);
        for (const std::string& other : split(written.directives.valueOf("gres").value_or("gpu"), ',')) {
            if (!other.starts_with("gpu"))
                options.set("gres", other);
        }
    }
    if (const auto cpus = std::max(resources.requests.cpus, resources.limits.cpus);
        cpus != written.resources.requests.cpus) {
        options.drop(asksForCpus);
        const int tasks = spec.cluster.tasksPerNode > 0 ? spec.cluster.tasksPerNode : written.tasksPerNode;
        if (cpus)
            options.set("cpus-per-task", std::ceil(*cpus / tasks));
    }
    if (const auto memory = std::max(resources.requests.memoryBytes, resources.limits.memoryBytes);
        memory != written.resources.requests.memoryBytes) {
        options.drop(asksForMemory);
        if (memory)
            options.set("mem", fmt::format("{}M", (*memory - 1) / mebibyte + 1));
    }
    if (spec.timeLimit != written.timeLimit) {
        options.drop([](const SbatchOption& option) { return option.name == "time"; });
        if (spec.timeLimit)
            options.set("time", std::chrono::ceil<std::chrono::minutes>(*spec.timeLimit).count());
    }
    if (!spec.script || spec.cluster.nodes != written.cluster.nodes)
        options.set("nodes", std::max(spec.cluster.nodes, 1));
    // With this option Lightning leaves it to srun to start its ranks.
    if (spec.cluster.tasksPerNode > 0 || spec.labelledRanks() > 0)
        options.set("ntasks-per-node", std::max(spec.cluster.tasksPerNode, 1));
}

void setDependencies(const RemoteBatch& submission, OptionList& options) {
    std::string parents;
    for (const Ticket& parent : submission.parents)
        parents += ':' + parent.id;
    if (!parents.empty()) {
        options.set("dependency", "afterok" + parents);
        options.set("kill-on-invalid-dep", "yes");
    }
    // A cap holds for one array, so the pieces of a sweep go one after the other.
    std::set<std::string> pieces;
    for (const Ticket& run : submission.earlierRuns)
        pieces.insert(run.id.substr(0, run.id.find('_')));
    if (!pieces.empty())
        options.set("dependency", fmt::format("afterany:{}", fmt::join(pieces, ":")));
}

std::string jobNameFor(const RemoteBatch& submission) {
    const JobSpec& spec = submission.spec;
    std::string name =
        isArray(submission) ? batchName(spec) : SweepPoint(spec, submission.runs.front().position).name();
    // A command's is only a label, while a script may build paths from its own.
    std::ranges::replace_if(
        name,
        [&](char each) {
            return !spec.script && !isPlainName(std::string{'_', each});
        },
        '_');
    return name;
}

/// Those of a target's further options that the job has not settled in another way.
std::vector<std::string> unsettled(const std::vector<std::string>& defaults, const JobSpec& spec) {
    const Resources& resources = spec.resources;
    const ClusterOptions& own = spec.cluster;
    const Directives written = directivesIn(spec.script.value_or(""));
    const std::map<std::string, bool> given{{"time", spec.timeLimit.has_value()},
                                            {"partition", own.partition.has_value()},
                                            {"account", own.account.has_value()},
                                            {"qos", own.qos.has_value()},
                                            {"constraint", own.constraint.has_value()},
                                            {"reservation", own.reservation.has_value()},
                                            {"nodes", own.nodes > 0},
                                            {"ntasks-per-node", own.tasksPerNode > 0},
                                            {"nodelist", spec.nodeName().has_value()}};
    std::vector<std::string> kept;
    for (const SbatchOption& option : extraSbatchOptions(defaults)) {
        const bool isSettled =
            (written.find(option.name) && option.name != "gres") ||
            (given.contains(option.name) && given.at(option.name)) || (asksForGpus(option) && resources.gpus > 0) ||
            (asksForCpus(option) && (resources.requests.cpus || resources.limits.cpus)) ||
            (asksForMemory(option) && (resources.requests.memoryBytes || resources.limits.memoryBytes));
        if (!isSettled)
            kept.push_back(option.text());
    }
    return kept;
}

void reviewScript(const JobSpec& spec, std::vector<std::string>& warnings) {
    for (const SbatchOption& option : directivesIn(spec.script.value()).options) {
        if (option.name == "wrap")
            refuseField("script", fmt::format("line {}: --wrap would run in place of the script", option.line));
        if (isAmong(option.name, {"comment", "help", "parsable", "quiet", "test-only", "usage", "version", "wait"}))
            warnings.push_back(fmt::format("Line {} of the script does not apply: Pitwall keeps --{} for itself.",
                                           option.line, option.name));
    }
}

} // namespace

std::string beginningText(TimePoint time) {
    return fmt::format("now+{}",
                       std::chrono::ceil<std::chrono::seconds>(std::max(time - wallClock(), Duration())).count());
}

bool isArray(const RemoteBatch& submission) {
    const auto& parameters = submission.spec.parameters;
    return submission.runs.size() > 1 || submission.runs.front().index > 0 ||
           (submission.spec.script && std::ranges::count(parameters, arrayTaskParameter, &Parameter::name) > 0);
}

std::vector<SbatchOption> submitOptions(const RemoteBatch& submission) {
    const JobSpec& spec = submission.spec;
    const ClusterOptions& cluster = spec.cluster;
    const ScriptRequest written(spec.script.value_or(""));
    OptionList options;
    for (const SbatchOption& option : written.directives.options)
        options.set(option);
    options.drop(isNotPassedOn);

    options.set("job-name", jobNameFor(submission));
    options.set("comment", submission.token);
    options.set("output", isArray(submission) ? "%a.log" : "0.log");
    options.set("open-mode", "append");
    options.set({cluster.requeues == true || submission.retries > 0 ? "requeue" : "no-requeue"});
    if (std::vector<int> indices; isArray(submission)) {
        std::ranges::transform(submission.runs, std::back_inserter(indices), &ClusterRun::index);
        options.set("array", rangesText(indices) + (submission.cap > 0 ? fmt::format("%{}", submission.cap) : ""));
    }
    options.setKnown("partition", cluster.partition);
    options.setKnown("account", cluster.account);
    options.setKnown("qos", cluster.qos);
    options.setKnown("constraint", cluster.constraint);
    options.setKnown("reservation", cluster.reservation);
    options.setKnown("nodelist", spec.nodeName());
    setResources(spec, written, options);
    if (spec.priority < 0)
        options.set("nice", -spec.priority);
    if (spec.beginsAt > wallClock())
        options.set("begin", beginningText(spec.beginsAt.value_or(TimePoint())));
    if (const auto before = cluster.signalBefore)
        options.set("signal", fmt::format("B:{}@{}", warningSignalOf(spec).value(),
                                          std::chrono::ceil<std::chrono::seconds>(*before).count()));
    for (const SbatchOption& option : extraSbatchOptions(cluster.sbatch)) {
        if (asksForMemory(option))
            options.drop(asksForMemory);
        if (asksForCpus(option))
            options.drop(asksForCpus);
        options.set(option);
    }
    setDependencies(submission, options);
    return options.take();
}

JobSpec completeForSlurm(JobSpec spec, const Target& target, const Environment& submitter, const Site&) {
    ClusterOptions defaults = target.defaults;
    defaults.sbatch = unsettled(defaults.sbatch, spec);
    if (spec.script) {
        // It starts its own tasks and containers.
        defaults.nodes = defaults.tasksPerNode = 0;
        defaults.image.reset();
        defaults.mounts.clear();
        defaults = ScriptRequest(*spec.script).cluster.over(defaults);
    }
    for (const auto& [name, field] :
         {std::pair("SBATCH_PARTITION", &ClusterOptions::partition),
          std::pair("SBATCH_ACCOUNT", &ClusterOptions::account), std::pair("SBATCH_QOS", &ClusterOptions::qos),
          std::pair("SBATCH_CONSTRAINT", &ClusterOptions::constraint),
          std::pair("SBATCH_RESERVATION", &ClusterOptions::reservation)}) {
        // They are meant for this machine's Slurm.
        if (const auto value = target.host ? std::nullopt : lookUp(submitter, name); value > "")
            defaults.*field = value;
    }
    spec.cluster = spec.cluster.over(defaults);
    validate(spec.cluster).orThrow();
    // The tunnel ends on the login node.
    if (spec.notebook)
        setVariable(spec.environment, notebookAddressVariable, "0.0.0.0");
    return spec.dask ? daskJobOnSlurm(std::move(spec)) : spec;
}

std::vector<std::string> reviewForSlurm(const Target& target, const JobSpec& spec) {
    const auto& [requests, limits, gpus, gpuType, gpuMemory, tpus] = spec.resources;
    if (gpuType && !isPlainName(*gpuType))
        refuseField("gpu_type", fmt::format("'{}' is not a GRES type, such as a100", abbreviated(*gpuType, 40)));
    if (gpuType && spec.cluster.gpuOption == "none")
        refuseField("gpu_type", "GPUs are not asked for at this site, so choose their type with --constraint");
    if (spec.priority > 0)
        refuseField("priority", "Slurm lets users only lower a job's priority");
    if (requests.cpus && limits.cpus && requests.cpus != limits.cpus)
        refuseField("limits.cpu", "in Slurm the request is the limit, so the two cannot differ");
    if (requests.memoryBytes && limits.memoryBytes && requests.memoryBytes != limits.memoryBytes)
        refuseField("limits.memory", "in Slurm the request is the limit, so the two cannot differ");
    if (const auto& wanted = spec.cluster.clusters; wanted != target.defaults.clusters)
        refuseField("clusters",
                    fmt::format("a target stands for one cluster, and {} is not {}; add one with --clusters {}",
                                target.name, wanted.value(), wanted.value()));
    if (spec.cluster.signalBefore && spec.timeLimit && spec.cluster.signalBefore >= spec.timeLimit)
        refuseField("signal_before", "it must be shorter than the time limit");
    if (spec.stopping.signal && !spec.cluster.signalBefore)
        refuseField("stop_signal", "Slurm cannot honour a stop signal, except as the one that --signal-before sends");
    if (spec.stopping.signal && !isAmong(warningSignalOf(spec).value(), {"USR1", "USR2", "HUP", "URG"}))
        refuseField("stop_signal", "ahead of the time limit Slurm can pass on USR1, USR2, HUP or URG");
    reviewContainer(spec);

    std::vector<std::string> warnings;
    if (spec.script)
        reviewScript(spec, warnings);
    else if (spec.timeLimit && *spec.timeLimit % std::chrono::minutes(1) != Duration())
        warnings.emplace_back("Slurm counts in minutes, so the time limit is rounded up.");
    if (hasDirectives(target.setup.value_or("")))
        warnings.push_back(fmt::format("The #SBATCH lines in {0}'s set-up script are only comments. Give them with: "
                                       "pitwall target set {0} --sbatch=OPTION",
                                       target.name));
    return warnings;
}

} // namespace pitwall
