#include "core/devices/nvml/cuda_grant.h"

namespace pitwall {

Grant cudaGrant(const DeviceSample& sample, const GrantRequest& request) {
    bool uuids = request.byUuid;
    // CUDA numbers the cards that it can open, in bus order, and counts differently once any is split.
    std::optional<std::string> previousBus;
    for (const SampledDevice& card : sample.cards) {
        const Device& device = card.device;
        if (!device.isGpu())
            continue;
        const bool inBusOrder = device.simulated || std::exchange(previousBus, device.pciBusId) < device.pciBusId;
        uuids |= card.partitioned || card.outOfReach || device.health == Health::Faulty || !inBusOrder;
    }

    std::vector<std::string> names;
    for (const SampledDevice& card : sample.cards) {
        if (card.device.isGpu() && request.includes(card.device))
            names.push_back(uuids ? card.device.id : card.device.number());
    }
    return {{"CUDA_VISIBLE_DEVICES=" + join(names, ","), "CUDA_DEVICE_ORDER=PCI_BUS_ID"}};
}

} // namespace pitwall
