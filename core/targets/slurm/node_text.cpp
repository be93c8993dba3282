#include "core/targets/slurm/node_text.h"

#include "core/targets/cluster/tool.h"

namespace pitwall {
namespace {

namespace node {
enum Field { Name, Features, State, Gres, GresUsed, Reason, Partition, Count };
constexpr std::array names{"NodeList", "Features", "StateLong", "Gres", "GresUsed", "Reason", "PartitionName"};
} // namespace node

void takeNodeState(Device& device, std::string_view state, std::string_view reason) {
    const std::string why = reason == "none" || reason.empty() ? "" : ": " + abbreviated(reason, 120);
    const auto is = [&](std::string_view word) { return state.starts_with(word); };
    if (is("down") || is("fail") || is("inval"))
        makeUnavailable(device, "is on a node that is down" + why, Health::Faulty);
    else if (is("drain"))
        makeUnavailable(device, "is on a drained node" + why, Health::Degraded);
    else if (state.ends_with('*') && !is("unknown"))
        makeUnavailable(device, "is on a node that does not respond", Health::Unknown);
    // A controller that has just started has yet to hear from its nodes.
    else if (is("maint") || is("reserved") || is("blocked") || is("reboot") || is("future") || is("unknown") ||
             is("power"))
        makeUnavailable(device, "is on a node in the state " + printable(state));
    else if (!is("idle") && !is("mixed") && !is("alloc") && !is("completing") && !is("planned"))
        makeUnavailable(device, "is on a node in the state " + printable(state), Health::Unknown);
}

/// "shard:a100:3(2/4,1/4,0/4)" has a share for each card. Older versions give only the sum.
void markSharedCards(std::string_view used, std::vector<Device>& devices) {
    std::size_t next = 0;
    for (const std::string_view item : splitOutsideBrackets(used)) {
        if (!item.starts_with("shard") && !item.starts_with("mps"))
            continue;
        const std::string_view head = item.substr(0, item.ends_with(')') ? item.rfind('(') : item.size());
        const std::string_view shares = item.substr(head.size());
        const bool isUsed = parseInteger(head.substr(head.rfind(':') + 1)) > 0;
        if (!mentions(shares, "/")) {
            for (Device& device : devices) {
                if (isUsed && device.schedulable)
                    makeUnavailable(device, "may be shared among jobs");
            }
            continue;
        }
        for (const std::string& share : split(shares.substr(1), ',')) {
            if (next < devices.size() && devices[next].schedulable && !share.starts_with("0/"))
                makeUnavailable(devices[next], "is shared among jobs");
            ++next;
        }
    }
}

} // namespace

std::string nodeFormat() {
    return slurmFormat(node::names);
}

SlurmNodes parseNodes(const Target& target, std::string_view text) {
    SlurmNodes nodes;
    for (const std::string& line : linesOf(text)) {
        const auto fields = slurmFields(line, node::Count);
        if (fields.empty())
            continue;
        for (const std::string& feature : split(fields[node::Features], ',')) {
            if (isPlainName(feature))
                nodes.features.insert(feature);
        }
        // A node is listed once for each of its partitions.
        const auto [entry, isNew] = nodes.devices.try_emplace(std::string(fields[node::Name]));
        const std::string partition = printable(fields[node::Partition]);
        for (Device& device : entry->second)
            device.nodePartitions.push_back(partition);
        if (!isNew)
            continue;
        std::vector<Device>& devices = entry->second;
        for (const Gres& gres : parseGpus(fields[node::Gres])) {
            if (!gres.type.empty())
                nodes.gpuTypes.insert(printable(gres.type));
            std::ranges::move(devicesOf(target, {entry->first, gres.type.empty() ? "GPU" : gres.type, DeviceKind::Gpu,
                                                 static_cast<int>(devices.size()), gres.count}),
                              std::back_inserter(devices));
        }
        for (Device& device : devices) {
            device.nodePartitions = {partition};
            takeNodeState(device, fields[node::State], fields[node::Reason]);
        }
        for (const Gres& used : parseGpus(fields[node::GresUsed])) {
            int unplaced = used.indices.empty() ? used.count : 0;
            for (Device& device : devices) {
                const bool isUsed = std::ranges::count(used.indices, device.index) > 0 ||
                                    ((used.type.empty() || used.type == device.name) && unplaced-- > 0);
                device.heldUnseen |= isUsed;
                if (isUsed && device.schedulable) {
                    makeUnavailable(device, "is in use");
                    nodes.busy.insert(device.id);
                }
            }
        }
        markSharedCards(fields[node::GresUsed], devices);
    }
    return nodes;
}

} // namespace pitwall
