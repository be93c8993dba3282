#include "core/targets/kubernetes/objects.h"

#include "core/targets/kubernetes/placement.h"

#include <algorithm>

namespace pitwall {
namespace {

/// Other extended resources, such as network adapters, are not worth a card.
bool isAccelerator(const std::string& resource) {
    const auto slash = resource.find('/');
    const auto has = [&](std::string_view word) { return resource.find(word, slash) != std::string::npos; };
    return slash != std::string::npos && !has("mem") && !has("core") && !has("monitoring") && !has("neurondevice") &&
           std::ranges::any_of(std::array{"gpu", "tpu", "mig-", "gaudi", "neuron", "npu", "i915", "/xe", "accel"}, has);
}

std::map<std::string, int> acceleratorsIn(const Json& amounts) {
    std::map<std::string, int> counts;
    for (const auto& item : amounts.items()) {
        if (const auto count = parseInteger(textAt(item.value())); count > 0 && isAccelerator(item.key()))
            counts[item.key()] = static_cast<int>(std::min<std::int64_t>(*count, mostDevicesOnANode));
    }
    return counts;
}

std::optional<TimePoint> timeAt(const Json& json, std::initializer_list<std::string_view> path) {
    return parseRfc3339(textAt(json, path));
}

std::string sentence(std::string_view lead, const std::string& message) {
    const std::string text = abbreviated(message, 300);
    return fmt::format("{}{}{}{}", lead, text.empty() ? "" : ": ", text, text.ends_with('.') ? "" : ".");
}

/// The first that has not succeeded, or null. One that is restarted always is a sidecar.
const Json& unfinishedInitContainer(const Json& pod) {
    for (const Json& status : listAt(pod, {"status", "initContainerStatuses"})) {
        const auto& all = listAt(pod, {"spec", "initContainers"});
        const bool isSidecar = std::any_of(all.begin(), all.end(), [&](const Json& each) {
            return at(each, {"name"}) == at(status, {"name"}) && textAt(each, {"restartPolicy"}) == "Always";
        });
        if (isSidecar ? at(status, {"started"}) != true && at(status, {"state", "terminated"}).is_null()
                      : countAt(status, {"state", "terminated", "exitCode"}) != 0)
            return status;
    }
    return at(pod, {""});
}

std::string whyWaiting(const Json& pod, const Json& ownWait) {
    const Json& init = unfinishedInitContainer(pod);
    const Json& waiting = init.is_null() ? ownWait : at(init, {"state", "waiting"});
    const std::string reason = textAt(waiting, {"reason"});
    const std::string message = textAt(conditionOf(pod, "PodScheduled"), {"message"});
    if (mentions(message, "anti-affinity") && at(pod, {"metadata", "labels"}).contains("pitwall/lane"))
        return "Its sweep is running as many as it may at once.";
    if (!message.empty())
        return sentence("No node can take it yet",
                        message.substr(0, std::min(message.find(" preemption:"), message.find(" no new claims"))));
    if (reason.find("Image") != std::string::npos)
        return sentence("Its image cannot be pulled", textAt(waiting, {"message"}));
    if (reason.ends_with("Error"))
        return sentence("Its container cannot be created", textAt(waiting, {"message"}));
    if (!at(init, {"state", "running"}).is_null())
        return sentence(fmt::format("Its init container {} has not finished", printable(textAt(init, {"name"}))), {});
    const std::string node = textAt(pod, {"spec", "nodeName"});
    return node.empty() ? "Kubernetes has not placed it yet."
                        : sentence("Its container is being prepared on " + printable(node), {});
}

/// A program that is told to stop may well exit with 0, which makes the pod's phase Succeeded.
bool wasEvicted(const Json& pod, const Json& terminated) {
    const Json& disruption = conditionOf(pod, "DisruptionTarget");
    const auto toldAt = timeAt(disruption, {"lastTransitionTime"});
    const auto endedAt = timeAt(terminated, {"finishedAt"});
    // The kubelet stamps an eviction of its own once the pod has ended.
    const bool hadEnded = endedAt && endedAt < toldAt && textAt(disruption, {"reason"}) != "TerminationByKubelet";
    return isAmong(textAt(pod, {"status", "reason"}),
                   {"Evicted", "Terminated", "Shutdown", "NodeShutdown", "Preempting"}) ||
           (textAt(disruption, {"status"}) == "True" && !hadEnded);
}

void explainEnd(const Json& pod, const Json& terminated, JobProgress& progress) {
    const auto because = [&](CauseKind kind, std::string_view lead, const std::string& message = {}) {
        progress.causeKind = kind;
        progress.cause = sentence(lead, message);
    };
    const std::string ofPod = textAt(pod, {"status", "reason"});
    const std::string ofContainer = textAt(terminated, {"reason"});
    const std::string ofDisruption = textAt(conditionOf(pod, "DisruptionTarget"), {"message"});
    const Json& init = unfinishedInitContainer(pod);
    if (ofPod == "DeadlineExceeded")
        because(CauseKind::TimeLimit, "Kubernetes ended it at its time limit");
    else if (wasEvicted(pod, terminated))
        because(CauseKind::Preempted, "Kubernetes evicted it",
                ofDisruption.empty() ? textAt(pod, {"status", "message"}) : ofDisruption);
    else if (const auto code = countAt(init, {"state", "terminated", "exitCode"}))
        because(CauseKind::CannotStart,
                fmt::format("Its init container {} exited with status {}", printable(textAt(init, {"name"})), *code),
                textAt(init, {"state", "terminated", "message"}));
    else if (ofContainer == "OOMKilled")
        because(CauseKind::MemoryLimit, "Kubernetes ended it for going over its memory");
    else if (ofContainer == "StartError" || ofContainer == "ContainerCannotRun")
        because(CauseKind::CannotStart, "Its container could not start", textAt(terminated, {"message"}));
    else if (!progress.exitCode)
        because(CauseKind::CannotStart, "Its pod failed", ofPod + ' ' + textAt(pod, {"status", "message"}));
}

} // namespace

const Json& conditionOf(const Json& object, std::string_view type) {
    for (const Json& condition : at(object, {"status", "conditions"})) {
        if (textAt(condition, {"type"}) == type)
            return condition;
    }
    return at(object, {""});
}

std::string qualifiedName(const Json& object) {
    return textAt(object, {"metadata", "namespace"}) + '/' + textAt(object, {"metadata", "name"});
}

bool hasEnded(const Json& pod) {
    return isAmong(textAt(pod, {"status", "phase"}), {"Succeeded", "Failed"});
}

std::map<std::string, int> acceleratorsOf(const Json& pod) {
    std::map<std::string, int> counts;
    for (const Json& container : at(pod, {"spec", "containers"})) {
        for (const auto& [resource, count] : acceleratorsIn(at(container, {"resources", "limits"})))
            counts[resource] = std::min(counts[resource] + count, mostDevicesOnANode);
    }
    return counts;
}

Job readPod(const Target& target, const Json& pod, const std::string& idOnTarget) {
    Job job = remoteJob(target, idOnTarget, JobState::Unknown);
    job.name = printable(textAt(pod, {"metadata", "name"}));
    job.billing.owner = job.billing.account = printable(textAt(pod, {"metadata", "namespace"}));
    job.submittedAt = timeAt(pod, {"metadata", "creationTimestamp"}).value_or(TimePoint());
    for (const auto& [resource, count] : acceleratorsOf(pod))
        (resource.ends_with("tpu") ? job.resources.tpus : job.resources.gpus) += count;

    // Others are sidecars, such as a service mesh adds.
    const Json& statuses = at(pod, {"status", "containerStatuses"});
    const auto base = std::find_if(statuses.begin(), statuses.end(),
                                   [](const Json& each) { return textAt(each, {"name"}) == "base"; });
    const Json& state = at(base != statuses.end() ? *base : statuses.empty() ? statuses : statuses.front(), {"state"});
    const Json& terminated = at(state, {"terminated"});
    const std::string phase = textAt(pod, {"status", "phase"});
    const bool deleted = !at(pod, {"metadata", "deletionTimestamp"}).is_null();

    JobProgress& progress = job.progress;
    if (const std::string node = textAt(pod, {"spec", "nodeName"}); !node.empty())
        progress.nodes = {printable(node)};
    progress.startedAt = std::max(timeAt(state, {"running", "startedAt"}), timeAt(terminated, {"startedAt"}));
    if (progress.startedAt <= TimePoint())
        progress.startedAt.reset();
    if (phase == "Succeeded" || phase == "Failed" ||
        (base != statuses.end() && !terminated.is_null() && statuses.size() > 1)) {
        progress.finishedAt = timeAt(terminated, {"finishedAt"});
        progress.exitCode = countAt(terminated, {"exitCode"});
        job.state = phase != "Failed" && progress.exitCode == 0 && !wasEvicted(pod, terminated) ? JobState::Succeeded
                                                                                                : JobState::Failed;
        if (job.state == JobState::Failed)
            explainEnd(pod, terminated, progress);
    } else if (phase == "Pending" && deleted && statuses.empty()) {
        job.state = JobState::Killed;
    } else if (deleted || !terminated.is_null()) {
        job.state = JobState::Stopping;
    } else if (phase == "Running") {
        job.state = JobState::Running;
    } else if (phase == "Pending") {
        job.state = textAt(pod, {"spec", "nodeName"}).empty() ? JobState::Queued : JobState::Starting;
        job.waitingReason = whyWaiting(pod, at(state, {"waiting"}));
    }
    return job;
}

std::map<std::string, std::vector<Device>> readNode(const Target& target, const Json& node) {
    const auto label = [&](std::string_view key) { return textAt(node, {"metadata", "labels", key}); };
    const Json& ready = conditionOf(node, "Ready");
    auto usable = acceleratorsIn(at(node, {"status", "allocatable"}));

    std::map<std::string, std::vector<Device>> groups;
    std::map<bool, int> numbered;
    for (const auto& [resource, count] : acceleratorsIn(at(node, {"status", "capacity"}))) {
        const bool isTpu = resource.ends_with("tpu");
        const int first = std::exchange(numbered[isTpu], numbered[isTpu] + count);
        std::string product = label(isTpu ? "cloud.google.com/gke-tpu-accelerator" : resource + ".product");
        if (product.empty() && resource.ends_with("/gpu"))
            product = gpuModelIn(acceleratorLabelsOf(node));
        const auto sharers = std::max(parseInteger(label(resource + ".replicas")),
                                      parseInteger(label("cloud.google.com/gke-max-shared-clients-per-gpu")));
        if (sharers > 1)
            product = fmt::format("1/{} of {}", *sharers, product.empty() ? resource : product);
        const auto taint = barringTaint(node, tolerationsFor(target.defaults, resource));
        auto& devices = groups[resource] =
            devicesOf(target, {textAt(node, {"metadata", "name"}), product.empty() ? resource : product,
                               isTpu ? DeviceKind::Tpu : DeviceKind::Gpu, first, count});
        for (Device& device : devices) {
            // "amd.com/gpu", "google.com/tpu".
            device.vendor = enumNamed<Vendor>(resource.substr(0, resource.find('.')));
            if (textAt(ready, {"status"}) == "False")
                makeUnavailable(device,
                                "is on a node that is not ready: " + abbreviated(textAt(ready, {"message"}), 120),
                                Health::Faulty);
            else if (textAt(ready, {"status"}) != "True")
                makeUnavailable(device, "is on a node that does not respond", Health::Unknown);
            else if (device.index - first >= usable[resource])
                makeUnavailable(device, "is one that its device plug-in calls unhealthy", Health::Faulty);
            else if (at(node, {"spec", "unschedulable"}) == true)
                makeUnavailable(device, "is on a cordoned node", Health::Degraded);
            else if (taint)
                makeUnavailable(device, "is only for jobs with --toleration " + *taint);
        }
    }
    return groups;
}

} // namespace pitwall
