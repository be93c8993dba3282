#include "core/targets/cluster/review.h"

#include "core/base/field_reader.h"
#include "core/model/sweep.h"
#include "core/targets/cluster/job_script.h"

namespace pitwall {

Site Site::of(const TargetSnapshot& snapshot) {
    std::map<std::optional<std::string>, int> gpus;
    int most = 0;
    for (const Device& device : snapshot.devices)
        most = std::max(most, gpus[device.host] += device.isGpu() ? 1 : 0);
    return {snapshot.status.noJobsReason, snapshot.status.nodeCount > 0 ? std::optional(most) : std::nullopt};
}

Checked review(const TargetType& type, const ClusterDriver::Context& context, const Site& site,
               const Candidate& candidate) {
    const Target& target = context.target;
    const JobSpec& spec = candidate.spec;
    const JobSpec complete = specOn(type, target, spec, candidate.submitter->environment);
    type.takes.check(complete, target);
    for (const std::string& entry : complete.environment) {
        if (!isIdentifier(variableName(entry)))
            refuseField("env", fmt::format("{} ({}) cannot set a variable named '{}'", target.name,
                                           titleOf(target.kind), abbreviated(variableName(entry), 40)));
    }
    Checked checked{spec, type.review(target, complete)};
    if (site.noJobsReason)
        refuseField("on", *site.noJobsReason);
    if (target.copiesDirectory && spec.after.empty() && !isDirectory(spec.directory))
        refuseField("cwd", fmt::format("the directory {} does not exist", abbreviated(spec.directory, 200)));
    if (target.copiesDirectory && (spec.directory == "/" || spec.directory == homeDirectory()))
        refuseField("cwd",
                    fmt::format("all of {} would be copied; run the job from its project's folder", spec.directory));

    // An autoscaler may yet bring such a node, so this is no refusal.
    if (site.mostGpusOnNode && spec.resources.gpus > *site.mostGpusOnNode)
        checked.warnings.push_back(fmt::format("No node of {} has {} at present, so the job may wait for ever.",
                                               target.name, counted(spec.resources.gpus, "GPU")));

    if (candidate.nativeRuns > 0) {
        RemoteBatch trial = trialBatch(type, context, candidate, candidate.nativeRuns);
        trial.spec = withoutSecrets(std::move(trial.spec));
        checked.native = type.describe(target, trial);
    }
    return checked;
}

RemoteBatch trialBatch(const TargetType& type, const ClusterDriver::Context& context, const Candidate& candidate,
                       std::int64_t runs) {
    const JobSpec& spec = candidate.spec;
    RemoteBatch batch{context.origin() + "-000000000000",
                      specOn(type, context.target, spec, candidate.submitter->environment),
                      {},
                      leavesCapToCluster(type, spec) ? spec.maxParallel : 0};
    runs = std::min({runs, runCount(spec), std::int64_t{mostRunsAtOnce}});
    for (std::int64_t position = 0; position < runs; ++position)
        batch.runs.push_back({.position = position});
    return batch;
}

} // namespace pitwall
