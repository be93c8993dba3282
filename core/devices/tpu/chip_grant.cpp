#include "core/devices/tpu/chip_grant.h"

#include "core/devices/tpu/libtpu_metrics.h"

#include <fmt/ranges.h>

namespace pitwall {

Grant chipGrant(const DeviceSample& sample, const GrantRequest& request) {
    std::vector<int> chips;
    std::size_t chipsOnHost = 0;
    for (const SampledDevice& card : sample.cards) {
        chipsOnHost += card.device.isChip() ? 1 : 0;
        if (card.device.isChip() && request.includes(card.device))
            chips.push_back(card.device.index);
    }
    if (chipsOnHost == 0)
        return {};
    if (chips.size() == chipsOnHost)
        return {.removed = {"TPU_CHIPS_PER_HOST_BOUNDS", "TPU_HOST_BOUNDS"}};

    Grant grant{{fmt::format("TPU_VISIBLE_CHIPS={}", fmt::join(chips, ","))}};
    if (chips.size() == 1 || chips.size() == 2) {
        grant.variables.push_back(fmt::format("TPU_CHIPS_PER_HOST_BOUNDS=1,{},1", chips.size()));
        grant.variables.emplace_back("TPU_HOST_BOUNDS=1,1,1");
    }
    // Jobs side by side would otherwise all serve their metrics on one port.
    std::vector<int> ports = chips;
    for (int& port : ports)
        port += firstMetricsPort;
    if (!ports.empty())
        grant.variables.push_back(fmt::format("TPU_RUNTIME_METRICS_PORTS={}", fmt::join(ports, ",")));
    return grant;
}

} // namespace pitwall
