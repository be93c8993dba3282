#include "core/model/usage.h"

namespace pitwall {

std::int64_t usageKeyOf(std::string_view target, std::string_view idOnTarget) {
    return static_cast<std::int64_t>(stableHash(fmt::format("{}/{}", idOnTarget, target)) | std::uint64_t{1} << 63);
}

UsageRow totalOf(const std::vector<UsageRow>& rows) {
    UsageRow total;
    double observed = 0;
    for (const UsageRow& row : rows) {
        total.jobs += row.jobs;
        total.gpuHours += row.gpuHours;
        observed += row.gpuHours * row.observedShare;
        for (const auto figure : {&UsageRow::idleGpuHours, &UsageRow::energyKwh}) {
            if (const auto value = row.*figure)
                total.*figure = (total.*figure).value_or(0) + *value;
        }
        total.simulated |= row.simulated;
    }
    total.observedShare = total.gpuHours > 0 ? observed / total.gpuHours : 0;
    return total;
}

} // namespace pitwall
