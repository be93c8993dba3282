#pragma once

#include "core/devices/nvml/nvml_api.h"

namespace pitwall {

/// Reads one card's activity, which is the change in its counters. Hopper and later count it all (GPM), and older
/// cards only their traffic.
class ActivityMeter {
public:
    /// The first call has nothing to compare with, and gives nothing.
    Activity read(const nvml::Api& api, nvml::Handle handle);

private:
    bool readGpm(const nvml::Api& api, nvml::Handle handle);
    void readTraffic(const nvml::Api& api, nvml::Handle handle, Duration interval);

    Activity m_activity;
    std::optional<Duration> m_readAt;
    std::array<nvml::GpmSample, 2> m_samples{};
    bool m_hasEarlierSample = false;
    std::optional<unsigned long long> m_nvlinkKibibytes;
    Duration m_pcieIsDueAt{};
};

} // namespace pitwall
