#pragma once

#include "core/devices/provider.h"
#include "core/devices/tpu/chip_discovery.h"

namespace pitwall {

/// The TPU chips of this host: who holds each, and what that program reports of it.
class TpuChips : public DeviceProvider {
public:
    TpuChips(EventLoop& loop, const Environment& environment);

    void sample(const std::vector<Placement>& placements, SampleReceiver receiver) override;
    Grant grant(const DeviceSample& sample, const GrantRequest& request) const override;
    /// A chip's holder was found by its open files, which is proof enough.
    void confirmHolder(int, Receiver<Done> done) override { done(Done{}); }

private:
    std::vector<Chip> m_chips;
    int m_usualPort;
    WorkLane m_reading;
};

} // namespace pitwall
