#include "core/input/job_fields.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/base/signal_names.h"
#include "core/model/job.h"
#include "core/model/job_spec.h"
#include "core/model/target.h"

#include <algorithm>
#include <climits>

namespace pitwall {
namespace {

using Shape = JobField::Shape;
using Side = JobField::Side;
using Access = JobField::Access;
using Tab = JobField::Tab;
using Items = std::vector<std::string>;
using Written = std::optional<FieldValue>;

// Each of these gives the access to one type of member. `path` leads to it from a JobSpec.

template <auto... path>
constexpr Access asText() {
    return {[](JobSpec& spec, const FieldValue& value, std::string_view) {
                readText((spec.*....*path), std::get<std::string>(value));
            },
            [](const JobSpec& spec) { return Written((spec.*....*path)); }};
}

template <auto... path>
constexpr Access asSwitch() {
    return {[](JobSpec& spec, const FieldValue& value, std::string_view) { (spec.*....*path) = std::get<bool>(value); },
            [](const JobSpec& spec) { return (spec.*....*path) ? Written(true) : std::nullopt; }};
}

template <auto... path>
Written writeCount(const JobSpec& spec) {
    static const JobSpec defaults;
    const int count = (spec.*....*path);
    return count == (defaults.*....*path) ? std::nullopt : Written(std::to_string(count));
}

template <int lowest, int highest, auto... path>
constexpr Access asCount() {
    return {[](JobSpec& spec, const FieldValue& value, std::string_view key) {
                readCount((spec.*....*path), std::get<std::string>(value), key, lowest, highest);
            },
            writeCount<path...>};
}

template <auto format, auto... path>
Written writeWith(const JobSpec& spec) {
    const auto& value = (spec.*....*path);
    return value ? Written(format(*value)) : std::nullopt;
}

template <auto... path>
constexpr Access asDuration() {
    return {[](JobSpec& spec, const FieldValue& value, std::string_view key) {
                readOptional((spec.*....*path), std::get<std::string>(value), key, parseDuration);
            },
            writeWith<durationText, path...>};
}

template <auto... path>
Written writeList(const JobSpec& spec) {
    return (spec.*....*path).empty() ? std::nullopt : Written((spec.*....*path));
}

std::string exactCpus(double cpus) {
    return fmt::format("{}", cpus);
}

Written writeCommand(const JobSpec& spec) {
    return spec.lines.empty() ? Written(commandText(spec.command, spec.shell)) : std::nullopt;
}

void readDirectory(JobSpec& spec, const FieldValue& value, std::string_view) {
    spec.directory = std::get<std::string>(value);
}

void readVariables(JobSpec& spec, const FieldValue& value, std::string_view) {
    spec.environment = overlaid(std::move(spec.environment), std::get<Items>(value));
}

void readPlace(JobSpec& spec, const FieldValue& value, std::string_view) {
    std::vector<std::string> names;
    for (const std::string& name : split(std::get<std::string>(value), ',')) {
        if (!trimmed(name).empty() && std::ranges::count(names, trimmed(name)) == 0)
            names.emplace_back(trimmed(name));
    }
    readText(spec.target, join(names, ","));
    if (spec.target == localTarget)
        spec.target.reset();
}

/// The items are added to a template's.
template <auto list>
constexpr Access asClusterList() {
    return {[](JobSpec& spec, const FieldValue& value, std::string_view) {
                ClusterOptions given;
                given.*list = std::get<Items>(value);
                spec.cluster.*list =
                    (list == &ClusterOptions::mounts ? spec.cluster.over(given) : given.over(spec.cluster)).*list;
            },
            writeList<&JobSpec::cluster, list>};
}

void readRequeue(JobSpec& spec, const FieldValue& value, std::string_view) {
    spec.cluster.requeues = std::get<bool>(value);
}

void readPodPatch(JobSpec& spec, const FieldValue& value, std::string_view) {
    const auto& text = std::get<std::string>(value);
    spec.cluster.podPatch = trimmed(text).empty() ? std::nullopt : std::optional(text);
}

void readParents(JobSpec& spec, const FieldValue& value, std::string_view) {
    spec.after = std::get<Items>(value);
    std::erase(spec.after, "");
}

void readBeginning(JobSpec& spec, const FieldValue& value, std::string_view key) {
    readOptional(spec.beginsAt, std::get<std::string>(value), key,
                 [](std::string_view text) { return parseFutureTime(text, wallClock()); });
}

void readResumeArguments(JobSpec& spec, const FieldValue& value, std::string_view key) {
    // After a word, so that one like resume=true is not taken for a variable.
    const auto parsed = parseCommandLine("program " + std::get<std::string>(value));
    if (!parsed || parsed->needsShell)
        refuseField(key,
                    parsed ? "they are plain words; quote any $, * or other shell syntax" : parsed.error().message);
    spec.resumeArguments.assign(parsed->words.begin() + 1, parsed->words.end());
}

Written writeResumeArguments(const JobSpec& spec) {
    return spec.resumeArguments.empty() ? std::nullopt : Written(commandText(spec.resumeArguments, false));
}

/// Unlike other durations, it can be zero.
void readGrace(JobSpec& spec, const FieldValue& value, std::string_view key) {
    const std::string_view text = trimmed(std::get<std::string>(value));
    const auto grace = parseDuration(text);
    if (!grace && !text.empty())
        refuseField(key, grace.error().message);
    spec.stopping.grace = grace ? std::optional(*grace) : std::nullopt;
}

void readStopSignal(JobSpec& spec, const FieldValue& value, std::string_view) {
    readText(spec.stopping.signal, std::get<std::string>(value));
    if (const auto signal = parseSignal(spec.stopping.signal.value_or("")))
        spec.stopping.signal = signalName(*signal);
}

void readPatterns(JobSpec& spec, const FieldValue& value, std::string_view) {
    spec.metricPatterns = std::get<Items>(value);
}

constexpr auto ofObjective = &JobSpec::objective;
constexpr auto ofStopping = &JobSpec::stopping;
constexpr auto ofResources = &JobSpec::resources;
constexpr auto ofCluster = &JobSpec::cluster;

constexpr JobField allJobFields[]{
    {.key = "command",
     .shape = Shape::Command,
     .row = {Tab::Top, Side::Whole, 1, "Command", "python train.py --lr 3e-4"},
     .access = {.write = writeCommand}},
    {.key = "name",
     .flag = {"Options", "--name", "NAME", "A name to show; {K} becomes a parameter's value"},
     .row = {Tab::Top, Side::Left, 0, "Name", "From the command"},
     .access = asText<&JobSpec::name>()},
    {.key = "cwd",
     .flag = {"Options", "--cwd", "DIR", "Where it runs (default: here)"},
     .row = {Tab::Top, Side::Whole, 2, "Directory", ""},
     .access = {readDirectory, [](const JobSpec& spec) { return Written(spec.directory); }}},
    {.key = "env",
     .shape = Shape::Variables,
     .flag = {"Options", "--env", "K=V", "Set a variable on top of your environment"},
     .row = {Tab::Variables, Side::Whole, 1, "Variables", "NAME=value, one a line"},
     .access = {readVariables, writeList<&JobSpec::environment>}},
    {.key = "python_env",
     .shape = Shape::Choice,
     .flag = {"Options", "--python-env", "NAME|DIR", "Activate a conda environment or virtualenv"},
     .row = {Tab::Top, Side::Whole, 3, "Python", "As inherited; or pick a conda environment or virtualenv"},
     .access = asText<&JobSpec::pythonEnvironment>(),
     .need = {"an environment of this machine; activate one in the target's set-up script"}},
    {.key = "shell",
     .shape = Shape::Switch,
     .flag = {"Options", "--shell", "", "Run the command with bash"},
     .access = {.write = asSwitch<&JobSpec::shell>().write}},
    {.key = "script",
     .shape = Shape::Document,
     .flag = {"Options", "--script", "FILE", "Run a Slurm batch script as written; the command is its arguments"},
     .access = {.write = asText<&JobSpec::script>().write}},
    {.key = "freeze",
     .shape = Shape::Switch,
     .flag = {"Options", "--freeze", "", "Run the code as it is now, whatever is edited later"},
     .row = {Tab::Top, Side::Whole, 4, "", "Freeze the code as it is now, so that later edits do not change the job"},
     .access = asSwitch<&JobSpec::freezes>(),
     .need = {"frozen code"}},
    {.key = "template",
     .flag = {"Options", "--template", "NAME", "Start from a saved template"},
     .access = asText<&JobSpec::templateName>()},

    {.key = "gpus",
     .flag = {"Resources", "--gpus", "N", "Number of GPUs (default: none)"},
     .row = {Tab::Top, Side::Right, 0, "GPUs", "None"},
     .access = {.write = writeCount<ofResources, &Resources::gpus>},
     .need = {"GPUs"}},
    {.key = "gpu_memory",
     .flag = {"Resources", "--gpu-mem", "SIZE", "Memory on each GPU; lets the job share cards"},
     .row = {Tab::Resources, Side::Left, 1, "GPU memory", "Whole card; 20Gi shares it"},
     .access = {.write = writeWith<bytesText, ofResources, &Resources::gpuMemoryBytes>},
     .need = {"sharing a card by memory"}},
    {.key = "gpu_type",
     .shape = Shape::Choice,
     .flag = {"Resources", "--gpu-type", "TYPE", "Words of the card's name, such as A100"},
     .row = {Tab::Resources, Side::Right, 1, "GPU type", "Any", &TargetChoices::gpuTypes},
     .access = {.write = asText<ofResources, &Resources::gpuType>().write}},
    {.key = "gpu_uuids",
     .shape = Shape::Switch,
     .flag = {"Resources", "--gpu-uuids", "", "Put UUIDs in CUDA_VISIBLE_DEVICES"},
     .row = {Tab::Variables, Side::Whole, 2, "", "Put UUIDs in CUDA_VISIBLE_DEVICES, in place of indices"},
     .access = asSwitch<&JobSpec::exportUuids>(),
     .need = {"UUIDs in CUDA_VISIBLE_DEVICES"}},
    {.key = "requests", .shape = Shape::Map},
    {.key = "requests.cpu",
     .flag = {"Resources", "--cpu", "N", "CPUs to reserve (default: 1, or none with GPUs)"},
     .row = {Tab::Resources, Side::Left, 2, "CPUs to reserve", "1, or none with GPUs"},
     .access = {.write = writeWith<exactCpus, ofResources, &Resources::requests, &HostAmounts::cpus>}},
    {.key = "requests.memory",
     .flag = {"Resources", "--mem", "SIZE", "Memory to reserve"},
     .row = {Tab::Resources, Side::Left, 3, "Memory to reserve", "None"},
     .access = {.write = writeWith<bytesText, ofResources, &Resources::requests, &HostAmounts::memoryBytes>}},
    {.key = "limits", .shape = Shape::Map},
    {.key = "limits.cpu",
     .flag = {"Resources", "--cpu-limit", "N", "CPUs that it may use at most"},
     .row = {Tab::Resources, Side::Right, 2, "CPU limit", "None"},
     .access = {.write = writeWith<exactCpus, ofResources, &Resources::limits, &HostAmounts::cpus>},
     .need = {"a CPU limit"}},
    {.key = "limits.memory",
     .flag = {"Resources", "--mem-limit", "SIZE", "End it above this much memory"},
     .row = {Tab::Resources, Side::Right, 3, "Memory limit", "None; or like 64Gi"},
     .access = {.write = writeWith<bytesText, ofResources, &Resources::limits, &HostAmounts::memoryBytes>},
     .need = {"a memory limit"}},
    {.key = "patch", .shape = Shape::Switch},
    {.key = "time",
     .flag = {"Resources", "--time", "DURATION", "End it after this long"},
     .row = {Tab::Top, Side::Right, 1, "Time limit", "None; or like 2h30m"},
     .access = asDuration<&JobSpec::timeLimit>()},

    {.key = "grace",
     .flag = {"Stopping", "--grace", "DURATION", "Time to save after the stop signal, before SIGKILL (default: 10s)"},
     .row = {Tab::Stopping, Side::Whole, 1, "Time to save", "10s, from the signal until it is forced to end"},
     .access = {readGrace, writeWith<durationText, ofStopping, &StopPolicy::grace>},
     .need = {"a grace period of the job's own"}},
    {.key = "stop_signal",
     .flag = {"Stopping", "--stop-signal", "SIG", "What a kill or the time limit sends first (default: TERM)"},
     .row = {Tab::Stopping, Side::Whole, 2, "Stop signal", "TERM; or like INT or USR1"},
     .access = {readStopSignal, asText<ofStopping, &StopPolicy::signal>().write},
     .need = {"a stop signal"}},
    {.key = "wait_background",
     .shape = Shape::Switch,
     .flag = {"Stopping", "--wait-background", "", "Wait for what it leaves in the background, and do not end that"},
     .row = {Tab::Stopping, Side::Whole, 3, "", "Wait for what it leaves in the background, and do not end that"},
     .access = asSwitch<ofStopping, &StopPolicy::waitsForBackground>(),
     .need = {"waiting for background processes"}},

    {.key = "preemptible",
     .shape = Shape::Switch,
     .flag = {"Stopping", "--preemptible", "", "Give way to a job of higher priority: save, and go back to the queue"},
     .row = {Tab::Stopping, Side::Whole, 4, "",
             "Pre-emptible: give way to a higher priority, and go back to the queue"},
     .access = asSwitch<&JobSpec::preemptible>(),
     .need = {"pre-emption by priority"}},
    {.key = "resume_args",
     .flag = {"Stopping", "--resume-args", "ARGS", "Add these from its second attempt on, like --resume-args=--resume"},
     .row = {Tab::Stopping, Side::Whole, 5, "To resume", "Arguments from its second attempt on, like --resume last.pt"},
     .access = {readResumeArguments, writeResumeArguments}},

    {.key = "tpus",
     .flag = {"TPUs", "--tpus", "N", "TPU chips of this host: 1, 2, 4 or 8"},
     .row = {Tab::Resources, Side::Left, 4, "TPU chips", "None; or 1, 2, 4 or 8"},
     .access = {.write = writeCount<ofResources, &Resources::tpus>},
     .need = {"a count of TPU chips"}},
    {.key = "on_workers",
     .shape = Shape::Switch,
     .flag = {"TPUs", "--on-workers", "", "Run on every worker of a Cloud TPU node, not on this machine"},
     .row = {Tab::Target, Side::Whole, 39, "", "Run on every worker of the node, not on this machine"},
     .access = asSwitch<&JobSpec::onWorkers>(),
     .need = {"a Cloud TPU's workers"}},

    {.key = "on",
     .shape = Shape::Choice,
     .flag = {"Targets", "--on", "TARGET[/NODE]",
              "Run on a target or one of its nodes; or with A,B on whichever has room"},
     .row = {Tab::Top, Side::Left, 1, "Target", "This machine; or local,lab"},
     .access = {readPlace, asText<&JobSpec::target>().write},
     .need = {"a choice of node", [](const JobSpec& spec) { return spec.nodeName().has_value(); }}},
    {.key = "worker_cwd",
     .flag = {"Targets", "--worker-cwd", "DIR", "Its directory there, in place of the mapped one"},
     .row = {Tab::Target, Side::Right, 40, "Directory there", "As the target maps it"},
     .access = asText<&JobSpec::workerDirectory>(),
     .need = {"a directory of its own"}},
    {.key = "nodes",
     .flag = {"Targets", "--nodes", "N", "Run on N nodes, each with the resources asked for"},
     .row = {Tab::Target, Side::Left, 10, "Nodes", "1; resources are for each"},
     .access = asCount<0, INT_MAX, ofCluster, &ClusterOptions::nodes>(),
     .need = {"a job on several nodes", [](const JobSpec& spec) { return spec.cluster.nodes > 1; }}},
    {.key = "requeue",
     .shape = Shape::Switch,
     .flag = {"Targets", "--requeue", "", "Start it again after pre-emption or a node's failure, using up no retry"},
     .row = {Tab::Target, Side::Left, 12, "", "Requeue after pre-emption"},
     .access = {readRequeue, [](const JobSpec& spec) { return Written(spec.cluster.requeues); }},
     .need = {"requeueing", [](const JobSpec& spec) { return spec.cluster.requeues == true; }}},
    {.key = "image",
     .flag = {"Targets", "--image", "IMAGE", "The container's image"},
     .row = {Tab::Target, Side::Right, 14, "Image", "Like pytorch/pytorch"},
     .access = asText<ofCluster, &ClusterOptions::image>(),
     .need = {"a container image"}},
    {.key = "mount",
     .shape = Shape::List,
     .flag = {"Targets", "--mount", "MOUNT",
              "For a container: host:/DIR, nfs:SERVER:/DIR:/PATH, pvc:CLAIM:/PATH or v3io"},
     .row = {Tab::Target, Side::Right, 16, "Mounts", "host:/data or pvc:CLAIM:/PATH, one a line"},
     .access = asClusterList<&ClusterOptions::mounts>(),
     .need = {"mounts"}},

    {.key = "partition",
     .shape = Shape::Choice,
     .flag = {"Slurm", "--partition", "NAME", "The partition"},
     .row = {Tab::Target, Side::Left, 1, "Partition", "The cluster's default", &TargetChoices::partitions},
     .access = asText<ofCluster, &ClusterOptions::partition>(),
     .need = {"a partition"}},
    {.key = "account",
     .shape = Shape::Choice,
     .flag = {"Slurm", "--account", "NAME", "The account"},
     .row = {Tab::Target, Side::Left, 2, "Account", "Your default", &TargetChoices::accounts},
     .access = asText<ofCluster, &ClusterOptions::account>(),
     .need = {"an account"}},
    {.key = "qos",
     .shape = Shape::Choice,
     .flag = {"Slurm", "--qos", "NAME", "The quality of service"},
     .row = {Tab::Target, Side::Left, 3, "QOS", "Your default", &TargetChoices::qos},
     .access = asText<ofCluster, &ClusterOptions::qos>(),
     .need = {"a QOS"}},
    {.key = "constraint",
     .shape = Shape::Choice,
     .flag = {"Slurm", "--constraint", "FEATURES", "Features that its nodes must have, like 'a100|h100'"},
     .row = {Tab::Target, Side::Left, 4, "Constraint", "None; or like a100|h100", &TargetChoices::features},
     .access = asText<ofCluster, &ClusterOptions::constraint>(),
     .need = {"a constraint"}},
    {.key = "reservation",
     .shape = Shape::Choice,
     .flag = {"Slurm", "--reservation", "NAME", "The reservation"},
     .row = {Tab::Target, Side::Left, 5, "Reservation", "None", &TargetChoices::reservations},
     .access = asText<ofCluster, &ClusterOptions::reservation>(),
     .need = {"a reservation"}},
    {.key = "tasks_per_node",
     .flag = {"Slurm", "--tasks-per-node", "N",
              "Start the command N times on each node; for Lightning, once for each GPU"},
     .row = {Tab::Target, Side::Left, 11, "Tasks per node", "1; Lightning: one per GPU"},
     .access = asCount<0, INT_MAX, ofCluster, &ClusterOptions::tasksPerNode>(),
     .need = {"several tasks on a node", [](const JobSpec& spec) { return spec.cluster.tasksPerNode > 1; }}},
    {.key = "signal_before",
     .flag = {"Slurm", "--signal-before", "DURATION",
              "Send USR1 this long before the time limit; with --requeue it then goes on"},
     .row = {Tab::Target, Side::Left, 13, "Signal before", "The time limit, like 5m"},
     .access = asDuration<ofCluster, &ClusterOptions::signalBefore>(),
     .need = {"a signal ahead of the time limit"}},
    {.key = "gpu_option",
     .flag = {"Slurm", "--gpu-option", "OPTION",
              "How the site wants GPUs asked for: gres, gpus-per-node, gpus or none"},
     .row = {Tab::Target, Side::Right, 30, "GPUs asked by", "gres, gpus-per-node, gpus, none"},
     .access = asText<ofCluster, &ClusterOptions::gpuOption>(),
     .need = {"an option for GPUs"}},
    {.key = "container_runtime",
     .flag = {"Slurm", "--container-runtime", "NAME",
              "For --image: pyxis, apptainer or singularity (default: by the image)"},
     .row = {Tab::Target, Side::Right, 15, "Runtime", "By the image; pyxis, apptainer"},
     .access = asText<ofCluster, &ClusterOptions::containerRuntime>(),
     .need = {"a container runtime"}},
    {.key = "log_dir",
     .flag = {"Slurm", "--log-dir", "DIR", "Where logs are kept there (default: ~/.pitwall/runs)"},
     .row = {Tab::Target, Side::Right, 41, "Logs there", "~/.pitwall/runs"},
     .access = asText<ofCluster, &ClusterOptions::logDirectory>(),
     .need = {"a folder for logs"}},
    {.key = "clusters",
     .flag = {"Slurm", "--clusters", "NAME", "The site's cluster that the target stands for"},
     .access = asText<ofCluster, &ClusterOptions::clusters>(),
     .need = {"a choice of Slurm cluster"}},
    {.key = "sbatch",
     .shape = Shape::List,
     .flag = {"Slurm", "--sbatch", "OPTION", "Any other option of sbatch, like --sbatch=--exclusive"},
     .row = {Tab::Target, Side::Right, 31, "Other options", "For sbatch, like --exclusive, one a line"},
     .access = asClusterList<&ClusterOptions::sbatch>(),
     .need = {"options of sbatch"}},

    {.key = "namespace",
     .shape = Shape::Choice,
     .flag = {"Kubernetes", "--namespace", "NAME", "The namespace"},
     .row = {Tab::Target, Side::Left, 6, "Namespace", "The context's own", &TargetChoices::nameSpaces},
     .access = asText<ofCluster, &ClusterOptions::nameSpace>(),
     .need = {"a namespace"}},
    {.key = "kueue_queue",
     .flag = {"Kubernetes", "--kueue-queue", "NAME", "The LocalQueue of Kueue that admits it"},
     .row = {Tab::Target, Side::Left, 7, "Kueue queue", "None"},
     .access = asText<ofCluster, &ClusterOptions::kueueQueue>(),
     .need = {"a queue of Kueue"}},
    {.key = "toleration",
     .shape = Shape::Words,
     .flag = {"Kubernetes", "--toleration", "KEY[=VALUE]:EFFECT",
              "A taint that it may run under, beside its accelerator's"},
     .row = {Tab::Target, Side::Right, 20, "Tolerations", "KEY[=VALUE]:EFFECT"},
     .access = asClusterList<&ClusterOptions::tolerations>(),
     .need = {"tolerations"}},
    {.key = "node_selector",
     .shape = Shape::Words,
     .flag = {"Kubernetes", "--node-selector", "K=V", "A label that its nodes must have"},
     .row = {Tab::Target, Side::Right, 21, "Node selectors", "KEY=VALUE"},
     .access = asClusterList<&ClusterOptions::nodeSelectors>(),
     .need = {"node selectors"}},
    {.key = "pull_secret",
     .shape = Shape::Words,
     .flag = {"Kubernetes", "--pull-secret", "NAME", "A secret with which its image is pulled"},
     .row = {Tab::Target, Side::Right, 22, "Pull secrets", "None"},
     .access = asClusterList<&ClusterOptions::pullSecrets>(),
     .need = {"pull secrets"}},
    {.key = "service_account",
     .flag = {"Kubernetes", "--service-account", "NAME", "The service account of its pods"},
     .row = {Tab::Target, Side::Left, 23, "Service account", "The namespace's default"},
     .access = asText<ofCluster, &ClusterOptions::serviceAccount>(),
     .need = {"a service account"}},
    {.key = "restricted",
     .shape = Shape::Switch,
     .flag = {"Kubernetes", "--restricted", "", "Meet the restricted Pod Security Standard: no root, no capabilities"},
     .row = {Tab::Target, Side::Left, 24, "", "Restricted security context"},
     .access = asSwitch<ofCluster, &ClusterOptions::restricted>(),
     .need = {"a restricted security context"}},
    {.key = "pod_patch",
     .shape = Shape::Document,
     .flag = {"Kubernetes", "--pod-patch", "FILE", "A strategic merge patch for its pods, in YAML or JSON"},
     .row = {Tab::Target, Side::Right, 25, "Pod patch", "YAML or JSON, like spec: {priorityClassName: low}"},
     .access = {readPodPatch, asText<ofCluster, &ClusterOptions::podPatch>().write},
     .need = {"a patch for pods"}},

    {.key = "priority",
     .flag = {"Scheduling", "--priority", "N", "Higher goes first, from -1000 to 1000"},
     .row = {Tab::Scheduling, Side::Whole, 1, "Priority", "0; higher goes first"},
     .access = asCount<-maxPriority, maxPriority, &JobSpec::priority>(),
     .need = {"a priority"}},
    {.key = "after",
     .shape = Shape::Words,
     .flag = {"Scheduling", "--after", "ID", "Start only when this job or sweep has succeeded"},
     .row = {Tab::Scheduling, Side::Whole, 2, "After", "Ids of jobs or sweeps that must succeed first"},
     .access = {readParents, writeList<&JobSpec::after>}},
    {.key = "begin",
     .flag = {"Scheduling", "--begin", "TIME|DURATION", "Start no sooner: 2h, 22:00 or 2026-01-31T09:15"},
     .row = {Tab::Scheduling, Side::Whole, 2, "Not before", "Now; or like 2h, 22:00 or 2026-01-31 09:15"},
     .access = {readBeginning, writeWith<formatTimestamp, &JobSpec::beginsAt>}},
    {.key = "retries",
     .flag = {"Scheduling", "--retries", "N", "Run it again up to N times if it fails"},
     .row = {Tab::Scheduling, Side::Whole, 3, "Retries", "0"},
     .access = asCount<0, maxRetries, &JobSpec::retries>()},
    {.key = "hold",
     .shape = Shape::Switch,
     .flag = {"Scheduling", "--hold", "", "Queue it held"},
     .row = {Tab::Scheduling, Side::Whole, 5, "", "Queue it held, to be released later"},
     .access = asSwitch<&JobSpec::held>()},
    {.key = "longest_wait",
     .flag = {"Scheduling", "--longest-wait", "DURATION", "Refuse it if its template has more work waiting"},
     .row = {Tab::Scheduling, Side::Whole, 4, "Backlog limit",
             "Refuse it if its template has more work waiting, like 8h"},
     .access = asDuration<&JobSpec::longestWait>(),
     .need = {"a longest wait"}},

    {.key = "params",
     .shape = Shape::Parameters,
     .flag = {"Sweeps", "--param", "K=VALUE", "{K} in the command becomes VALUE"},
     .row = {Tab::Sweep, Side::Whole, 2, "Fixed values", "epochs=10, one a line"}},
    {.key = "sweep",
     .shape = Shape::Axes,
     .flag = {"Sweeps", "--sweep", "K=A,B,C", "A run for each value, or for a range such as K=1..100"},
     .row = {Tab::Sweep, Side::Whole, 1, "Sweep over",
             "lr=1e-3,1e-4 or seed=1..20, one a line; write {lr} in the command"}},
    {.key = "max_parallel",
     .flag = {"Sweeps", "--max-parallel", "N", "Run at most N of the sweep at once"},
     .row = {Tab::Sweep, Side::Left, 1, "Runs at once", "No cap"},
     .access = asCount<0, maxJobsPerSweep, &JobSpec::maxParallel>()},
    {.key = "halt_after",
     .flag = {"Sweeps", "--halt-after", "N", "Hold the sweep if its first N runs fail (default: 5; 0: never)"},
     .row = {Tab::Sweep, Side::Right, 1, "Halt after failures", "5; 0 is never"},
     .access = asCount<0, maxJobsPerSweep, &JobSpec::haltAfter>()},
    {.key = "halt_in_a_row",
     .flag = {"Sweeps", "--halt-in-a-row", "N",
              "Hold it too if, after a success, N runs in a row fail within a minute"},
     .row = {Tab::Sweep, Side::Right, 1, "Or quick ones in a row", "Never"},
     .access = asCount<0, maxJobsPerSweep, &JobSpec::haltInARow>()},
    {.key = "workload",
     .flag = {"Sweeps", "--workload", "EXPR", "A run's cost, for estimates: 'epochs * len(files)'"},
     .row = {Tab::Sweep, Side::Whole, 3, "Workload", "A run's cost, for estimates: epochs * len(files)"},
     .access = asText<&JobSpec::workload>()},
    {.key = "sample",
     .flag = {"Sweeps", "--sample", "N", "Draw N runs from the grid, and from ranges such as K=log:1e-5..1e-2"},
     .row = {Tab::Sweep, Side::Left, 2, "Runs to draw", "All; needed for lr=log:1e-5..1e-2"},
     .access = asCount<0, maxJobsPerSweep, &JobSpec::sample>()},
    {.key = "seed",
     .flag = {"Sweeps", "--seed", "N", "The seed of that draw (default: 0)"},
     .row = {Tab::Sweep, Side::Right, 2, "Seed of the draw", "0"},
     .access = asCount<0, INT_MAX, &JobSpec::seed>()},

    {.key = "minimize",
     .flag = {"Metrics", "--minimize", "METRIC", "Rank the runs by this metric, lowest first"},
     .row = {Tab::Metrics, Side::Left, 1, "Minimize", "Like val_loss"},
     .access = asText<ofObjective, &Objective::minimized>()},
    {.key = "maximize",
     .flag = {"Metrics", "--maximize", "METRIC", "Rank the runs by this metric, highest first"},
     .row = {Tab::Metrics, Side::Right, 1, "Or maximize", "Like accuracy"},
     .access = asText<ofObjective, &Objective::maximized>()},
    {.key = "early_stop",
     .shape = Shape::Switch,
     .flag = {"Metrics", "--early-stop", "", "End the runs that fall behind on that metric, or that reach NaN"},
     .row = {Tab::Metrics, Side::Left, 2, "", "Stop the losers early"},
     .access = asSwitch<ofObjective, &Objective::stopsEarly>()},
    {.key = "first_rung",
     .flag = {"Metrics", "--first-rung", "STEP", "Where the runs are first compared (default: by their length)"},
     .row = {Tab::Metrics, Side::Right, 2, "First compared at", "A step; by default from their length"},
     .access = asCount<0, INT_MAX, ofObjective, &Objective::firstRung>()},
    {.key = "events_dir",
     .flag = {"Metrics", "--events-dir", "DIR", "Where its TensorBoard files go, if they are not found unaided"},
     .row = {Tab::Metrics, Side::Whole, 1, "TensorBoard files", "Found unaided; or a folder, like runs/{lr}"},
     .access = asText<&JobSpec::eventsDirectory>()},
    {.key = "metric_pattern",
     .shape = Shape::List,
     .flag = {"Metrics", "--metric-pattern", "LINE", "Also read lines like 'it {step}/{total} cost {cost}'"},
     .row = {Tab::Metrics, Side::Whole, 2, "Other lines to read", "it {step}/{total} cost {cost}, one a line"},
     .access = {readPatterns, writeList<&JobSpec::metricPatterns>}},
};

} // namespace

std::span<const JobField> jobFields() {
    return allJobFields;
}

const JobField* findJobField(std::string_view key) {
    const auto* found = std::ranges::find(allJobFields, key, &JobField::key);
    return found == std::end(allJobFields) ? nullptr : found;
}

const JobField* firstFieldBeyond(const JobFieldKeys& taken, const JobSpec& spec) {
    for (const JobField& field : allJobFields) {
        if (field.need.what && !taken.contains(field.key) &&
            (field.need.arises ? field.need.arises(spec) : field.access.write(spec).has_value()))
            return &field;
    }
    return nullptr;
}

} // namespace pitwall
