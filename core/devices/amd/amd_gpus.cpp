#include "core/devices/amd/amd_gpus.h"

namespace pitwall {

// ROCr filters first. HIP then counts within what is left, by its own variable or else by CUDA's, and Ray wants all
// three to be set and the last two to agree.
Grant AmdGpus::grant(const DeviceSample& sample, const GrantRequest& request) const {
    if (sample.cards.empty())
        return {};
    // A card that is lost moves the others up, whether or not its index has been read again.
    const bool byUuid = request.byUuid || std::ranges::any_of(sample.cards, [](const SampledDevice& card) {
                            return card.fault.has_value();
                        });
    std::vector<std::string> cards;
    std::vector<std::string> positions;
    for (const SampledDevice& card : sample.cards) {
        if (!request.includes(card.device))
            continue;
        positions.push_back(std::to_string(cards.size()));
        cards.push_back(byUuid && card.device.id.starts_with("GPU-") ? card.device.id : std::to_string(card.ordinal));
    }
    return {{"ROCR_VISIBLE_DEVICES=" + join(cards, ","), "HIP_VISIBLE_DEVICES=" + join(positions, ","),
             "CUDA_VISIBLE_DEVICES=" + join(positions, ",")},
            {"GPU_DEVICE_ORDINAL"}};
}

} // namespace pitwall
