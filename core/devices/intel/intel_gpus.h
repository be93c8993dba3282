#pragma once

#include "core/devices/sysfs/sysfs_gpus.h"

namespace pitwall {

class IntelGpus : public SysfsGpus {
public:
    IntelGpus(EventLoop& loop, const StatePaths& paths) : SysfsGpus(loop, paths, Vendor::Intel) {}

    Grant grant(const DeviceSample& sample, const GrantRequest& request) const override;
};

} // namespace pitwall
