#include "core/targets/kubernetes/placement.h"

#include "core/base/field_reader.h"

namespace pitwall {
namespace {

/// Of NVIDIA's operator, GKE, Karpenter, EKS, CoreWeave and AMD's operator.
constexpr std::array gpuModelLabels{"nvidia.com/gpu.product",
                                    "cloud.google.com/gke-accelerator",
                                    "karpenter.k8s.aws/instance-gpu-name",
                                    "eks.amazonaws.com/instance-gpu-name",
                                    "gpu.nvidia.com/class",
                                    "amd.com/gpu.product-name"};
constexpr std::array tpuLabels{"cloud.google.com/gke-tpu-accelerator", "cloud.google.com/gke-tpu-topology"};
constexpr const char* tpuResource = "google.com/tpu";

bool isSelected(const JobSpec& spec, std::string_view key) {
    return lookUp(spec.cluster.nodeSelectors, key).has_value();
}

/// By the whole name, or else by words of it if only one model has them.
std::string gpuSelector(const std::string& type, const Site& site) {
    std::map<std::string, std::string> near;
    std::optional<std::string> carried;
    for (const char* key : gpuModelLabels) {
        for (const Labels& labels : site.acceleratorLabels) {
            const auto found = labels.find(key);
            if (found == labels.end())
                continue;
            if (found->second == type)
                return fmt::format("{}={}", key, type);
            carried = carried.value_or(key);
            std::string words = lowercased(found->second);
            std::ranges::replace(words, '_', '-');
            if (mentions('-' + words + '-', '-' + lowercased(type) + '-'))
                near.try_emplace(gpuModelIn(labels), fmt::format("{}={}", key, found->second));
        }
    }
    if (near.size() > 1)
        refuseField("gpu_type", fmt::format("'{}' could be {} or {}", type, near.begin()->first, near.rbegin()->first));
    return near.empty() ? fmt::format("{}={}", carried.value_or(gpuModelLabels.front()), type) : near.begin()->second;
}

/// GKE refuses a pod with TPUs that does not name both their type and their topology.
void addTpuSelectors(JobSpec& spec, const Site& site) {
    std::set<Environment> sorts;
    for (const Labels& labels : site.acceleratorLabels) {
        Environment selectors;
        for (const char* key : tpuLabels) {
            if (const auto found = labels.find(key);
                found != labels.end() &&
                lookUp(spec.cluster.nodeSelectors, key).value_or(found->second) == found->second)
                setVariable(selectors, key, found->second);
        }
        if (selectors.size() == tpuLabels.size())
            sorts.insert(selectors);
    }
    if (sorts.size() > 1)
        refuseField("node_selector", fmt::format("there are several sorts of TPU; choose one, such as {} or {}",
                                                 join(*sorts.begin(), " with "), join(*sorts.rbegin(), " with ")));
    if (!sorts.empty())
        spec.cluster.nodeSelectors = overlaid(*sorts.begin(), spec.cluster.nodeSelectors);
}

} // namespace

std::string acceleratorResourceOf(const Resources& resources) {
    if (resources.gpus == 0)
        return resources.tpus > 0 ? tpuResource : "";
    return mentions(resources.gpuType.value_or(""), "/") ? *resources.gpuType : "nvidia.com/gpu";
}

std::vector<Toleration> tolerationsFor(const ClusterOptions& options, const std::string& resource) {
    std::vector<Toleration> tolerations;
    for (const std::string& text : options.tolerations)
        tolerations.push_back(Toleration::parse(text).orThrow());
    if (!resource.empty())
        tolerations.push_back({resource, {}, "NoSchedule"});
    // A node's taint is for its cards, whichever way they are cut.
    if (resource.starts_with("nvidia.com/") && resource != "nvidia.com/gpu")
        tolerations.push_back({"nvidia.com/gpu", {}, "NoSchedule"});
    return tolerations;
}

std::optional<std::string> barringTaint(const Json& node, const std::vector<Toleration>& tolerations) {
    for (const Json& taint : listAt(node, {"spec", "taints"})) {
        const std::string key = textAt(taint, {"key"});
        const std::string value = textAt(taint, {"value"});
        const std::string effect = textAt(taint, {"effect"});
        if (effect != "PreferNoSchedule" && std::ranges::none_of(tolerations, [&](const Toleration& each) {
                return each.key == key && each.value.value_or(value) == value && isAmong(each.effect, {"", effect});
            }))
            return printable(fmt::format("{}{}{}:{}", key, value.empty() ? "" : "=", value, effect));
    }
    return std::nullopt;
}

Labels acceleratorLabelsOf(const Json& node) {
    Labels labels;
    for (const auto& keys : {std::span<const char* const>(gpuModelLabels), std::span<const char* const>(tpuLabels)}) {
        for (const char* key : keys) {
            if (const std::string value = textAt(node, {"metadata", "labels", key}); !value.empty())
                labels[key] = value;
        }
    }
    return labels;
}

std::string gpuModelIn(const Labels& labels) {
    const auto* key = std::ranges::find_if(gpuModelLabels, [&](const char* each) { return labels.contains(each); });
    return key == gpuModelLabels.end() ? "" : labels.at(*key);
}

void addAcceleratorSelectors(JobSpec& spec, const Site& site) {
    const auto& type = spec.resources.gpuType;
    if (type && isPlainName(*type))
        spec.cluster.nodeSelectors.push_back(gpuSelector(*type, site));
    if (spec.resources.tpus > 0 && !(isSelected(spec, tpuLabels[0]) && isSelected(spec, tpuLabels[1])))
        addTpuSelectors(spec, site);
}

} // namespace pitwall
