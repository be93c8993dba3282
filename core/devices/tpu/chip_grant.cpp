#include "core/devices/tpu/chip_grant.h"

#include "core/devices/tpu/libtpu_metrics.h"

#include <fmt/ranges.h>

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
    if (chips.empty())
        return chipsOnHost == 0 ? Grant() : Grant{{"TPU_VISIBLE_CHIPS="}};
    const auto isJobsOwn = [&](const std::string& entry) {
        return lookUp(request.ownVariables, variableName(entry)).has_value();
    };
    // What the shell has is meant for a whole pod, and the newer pair would override the older.
    Grant grant{.removed = {"TPU_CHIPS_PER_HOST_BOUNDS", "TPU_HOST_BOUNDS"}};
    if (chips.size() < chipsOnHost) {
        grant.removed = {"TPU_CHIPS_PER_PROCESS_BOUNDS", "TPU_PROCESS_BOUNDS"};
        grant.variables = {chips.size() == 4 ? "TPU_CHIPS_PER_HOST_BOUNDS=2,2,1"
                                             : fmt::format("TPU_CHIPS_PER_HOST_BOUNDS=1,{},1", chips.size()),
                           "TPU_HOST_BOUNDS=1,1,1"};
        // XLA takes 2,2,1 for a whole host, and would lock the rest of this one.
        if (chips.size() == 4)
            grant.variables.emplace_back("ALLOW_MULTIPLE_LIBTPU_LOAD=1");
    }
    std::erase_if(grant.variables, isJobsOwn);
    std::erase_if(grant.removed, isJobsOwn);
    if (chips.size() == chipsOnHost)
        return grant;

    grant.variables.push_back(fmt::format("TPU_VISIBLE_CHIPS={}", fmt::join(chips, ",")));
    // Jobs side by side would otherwise all serve their metrics on one port.
    std::vector<int> ports = chips;
    for (int& port : ports)
        port += firstMetricsPort;
    grant.variables.push_back(fmt::format("TPU_RUNTIME_METRICS_PORTS={}", fmt::join(ports, ",")));
    return grant;
}

} // namespace pitwall
