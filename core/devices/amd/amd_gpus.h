#pragma once

#include "core/devices/sysfs/sysfs_gpus.h"

namespace pitwall {

class AmdGpus : public SysfsGpus {
public:
    AmdGpus(EventLoop& loop, const StatePaths& paths) : SysfsGpus(loop, paths, Vendor::Amd) {}

    Grant grant(const DeviceSample& sample, const GrantRequest& request) const override;
};

} // namespace pitwall
