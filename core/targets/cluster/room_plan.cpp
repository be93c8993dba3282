#include "core/targets/cluster/room_plan.h"

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::array allAmounts{&NodeAmounts::cpus, &NodeAmounts::gpus, &NodeAmounts::tpus, &NodeAmounts::memory};

NodeAmounts needsOf(const Resources& resources) {
    return {resources.reservedCpus(), static_cast<double>(resources.gpus), static_cast<double>(resources.tpus),
            static_cast<double>(resources.requests.memoryBytes.value_or(0))};
}

bool fitsOn(const NodeRoom& node, const NodeAmounts& within, const JobSpec& spec) {
    const NodeAmounts needs = needsOf(spec.resources);
    return spec.nodeName().value_or(node.name) == node.name &&
           spec.resources.gpuType.value_or(node.gpuType) == node.gpuType &&
           std::ranges::all_of(allAmounts,
                               [&](auto amount) { return needs.*amount <= std::max(within.*amount, 0.0) + 1e-6; });
}

} // namespace

bool RoomPlan::place(const JobSpec& spec) {
    const auto node =
        std::ranges::find_if(m_nodes.value(), [&](const NodeRoom& each) { return fitsOn(each, each.free, spec); });
    if (node == m_nodes->end())
        return false;
    for (const auto amount : allAmounts)
        node->free.*amount -= needsOf(spec.resources).*amount;
    return true;
}

void RoomPlan::reserve(const JobSpec& spec) {
    m_hasScout |= m_nodes && !place(spec);
}

bool RoomPlan::admit(const JobSpec& spec) {
    if (!m_nodes)
        return true;
    const bool wantsAccelerators = spec.resources.gpus > 0 || spec.resources.tpus > 0;
    if (wantsAccelerators && m_acceleratorsAreClaimed)
        return false;
    if (place(spec))
        return true;
    const bool couldFit =
        std::ranges::any_of(*m_nodes, [&](const NodeRoom& node) { return fitsOn(node, node.total, spec); });
    m_acceleratorsAreClaimed |= couldFit && wantsAccelerators;
    return m_autoscales && !std::exchange(m_hasScout, true);
}

} // namespace pitwall
