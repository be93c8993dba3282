#include "core/queue/placement_checks.h"

#include "core/base/field_reader.h"
#include "core/model/sweep.h"
#include "core/system/file.h"
#include "core/targets/cluster/job_script.h"

namespace pitwall {

void checkOwnPlacement(JobQueue& queue, const JobSpec& spec) {
    const auto& targets = queue.settings().targets;
    const auto target = std::ranges::find(targets, spec.targetName(), &Target::name);
    if (!spec.target)
        return refuseOptionsBeyond({"python_env", "gpus", "tpus", "gpu_memory", "gpu_uuids", "limits.cpu",
                                    "limits.memory", "priority", "longest_wait", "dask"},
                                   {.name = spec.targetName()}, spec);
    if (target == targets.end())
        refuseField("on", fmt::format("there is no target '{}'; 'pitwall target list' names them", spec.targetName()));

    if (spec.resources.gpus > 0 || spec.resources.tpus > 0)
        refuseField(spec.resources.gpus > 0 ? "gpus" : "tpus",
                    "a job on a Cloud TPU target gets a whole node, and no device of this machine");
    if (spec.workerDirectory && !spec.onWorkers)
        refuseField("worker_cwd", "it is for a job that runs on the workers");
    if (spec.onWorkers && spec.pythonEnvironment)
        refuseField("python_env", "an environment of this machine cannot be activated on the workers");
    if (spec.onWorkers && spec.resources.limits != HostAmounts{})
        refuseField(spec.resources.limits.cpus ? "limits.cpu" : "limits.memory",
                    "it cannot be enforced on the workers");
    refuseOptionsBeyond({"on", "on_workers", "worker_cwd", "python_env", "gpu_uuids", "limits.cpu", "limits.memory",
                         "priority", "longest_wait"},
                        *target, spec);

    for (const PoolDevice& entry : queue.scheduler().pool().inventory().devices) {
        const Device& device = entry.device;
        if (spec.onWorkers && device.target == spec.targetName() && device.number() == spec.nodeName() &&
            device.node->isVm == false)
            refuseField("on_workers", device.label() + " is not a TPU VM, so nothing can run on its workers");
    }
}

std::vector<std::string> checkClusterPlacement(const ClusterBackend& desk, const JobSpec& spec,
                                               const Submitter& submitter) {
    const Target& target = desk.target();
    auto warnings = targetType(target.kind).review(target, specOn(target, spec, submitter.environment));
    if (const auto& reason = desk.snapshot().status().noJobsReason)
        refuseField("on", *reason);
    if (target.copiesDirectory && spec.after.empty() && !isDirectory(spec.directory))
        refuseField("cwd", fmt::format("the directory {} does not exist", abbreviated(spec.directory, 200)));
    if (target.copiesDirectory && (spec.directory == "/" || spec.directory == homeDirectory()))
        refuseField("cwd",
                    fmt::format("all of {} would be copied; run the job from its project's folder", spec.directory));

    // An autoscaler may yet bring such a node, so this is no refusal.
    std::map<std::optional<std::string>, int> gpus{{std::nullopt, 0}};
    for (const Device& device : desk.snapshot().devices())
        gpus[device.host] += device.isGpu() ? 1 : 0;
    const int most = std::ranges::max_element(gpus, {}, [](const auto& entry) { return entry.second; })->second;
    if (desk.snapshot().status().nodeCount > 0 && spec.resources.gpus > most)
        warnings.push_back(fmt::format("No node of {} has {} at present, so the job may wait for ever.", target.name,
                                       counted(spec.resources.gpus, "GPU")));
    return warnings;
}

RemoteBatch trialSubmission(ClusterBackend& desk, const JobSpec& spec, const Submitter& submitter, std::int64_t runs) {
    const Target& target = desk.target();
    RemoteBatch submission{desk.link().context().origin() + "-000000000000",
                           specOn(target, spec, submitter.environment),
                           {},
                           leavesCapToCluster(target, spec) ? spec.maxParallel : 0};
    for (std::int64_t position = 0; position < std::min({runs, runCount(spec), std::int64_t{mostRunsAtOnce}});
         ++position)
        submission.runs.push_back({.position = position});
    return submission;
}

} // namespace pitwall
