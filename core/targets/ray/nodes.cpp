#include "core/targets/ray/nodes.h"

namespace pitwall {
namespace {

constexpr std::string_view typePrefix = "accelerator_type:";
constexpr std::array rayResources{std::pair("CPU", &NodeAmounts::cpus), std::pair("GPU", &NodeAmounts::gpus),
                                  std::pair("TPU", &NodeAmounts::tpus), std::pair("memory", &NodeAmounts::memory)};

void takeReadings(Device& device, const Json& gpu) {
    device.source = ReadingSource::Ray;
    Readings& readings = device.readings;
    const auto bytes = [&](std::string_view key) {
        return countAt(gpu, {key}) ? std::optional(*countAt(gpu, {key}) * mebibyte) : std::nullopt;
    };
    readings.utilizationPercent = numberAt(gpu, {"utilizationGpu"});
    readings.memoryUsedBytes = bytes("memoryUsed");
    readings.memoryTotalBytes = bytes("memoryTotal");
    readings.temperatureCelsius = numberAt(gpu, {"temperatureC"});
    if (const auto milliwatts = numberAt(gpu, {"powerMw"}))
        readings.powerWatts = *milliwatts / 1000;
}

/// The first autoscaler reports numbers. Under the second there is only text: "2.0/4.0 GPU", "1.5GiB/8GiB memory".
std::optional<NodeAmounts> useOf(const Json& byNode, const std::string& asText) {
    NodeAmounts used;
    for (const auto& [name, amount] : rayResources) {
        if (const Json& use = at(byNode, {name}); use.is_array() && !use.empty())
            used.*amount = numberAt(use[0]).value_or(0);
        for (const std::string& line : byNode.is_null() ? linesOf(asText) : std::vector<std::string>()) {
            if (const auto words = split(line, ' '); words.size() > 1 && words[1] == name) {
                const std::string part = split(line, '/').front();
                used.*amount = parseFinite(part).value_or(static_cast<double>(parseBytes(part).valueOr(0)));
            }
        }
    }
    return byNode.is_null() && asText.empty() ? std::nullopt : std::optional(used);
}

/// Tasks and actors hold devices too, and Ray gives only their sum.
void markUse(std::vector<Device>& devices, std::optional<double> used) {
    double unexplained =
        used.value_or(0) -
        static_cast<double>(std::ranges::count_if(devices, [](const Device& device) { return !device.jobs.empty(); }));
    for (Device& device : devices) {
        if (!device.jobs.empty() || (used && unexplained-- <= 0))
            continue;
        device.heldUnseen = used.has_value();
        makeUnavailable(device, used ? "is in use by tasks or actors" : "may be in use, as Ray does not say");
    }
}

const Json& machineOf(const Json& summary, const std::string& node) {
    const Json& machines = listAt(summary, {"data", "summary"});
    const auto found = std::find_if(machines.begin(), machines.end(), [&](const Json& machine) {
        return textAt(machine, {"raylet", "nodeId"}) == node;
    });
    return found == machines.end() ? at(summary, {""}) : *found;
}

/// Ray's report is some seconds behind its jobs.
NodeAmounts freeOf(NodeAmounts total, const NodeAmounts& reported, const std::vector<RayTenant>& tenants) {
    for (const auto& [name, amount] : rayResources) {
        double held = 0;
        for (const RayTenant& tenant : tenants)
            held += tenant.holds.*amount;
        total.*amount -= std::max(held, reported.*amount);
    }
    return total;
}

} // namespace

NodeAmounts rayAmounts(const Json& resources) {
    NodeAmounts amounts;
    for (const auto& [name, amount] : rayResources)
        amounts.*amount = numberAt(resources, {name}).value_or(0);
    return amounts;
}

void RayNodes::describe(const std::vector<RayTenant>& tenants, ClusterState& state) {
    const Json nodes = m_dashboard.get("/api/v0/nodes?limit=10000");
    const Json status = m_dashboard.get("/api/cluster_status");
    const Json& load = at(status, {"data", "clusterStatus", "loadMetricsReport"});
    const Json summary = tryCall([&] { return m_dashboard.get("/nodes?view=summary"); }).valueOr(Json());
    // Without an autoscaler, each node is a type of its own.
    for (const Json& type : at(status, {"data", "clusterStatus", "autoscalerReport", "nodeTypeMapping"}))
        state.site.autoscales |= !textAt(type).starts_with("node_");

    std::set<std::string> types;
    state.site.room.emplace();
    for (const Json& node : at(nodes, {"data", "result", "result"})) {
        // Ray lists for ever the nodes that its autoscaler has taken away.
        if (textAt(node, {"state"}) != "ALIVE")
            continue;
        const std::string id = textAt(node, {"node_id"});
        const Json& machine = machineOf(summary, id);
        const auto used = useOf(at(load, {"usageByNode", id}), textAt(summary, {"data", "nodeLogicalResources", id}));
        std::vector<RayTenant> here;
        std::ranges::copy_if(tenants, std::back_inserter(here), [&](const RayTenant& each) { return each.node == id; });
        NodeRoom room{.name = nameOfNode(node), .total = rayAmounts(at(node, {"resources_total"}))};
        room.free = freeOf(room.total, used.value_or(NodeAmounts()), here);
        for (const auto& item : at(node, {"resources_total"}).items()) {
            if (item.key().starts_with(typePrefix))
                types.insert(room.gpuType = item.key().substr(typePrefix.size()));
        }
        for (const auto& [kind, amount] :
             {std::pair(DeviceKind::Gpu, &NodeAmounts::gpus), std::pair(DeviceKind::Tpu, &NodeAmounts::tpus)}) {
            const auto count = [&](const NodeAmounts& amounts) {
                return static_cast<int>(std::clamp<double>(amounts.*amount, 0, mostDevicesOnANode));
            };
            const char* plainName = kind == DeviceKind::Gpu ? "GPU" : "TPU";
            auto devices = devicesOf(
                m_target, {room.name, room.gpuType.empty() ? plainName : room.gpuType, kind, 0, count(room.total)});
            std::vector<Slots::Claim> claims;
            for (const RayTenant& tenant : here)
                claims.push_back({tenant.job, count(tenant.holds)});
            std::set<std::string> unplaced;
            m_slots.assign(devices, claims, unplaced);
            markUse(devices, used ? std::optional(*used.*amount) : std::nullopt);
            for (const Json& gpu : kind == DeviceKind::Gpu ? listAt(machine, {"gpus"}) : Json()) {
                if (const int index = countAt(gpu, {"index"}).value_or(-1); index >= 0 && index < std::ssize(devices))
                    takeReadings(devices[static_cast<std::size_t>(index)], gpu);
            }
            for (const Device& device : devices) {
                if (device.heldUnseen)
                    unplaced.insert(device.id);
            }
            // Where no card works, it does not matter which is whose.
            if (!std::ranges::all_of(devices,
                                     [](const Device& device) { return device.readings.utilizationPercent == 0.0; }))
                state.unplaced.merge(unplaced);
            std::ranges::move(devices, std::back_inserter(state.devices));
        }
        for (const RayTenant& tenant : here)
            tenant.job->progress.nodes = {printable(room.name)};
        state.site.autoscales |= !textAt(machine, {"raylet", "nodeTypeName"}).empty();
        state.site.room->push_back(std::move(room));
    }
    state.nodeCount = std::ssize(*state.site.room);
    state.offers.gpuTypes.assign(types.begin(), types.end());
    state.facts["Readings"] = "Ray tells how many GPUs of a node are in use, but not which";
    for (const auto& [name, amount] : std::span(rayResources).first(3)) {
        double total = 0;
        double free = 0;
        for (const NodeRoom& room : *state.site.room) {
            total += room.total.*amount;
            free += room.free.*amount;
        }
        if (total > 0)
            state.facts[fmt::format("{}s in use", name)] = fmt::format("{:g} of {:g}", total - free, total);
    }
}

/// Several nodes may share a machine.
std::string RayNodes::nameOfNode(const Json& node) {
    const std::string id = textAt(node, {"node_id"});
    const std::string address = textAt(node, {"node_ip"});
    return m_firstNodeAt.try_emplace(address, id).first->second == id ? address : address + '-' + id.substr(0, 4);
}

} // namespace pitwall
