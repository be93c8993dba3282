#pragma once

#include "core/devices/provider.h"
#include "core/system/event_loop.h"

namespace pitwall {

/// Made-up 80 GiB cards and 32 GiB TPU chips, whose load follows the jobs placed on them.
class SimulatedGpus : public DeviceProvider {
public:
    SimulatedGpus(EventLoop& loop, int gpus, int tpus);

    void sample(const std::vector<Placement>& placements, Receiver receiver) override;

private:
    Timer m_delivery;
    int m_gpuCount;
    std::vector<double> m_temperatures;
    Duration m_lastSample = steadyClock();
};

} // namespace pitwall
