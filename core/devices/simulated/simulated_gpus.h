#pragma once

#include "core/devices/provider.h"

namespace pitwall {

/// Made-up 80 GiB cards and 32 GiB TPU chips, whose load follows the jobs placed on them.
class SimulatedGpus : public DeviceProvider {
public:
    SimulatedGpus(int gpus, int tpus);

    std::optional<std::string> gpuVendor() const override { return "simulated"; }
    void sample(const std::vector<Placement>& placements, SampleReceiver receiver) override;
    Grant grant(const DeviceSample& sample, const GrantRequest& request) const override;

private:
    int m_gpuCount;
    std::vector<double> m_temperatures;
    Duration m_lastSample = steadyClock();
};

} // namespace pitwall
