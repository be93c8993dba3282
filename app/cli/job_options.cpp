#include "app/cli/job_options.h"

#include "core/client/spec_builder.h"

#include <algorithm>

namespace pitwall::cli {

std::vector<Option> JobOptions::options() {
    ResourceEdit& resources = m_edit.resources;
    return {
        {"--name", &m_edit.name, "NAME", "A name to show; {K} becomes a parameter's value"},
        {"--cwd", &m_edit.directory, "DIR", "Where it runs (default: here)"},
        {"--env", &m_edit.environment, "K=V", "Set a variable on top of your environment"},
        {"--python-env", &m_edit.pythonEnvironment, "NAME|DIR", "Activate a conda environment or virtualenv"},
        {"--shell", &m_edit.shell, "", "Run the command with bash"},
        {"--template", &m_edit.templateName, "NAME", "Start from a saved template"},
        {"--file", &m_file, "JOBS.json", "Take the jobs from a job file"},
        {"--gpus", &resources.gpus, "N", "Number of GPUs (default: none)", "Resources"},
        {"--gpu-mem", &resources.gpuMemory, "SIZE", "Memory on each GPU; lets the job share cards", "Resources"},
        {"--gpu-type", &resources.gpuType, "TYPE", "Words of the card's name, such as A100", "Resources"},
        {"--gpu-uuids", &m_uuids, "", "Put UUIDs in CUDA_VISIBLE_DEVICES", "Resources"},
        {"--cpu", &m_requests.cpu, "N", "CPUs to reserve (default: 1, or none with GPUs)", "Resources"},
        {"--mem", &m_requests.memory, "SIZE", "Memory to reserve", "Resources"},
        {"--cpu-limit", &m_limits.cpu, "N", "CPUs that it may use at most", "Resources"},
        {"--mem-limit", &m_limits.memory, "SIZE", "End it above this much memory", "Resources"},
        {"--time", &m_edit.timeLimit, "DURATION", "End it after this long", "Resources"},
        {"--replace", &m_replace, "", "Replace the template's requests or limits whole, GPUs included", "Resources"},
        {"--tpus", &resources.tpus, "N", "TPU chips of this host: 1, 2, 4 or 8", "TPUs"},

        {"--on-workers", &m_onWorkers, "", "Run on every worker of a Cloud TPU node, not on this machine", "TPUs"},
        {"--on", &m_edit.target, "TARGET[/NODE]", "Run on a target, or reserve one of its Cloud TPU nodes", "Targets"},
        {"--worker-cwd", &m_edit.workerDirectory, "DIR", "Its directory there, in place of the mapped one", "Targets"},
        {"--nodes", &m_edit.nodes, "N", "Slurm: run on N nodes, each with the resources asked for", "Targets"},
        {"--partition", &m_edit.partition, "NAME", "Slurm: the partition", "Targets"},
        {"--account", &m_edit.account, "NAME", "Slurm: the account", "Targets"},
        {"--image", &m_edit.image, "IMAGE", "Kubernetes: the container's image", "Targets"},
        {"--namespace", &m_edit.nameSpace, "NAME", "Kubernetes: the namespace", "Targets"},
        {"--mount", &m_edit.mounts, "MOUNT", "Kubernetes: host:/DIR, nfs:SERVER:/DIR:/PATH, pvc:CLAIM:/PATH or v3io",
         "Targets"},

        {"--priority", &m_edit.priority, "N", "Higher goes first, from -1000 to 1000", "Scheduling"},
        {"--after", &m_edit.after, "ID", "Start only when this job or sweep has succeeded", "Scheduling"},
        {"--retries", &m_edit.retries, "N", "Run it again up to N times if it fails", "Scheduling"},
        {"--hold", &m_edit.held, "", "Queue it held", "Scheduling"},
        {"--longest-wait", &m_edit.longestWait, "DURATION", "Refuse it if its template has more work waiting",
         "Scheduling"},
        {"--param", &m_parameters, "K=VALUE", "{K} in the command becomes VALUE", "Sweeps"},
        {"--sweep", &m_axes, "K=A,B,C", "A run for each value, or for a range such as K=1..100", "Sweeps"},
        {"--each-line", &m_listFile, "FILE", "A run for each shell command in the file", "Sweeps"},
        {"--max-parallel", &m_edit.maxParallel, "N", "Run at most N of the sweep at once", "Sweeps"},
        {"--halt-after", &m_edit.haltAfter, "N", "Hold the sweep if its first N runs fail (default: 5; 0: never)",
         "Sweeps"},
        {"--workload", &m_edit.workload, "EXPR", "A run's cost, for estimates: 'epochs * len(files)'", "Sweeps"},
    };
}

JobEdit JobOptions::edit() const {
    JobEdit edit = m_edit;
    if (static_cast<int>(!command.empty()) + static_cast<int>(m_file.has_value()) +
            static_cast<int>(m_listFile.has_value()) >
        1)
        throw ErrorException(badInput("give one of a command, --file and --each-line"));
    if (!command.empty())
        edit.arguments = command;
    if (m_listFile)
        edit.lines = readCommandList(*m_listFile).orThrow();
    if (m_onWorkers)
        edit.onWorkers = true;
    if (m_uuids)
        edit.exportUuids = true;

    edit.resources.patch = !m_replace;
    if (m_requests.cpu || m_requests.memory)
        edit.resources.requests = m_requests;
    if (m_limits.cpu || m_limits.memory)
        edit.resources.limits = m_limits;
    for (const std::string& text : m_parameters)
        edit.parameters.push_back(parseParameter(text).orThrow());
    for (const std::string& text : m_axes)
        edit.parameters.push_back(parseSweepAxis(text).orThrow());
    return edit;
}

std::vector<JobSpec> JobOptions::specs(Client& client) const {
    SpecBuilder builder(client, currentDirectory());
    return m_file ? builder.buildFromFile(*m_file, edit()).orThrow() : std::vector{builder.build(edit()).orThrow()};
}

JobSpec JobOptions::appliedTo(JobSpec base) const {
    JobEdit changes = edit();
    if (changes.directory)
        changes.directory = absolutePath(*changes.directory, currentDirectory());
    return applyEdit(std::move(base), changes).orThrow();
}

std::string flagForField(const std::string& field) {
    static const std::map<std::string, std::string> irregular{
        {"command", "command"},      {"requests.cpu", "--cpu (requests.cpu)"},
        {"params", "--param"},       {"requests.memory", "--mem (requests.memory)"},
        {"gpu_memory", "--gpu-mem"}, {"limits.cpu", "--cpu-limit (limits.cpu)"},
        {"gpu_pool", "--gpus"},      {"limits.memory", "--mem-limit (limits.memory)"}};
    if (const auto found = irregular.find(field); found != irregular.end())
        return found->second;
    return flagOf(field);
}

} // namespace pitwall::cli
