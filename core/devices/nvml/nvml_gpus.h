#pragma once

#include "core/devices/helper_gpus.h"

namespace pitwall {

class NvmlGpus : public HelperGpus {
public:
    NvmlGpus(EventLoop& loop, const StatePaths& paths)
        : HelperGpus(loop, paths, Vendor::Nvidia), m_holderChecks(loop) {}

    Grant grant(const DeviceSample& sample, const GrantRequest& request) const override;
    void releaseDriver(std::optional<TimePoint> until) override { m_releasedUntil = until; }
    void confirmHolder(int pid, Receiver<Done> done) override;

private:
    std::optional<DriverStatus> whyNotRead() override;
    void noteSample(const DeviceSample& sample) override { m_isAbsent = sample.driver.state == DriverState::Absent; }

    std::optional<TimePoint> m_releasedUntil;
    bool m_isAbsent = false;
    WorkLane m_holderChecks;
};

} // namespace pitwall
