#include "core/targets/kubernetes/manifest.h"

#include "core/base/field_reader.h"
#include "core/model/dask_files.h"
#include "core/model/dask_worker.h"
#include "core/model/sweep.h"
#include "core/targets/kubernetes/container.h"
#include "core/targets/kubernetes/frozen_code.h"
#include "core/targets/kubernetes/placement.h"
#include "core/targets/kubernetes/pod_patch.h"

#include <unistd.h>

namespace pitwall {
namespace {

// Long enough for a laptop that is shut over a holiday to learn how its jobs ended.
constexpr std::chrono::seconds keptAfterFinishing = std::chrono::days(14);
constexpr std::string_view laneLabel = "pitwall/lane";

/// Lower-case letters, digits and inner dashes.
std::string slugOf(std::string_view text) {
    constexpr std::size_t longest = 24;
    std::string slug;
    for (const char each : lowercased(text)) {
        const bool plain = (each >= 'a' && each <= 'z') || (each >= '0' && each <= '9');
        if (slug.size() < longest && (plain || (!slug.empty() && !slug.ends_with('-'))))
            slug += plain ? each : '-';
    }
    return slug.empty() ? "job" : slug.substr(0, slug.size() - (slug.ends_with('-') ? 1 : 0));
}

OrderedJson metadataOf(const JobSpec& spec, const std::string& name, const OrderedJson& labels) {
    OrderedJson metadata{{"name", name}, {"labels", labels}};
    if (spec.cluster.nameSpace)
        metadata["namespace"] = *spec.cluster.nameSpace;
    return metadata;
}

OrderedJson labelsFor(const RemoteBatch& submission, std::size_t index) {
    const JobSpec& spec = submission.spec;
    OrderedJson labels{{"app.kubernetes.io/managed-by", "pitwall"},
                       {"pitwall/class", spec.dask ? "dask" : "job"},
                       {"pitwall/name", slugOf(spec.dask ? spec.dask->name : batchName(spec))},
                       {runLabel, jobNameOf(submission, index)}};
    if (spec.snapshot)
        labels[codeLabel] = configMapOf(*spec.snapshot);
    if (spec.dask)
        labels["pitwall/role"] = spec.dask->isScheduler ? "scheduler" : "worker";
    if (submission.cap > 0)
        labels[laneLabel] = fmt::format("{}-{}", submission.sweep, submission.runs[index].position % submission.cap);
    return labels;
}

void addPlacement(const JobSpec& spec, const OrderedJson& labels, OrderedJson& pod) {
    for (const std::string& selector : spec.cluster.nodeSelectors)
        pod["nodeSelector"][variableName(selector)] = selector.substr(selector.find('=') + 1);
    for (const auto& [key, value, effect] : tolerationsFor(spec.cluster, acceleratorResourceOf(spec.resources))) {
        OrderedJson& toleration =
            pod["tolerations"].emplace_back(OrderedJson{{"key", key}, {"operator", value ? "Equal" : "Exists"}});
        if (value)
            toleration["value"] = *value;
        if (!effect.empty())
            toleration["effect"] = effect;
    }
    constexpr const char* required = "requiredDuringSchedulingIgnoredDuringExecution";
    // A node's hostname label need not be its name.
    if (const auto node = spec.nodeName())
        pod["affinity"]["nodeAffinity"][required]["nodeSelectorTerms"][0]["matchFields"][0] = {
            {"key", "metadata.name"}, {"operator", "In"}, {"values", OrderedJson::array({*node})}};
    // A cap is as many lanes, each of which the scheduler admits one pod of among all the nodes. Unlike the parallelism
    // of one Indexed Job, that leaves each run a Job of its own, which can be held or killed.
    if (labels.contains(laneLabel))
        pod["affinity"]["podAntiAffinity"][required][0] = {
            {"labelSelector", {{"matchLabels", {{laneLabel, labels[laneLabel]}}}}},
            {"topologyKey", "kubernetes.io/os"}};
}

OrderedJson podFor(const Target& target, const RemoteBatch& submission, std::size_t index) {
    const JobSpec& spec = submission.spec;
    const ClusterOptions& options = spec.cluster;
    const OrderedJson labels = labelsFor(submission, index);
    OrderedJson volumes = OrderedJson::array();
    const OrderedJson container = containerFor(target, submission, index, volumes);
    OrderedJson pod{{"restartPolicy", "Never"},
                    {"terminationGracePeriodSeconds",
                     std::chrono::ceil<std::chrono::seconds>(spec.stopping.graceOrDefault()).count()},
                    {"containers", OrderedJson::array({container})},
                    {"volumes", volumes}};
    // The Job's own deadline would count the time in the queue.
    if (spec.timeLimit)
        pod["activeDeadlineSeconds"] = std::chrono::ceil<std::chrono::seconds>(*spec.timeLimit).count();
    addPlacement(spec, labels, pod);
    if (options.nodes > 1)
        pod["subdomain"] = serviceNameOf(submission, index);
    if (options.serviceAccount)
        pod["serviceAccountName"] = *options.serviceAccount;
    for (const std::string& secret : options.pullSecrets)
        pod["imagePullSecrets"].push_back(OrderedJson{{"name", secret}});
    // Most images for training name no user, and the user's own id is what shared folders know.
    if (options.restricted)
        pod["securityContext"] = {{"runAsNonRoot", true},
                                  {"runAsUser", getuid() > 0 ? getuid() : 1000},
                                  {"seccompProfile", {{"type", "RuntimeDefault"}}}};
    // Autoscalers would otherwise evict it to free a node.
    const OrderedJson annotations{{"karpenter.sh/do-not-disrupt", "true"},
                                  {"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"},
                                  {firstAttemptKey, std::to_string(submission.runs[index].attempt)}};
    return {{"metadata", {{"labels", labels}, {"annotations", annotations}}}, {"spec", pod}};
}

/// With no retry, the first pod that fails ends the Job and its other pods.
void addFailurePolicy(const RemoteBatch& submission, OrderedJson& job) {
    const ClusterOptions& options = submission.spec.cluster;
    const bool runsAgain = isSupervised(submission) && options.nodes <= 1;
    if (runsAgain || options.nodes > 1) {
        job["completionMode"] = "Indexed";
        for (const char* key : {"completions", "parallelism"})
            job[key] = std::max(options.nodes, 1);
    }
    // Only with a limit for each index is a pod told how many came before it.
    if (runsAgain)
        job["backoffLimitPerIndex"] = submission.retries;
    if (!isSupervised(submission))
        return;
    job["podReplacementPolicy"] = "Failed";
    const auto addRule = [&](const char* action, const char* key, OrderedJson test) {
        job["podFailurePolicy"]["rules"].push_back(OrderedJson{{"action", action}, {key, std::move(test)}});
    };
    if (options.requeues == true)
        addRule(runsAgain ? "Ignore" : "FailJob", "onPodConditions",
                OrderedJson::array({{{"type", "DisruptionTarget"}, {"status", "True"}}}));
    // The Job then keeps the exit status, though its pod may go with the node.
    if (submission.retries == 0)
        addRule("FailJob", "onExitCodes",
                {{"containerName", "base"}, {"operator", "NotIn"}, {"values", OrderedJson::array({0})}});
}

void addObjects(const Target& target, const RemoteBatch& submission, std::size_t index, OrderedJson& objects) {
    const JobSpec& spec = submission.spec;
    const std::string name = jobNameOf(submission, index);
    const OrderedJson labels = labelsFor(submission, index);
    OrderedJson job{
        {"apiVersion", "batch/v1"},
        {"kind", "Job"},
        {"metadata", metadataOf(spec, name, labels)},
        {"spec", {{"backoffLimit", submission.retries}, {"ttlSecondsAfterFinished", keptAfterFinishing.count()}}}};
    if (spec.cluster.kueueQueue)
        job["metadata"]["labels"][kueueQueueLabel] = *spec.cluster.kueueQueue;
    addFailurePolicy(submission, job["spec"]);
    job["spec"]["template"] = podFor(target, submission, index);
    objects.push_back(std::move(job));

    const auto addService = [&](const std::string& serviceName, OrderedJson service) {
        service["selector"][runLabel] = name;
        objects.push_back({{"apiVersion", "v1"},
                           {"kind", "Service"},
                           {"metadata", metadataOf(spec, serviceName, labels)},
                           {"spec", service}});
    };
    if (spec.dask && spec.dask->isScheduler)
        addService(daskServiceName(*spec.dask),
                   {{"ports", OrderedJson::array({{{"name", "scheduler"}, {"port", daskPort}},
                                                  {{"name", "dashboard"}, {"port", daskWebPort}}})}});
    else if (spec.cluster.nodes > 1)
        addService(serviceNameOf(submission, index), {{"clusterIP", "None"}, {"publishNotReadyAddresses", true}});
}

} // namespace

std::string jobNameOf(const RemoteBatch& submission, std::size_t index) {
    return fmt::format("{}-{}-{}", slugOf(batchName(submission.spec)),
                       submission.token.substr(submission.token.find('-') + 1), index);
}

std::string daskServiceName(const DaskRole& role) {
    return fmt::format("pitwall-{}-{}", slugOf(role.name), role.id);
}

std::string serviceNameOf(const RemoteBatch& submission, std::size_t index) {
    return fmt::format("{}-{}", submission.token, index);
}

OrderedJson objectsFor(const ClusterDriver::Context& context, const RemoteBatch& submission, bool withDaskWorker) {
    const JobSpec& spec = submission.spec;
    OrderedJson objects = OrderedJson::array();
    for (std::size_t index = 0; index < submission.runs.size(); ++index)
        addObjects(context.target, submission, index, objects);
    if (withDaskWorker && spec.dask && spec.dask->isScheduler)
        addObjects(context.target, {submission.token + 'w', daskWorker(spec), submission.runs}, 0, objects);
    if (spec.cluster.podPatch)
        applyPodPatch(context, *spec.cluster.podPatch, objects);
    return objects;
}

std::string manifestOf(const OrderedJson& objects) {
    return jsonText(objects.size() == 1 ? objects.front()
                                        : OrderedJson{{"apiVersion", "v1"}, {"kind", "List"}, {"items", objects}});
}

JobSpec completeForKubernetes(JobSpec spec, const Target& target, const Environment& submitter, const Site& site) {
    spec.cluster = spec.cluster.over(target.defaults);
    addAcceleratorSelectors(spec, site);
    if (spec.dask && !spec.cluster.image)
        spec.cluster.image = "ghcr.io/dask/dask:" + spec.dask->version.value_or("latest");
    for (const char* role : {"SCHEDULER", "WORKER"}) {
        if (const auto name = fmt::format("DASK_DISTRIBUTED__{}__PRELOAD", role);
            spec.dask && lookUp(spec.environment, daskKeyVariable) && !lookUp(spec.environment, name))
            setVariable(spec.environment, name, Json::array({daskPreload()}).dump());
    }
    const Environment all = overlaid(submitter, spec.environment);
    if (!v3ioMountOf(spec) && !lookUp(all, "V3IO_ACCESS_KEY").value_or("").empty())
        spec.cluster.mounts.emplace_back("v3io");
    const auto mount = v3ioMountOf(spec);
    for (const std::string_view name : v3ioVariables) {
        if (const auto value = lookUp(all, name); value && mount && (mount->source.empty() || name == "V3IO_USERNAME"))
            setVariable(spec.environment, name, *value);
    }
    return spec;
}

std::vector<std::string> reviewForKubernetes(const Target& target, const JobSpec& spec) {
    requireUtf8(spec);
    if (!spec.cluster.image)
        refuseField("image", "a job on Kubernetes needs one; name it here or in the target's settings");
    if (const auto& type = spec.resources.gpuType; type && !std::ranges::all_of(split(*type, '/'), isPlainName))
        refuseField("gpu_type", fmt::format("'{}' is not a resource such as amd.com/gpu, nor a product label",
                                            abbreviated(*type, 60)));
    const auto directory = directoryInContainer(target, spec);
    if (directory && !directory->starts_with('/'))
        refuseField("worker_cwd", "a container's directory must be an absolute path");

    if (spec.freezes && !directory)
        refuseField("freeze",
                    "frozen code is unpacked on the volume that holds the job's directory, and no mount holds that");

    std::vector<std::string> warnings;
    if (const auto v3io = v3ioMountOf(spec)) {
        if (!lookUp(spec.environment, "V3IO_USERNAME"))
            refuseField("mount", "v3io needs a user; set V3IO_USERNAME");
        if (v3io->source.empty() && !lookUp(spec.environment, "V3IO_ACCESS_KEY"))
            refuseField("mount", "v3io needs V3IO_ACCESS_KEY, or a secret as in v3io:NAME");
        if (v3io->source.empty())
            warnings.emplace_back("v3io is mounted with your V3IO_ACCESS_KEY, which all who can read the namespace's "
                                  "pods can see. The mount v3io:SECRET avoids that.");
    }
    if (spec.dask && spec.cluster.image->ends_with(":latest"))
        warnings.emplace_back("The image's Dask may not match your client's. Name one that does with --image.");
    if (!directory && !spec.dask)
        warnings.push_back(fmt::format("No mount holds {}, so the job starts in its image's own directory.",
                                       abbreviated(spec.directory, 80)));
    return warnings;
}

} // namespace pitwall
