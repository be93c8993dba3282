#include "core/devices/intel/intel_gpus.h"

namespace pitwall {

Grant IntelGpus::grant(const DeviceSample& sample, const GrantRequest& request) const {
    if (sample.cards.empty())
        return {};
    std::vector<std::string> indices;
    for (const SampledDevice& card : sample.cards) {
        if (request.includes(card.device))
            indices.push_back(std::to_string(card.ordinal));
    }
    // An empty mask shows every card, while an index past the last is skipped. The other two make an index mean a whole
    // card, in PCI order.
    return {{"ZE_AFFINITY_MASK=" + (indices.empty() ? std::to_string(sample.cards.size()) : join(indices, ",")),
             "ZE_ENABLE_PCI_ID_DEVICE_ORDER=1", "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE"}};
}

} // namespace pitwall
