#pragma once

#include "core/devices/helper_gpus.h"
#include "core/devices/sysfs/live_files.h"

namespace pitwall {

/// A vendor whose cards are read from sysfs. On a machine with none of them its helper does not stay.
class SysfsGpus : public HelperGpus {
public:
    SysfsGpus(EventLoop& loop, const StatePaths& paths, Vendor vendor)
        : HelperGpus(loop, paths, vendor), m_files(paths.serviceEnvironment()), m_absent(absentDriver(vendor)) {}

    /// The kernel itself says which processes use these cards.
    void confirmHolder(int, Receiver<Done> done) override { done(Done{}); }

    static DriverStatus absentDriver(Vendor vendor);

private:
    std::optional<DriverStatus> whyNotRead() override;
    void noteSample(const DeviceSample& sample) override;

    LiveFiles m_files;
    DriverStatus m_absent;
    /// What the kernel listed at the last sample, and when none of the cards was this vendor's.
    std::vector<std::string> m_listing;
    std::vector<std::string> m_listingWithoutCards;
};

} // namespace pitwall
