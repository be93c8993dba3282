#include "core/targets/kubernetes/overview.h"

#include "core/targets/kubernetes/placement.h"

namespace pitwall {
namespace {

constexpr int pollsPerOverview = 3;
constexpr Duration restingOverviewInterval = std::chrono::minutes(10);

/// Devices that are given out by claims, and not as a node's resources.
void addClaimableDevices(const Target& target, const Json::array_t& slices, const Json::array_t& claims,
                         ClusterState& state) {
    std::set<std::string> taken;
    for (const Json& claim : claims) {
        for (const Json& result : listAt(claim, {"status", "allocation", "devices", "results"}))
            taken.insert(textAt(result, {"pool"}) + '/' + textAt(result, {"device"}));
    }
    // A node may offer the same cards in both ways.
    std::set<std::string> drawn;
    for (const Device& device : state.devices)
        drawn.insert(device.host.value_or(""));
    std::map<std::string, int> numbered;
    for (const Json& slice : slices) {
        const std::string node = textAt(slice, {"spec", "nodeName"});
        const std::string driver = textAt(slice, {"spec", "driver"});
        for (const Json& offered :
             driver.starts_with("gpu.") && !drawn.contains(node) ? listAt(slice, {"spec", "devices"}) : Json()) {
            const std::string product = textAt(offered, {"attributes", "productName", "string"});
            for (Device& device :
                 devicesOf(target, {node, product.empty() ? driver : product, DeviceKind::Gpu, numbered[node]++, 1})) {
                makeUnavailable(
                    device, taken.contains(textAt(slice, {"spec", "pool", "name"}) + '/' + textAt(offered, {"name"}))
                                ? "is held by a ResourceClaim"
                                : "is given out only to a ResourceClaim, which a pod patch can make");
                state.devices.push_back(std::move(device));
            }
        }
    }
}

} // namespace

void KubernetesOverview::update(bool wide) {
    const Duration now = steadyClock();
    if (now < m_notBefore || (!wide && now < m_readAt + restingOverviewInterval))
        return;
    const bool wasWhole = m_seesAllPods;
    const Status wasRead = tryCall([this] { return read(), Done{}; });
    // The first failure is more likely the network's than the listing's size.
    if (wasWhole && !wasRead)
        throw ErrorException(wasRead.error());
    if (!wasRead)
        m_facts["Readings"] = "The whole cluster could not be listed: " + wasRead.error().message;
    m_readAt = steadyClock();
    m_notBefore = m_readAt + (wasRead ? pollsPerOverview * m_target.pollInterval
                                      : std::min(20 * m_target.pollInterval, restingOverviewInterval));
}

void KubernetesOverview::read() {
    m_nodes.clear();
    m_acceleratedPods.clear();
    m_seesAllPods = false;
    const auto nodes = m_kubectl.listIfAllowed({"nodes"});
    m_nodes = nodes.value_or(Json::array_t());
    m_facts = {
        {"Readings", nodes ? "Kubernetes tells how many devices a pod holds, but not which"
                           : "You may not list the nodes, so only the devices of pods that you can see are shown"}};
    for (const Json& node : m_nodes) {
        if (const std::string version = textAt(node, {"status", "nodeInfo", "kubeletVersion"}); !version.empty())
            m_facts["Version"] = printable(version);
    }
    const bool isFirst = m_nameSpaces.empty();
    if (isFirst) {
        std::set<std::string> names{m_target.defaults.nameSpace.value_or("default")};
        for (const Json& nameSpace : m_kubectl.listIfAllowed({"namespaces"}).value_or(Json::array_t()))
            names.insert(textAt(nameSpace, {"metadata", "name"}));
        m_nameSpaces.assign(names.begin(), names.end());
    }
    if (!nodes)
        return;
    const auto pods = m_kubectl.listIfAllowed(
        {"pods", "--all-namespaces", "--field-selector=status.phase!=Succeeded,status.phase!=Failed"});
    m_seesAllPods = pods.has_value();
    m_acceleratedPods = pods.value_or(Json::array_t());
    std::erase_if(m_acceleratedPods, [](const Json& pod) { return acceleratorsOf(pod).empty(); });

    // Most clusters have neither kind.
    const auto listed = [this](Kubectl::Words words) {
        return tryCall([&] { return m_kubectl.list(words); }).valueOr({});
    };
    m_resourceSlices = isFirst || !m_resourceSlices.empty() ? listed({"resourceslices"}) : Json::array_t();
    m_resourceClaims = m_resourceSlices.empty() ? Json::array_t() : listed({"resourceclaims", "--all-namespaces"});
}

void KubernetesOverview::describe(const std::map<std::string, KubernetesRun>& runs, std::map<std::string, Job>& jobs,
                                  ClusterState& state) {
    std::map<std::pair<std::string, std::string>, std::vector<Slots::Claim>> claims;
    for (auto& [id, job] : jobs) {
        for (const Json& pod : runs.at(id).pods) {
            if (hasEnded(pod))
                continue;
            for (const auto& [resource, count] : acceleratorsOf(pod))
                claims[{textAt(pod, {"spec", "nodeName"}), resource}].push_back({&job, count, qualifiedName(pod)});
        }
    }
    std::set<std::string> types;
    for (const Json& node : m_nodes) {
        const std::string model = gpuModelIn(*state.site.acceleratorLabels.insert(acceleratorLabelsOf(node)).first);
        for (auto& [resource, devices] : readNode(m_target, node)) {
            m_slots.assign(devices, claims[{textAt(node, {"metadata", "name"}), resource}], state.unplaced, m_holders);
            if (!resource.ends_with("tpu"))
                types.insert({resource, model.empty() ? resource : printable(model)});
            for (Device& device : devices) {
                if (!m_seesAllPods && device.isFree())
                    makeUnavailable(device, "may be in use in a namespace that you cannot see");
                state.devices.push_back(std::move(device));
            }
        }
    }
    for (const auto& [place, held] : claims) {
        const auto& [node, resource] = place;
        if (!m_nodes.empty() || node.empty())
            continue;
        DeviceGroup group{node, resource, resource.ends_with("tpu") ? DeviceKind::Tpu : DeviceKind::Gpu};
        group.first = static_cast<int>(std::ranges::count(state.devices, node, &Device::host));
        for (const Slots::Claim& claim : held)
            group.count += claim.count;
        auto devices = devicesOf(m_target, group);
        std::set<std::string> unplaced;
        m_slots.assign(devices, held, unplaced);
        for (Device& device : devices)
            state.unplaced.insert(state.devices.emplace_back(std::move(device)).id);
    }
    addClaimableDevices(m_target, m_resourceSlices, m_resourceClaims, state);
    state.nodeCount = std::ssize(m_nodes);
    state.offers = {.nameSpaces = m_nameSpaces, .gpuTypes = {types.begin(), types.end()}};
    state.facts = m_facts;
}

} // namespace pitwall
