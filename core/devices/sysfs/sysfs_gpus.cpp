#include "core/devices/sysfs/sysfs_gpus.h"

#include "core/devices/sysfs/drm_cards.h"

#include <fmt/format.h>

namespace pitwall {

DriverStatus SysfsGpus::absentDriver(Vendor vendor) {
    return {DriverState::Absent, fmt::format("No {} GPU was found.", titleOf(vendor))};
}

std::optional<DriverStatus> SysfsGpus::whyNotRead() {
    // Listing a folder never waits for a card.
    m_listing = m_files.list(drmFolder);
    std::ranges::copy(m_files.list("/sys/class/kfd/kfd/topology/nodes"), std::back_inserter(m_listing));
    return m_listing == m_listingWithoutCards ? std::optional(m_absent) : std::nullopt;
}

void SysfsGpus::noteSample(const DeviceSample& sample) {
    if (sample.driver.state == DriverState::Absent)
        m_listingWithoutCards = m_listing;
}

} // namespace pitwall
