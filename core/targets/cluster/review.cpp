#include "core/targets/cluster/review.h"

#include "core/base/field_reader.h"
#include "core/model/sweep.h"
#include "core/targets/cluster/job_script.h"

namespace pitwall {

namespace {

std::optional<std::string> whatNeedsThisMachine(const TargetType& type, const Target& target, const JobSpec& spec) {
    const Autonomy autonomy = autonomyFor(type, spec);
    std::vector<std::string> options;
    if (!spec.after.empty() && !type.chains)
        options.emplace_back("--after");
    if (spec.maxParallel > 0 && spec.maxParallel < runCount(spec) && capThere(type, spec) == 0)
        options.emplace_back("--max-parallel");
    if (spec.beginsAt && !type.delays)
        options.emplace_back("--begin");
    if (spec.retries > 0 && !autonomy.retries)
        options.emplace_back("--retries");
    if (spec.cluster.requeues == true && !autonomy.retries)
        options.emplace_back("--requeue");
    if (options.empty())
        return std::nullopt;
    return fmt::format("{} cannot see to {} for this job, so that waits while this machine is off.", target.name,
                       join(options, " and "));
}

} // namespace

Checked review(const TargetType& type, const ClusterDriver::Context& context, const Site& site,
               const Candidate& candidate) {
    const Target& target = context.target;
    const JobSpec& spec = candidate.spec;
    const JobSpec complete = specOn(type, target, spec, candidate.submitter->environment, site);
    type.takes.check(complete, target);
    for (const std::string& entry : complete.environment) {
        if (!isIdentifier(variableName(entry)))
            refuseField("env", fmt::format("{} ({}) cannot set a variable named '{}'", target.name,
                                           titleOf(target.kind), abbreviated(variableName(entry), 40)));
    }
    Checked checked{spec, type.review(target, complete)};
    // How it is followed depends on these, so a later change to the target must not reach them.
    ClusterOptions& stored = checked.spec.cluster;
    stored.nodes = complete.cluster.nodes;
    stored.tasksPerNode = complete.cluster.tasksPerNode;
    stored.requeues = complete.cluster.requeues;
    stored.kueueQueue = complete.cluster.kueueQueue;
    if (auto warning = whatNeedsThisMachine(type, target, checked.spec))
        checked.warnings.push_back(std::move(*warning));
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
        RemoteBatch trial = trialBatch(type, context, site, candidate, candidate.nativeRuns);
        trial.spec = withoutSecrets(std::move(trial.spec));
        checked.native = type.describe(context, trial);
    }
    return checked;
}

RemoteBatch trialBatch(const TargetType& type, const ClusterDriver::Context& context, const Site& site,
                       const Candidate& candidate, std::int64_t runs) {
    RemoteBatch batch{.token = context.origin() + "-000000000000",
                      .spec = specOn(type, context.target, candidate.spec, candidate.submitter->environment, site),
                      .sweep = context.origin() + "-s0",
                      .asksForVictims = candidate.asksForVictims};
    batch.cap = capThere(type, batch.spec);
    batch.retries = autonomyFor(type, batch.spec).retries ? batch.spec.retries : 0;
    runs = std::min({runs, runCount(batch.spec), std::int64_t{site.mostRunsInSubmission}});
    for (int index = 0; index < runs; ++index)
        batch.runs.push_back({.position = index, .index = index});
    return batch;
}

} // namespace pitwall
