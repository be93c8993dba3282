#pragma once

#include "core/devices/nvml/nvml_api.h"
#include "core/model/machine.h"

// Turns the driver's answers about one card into readings. What it does not answer stays unknown.

namespace pitwall {

std::optional<CardFault> faultFor(nvml::Code code);

/// Those that move from second to second. With a fault there are none.
std::optional<CardFault> readQuickSensors(const nvml::Api& api, nvml::Handle handle, Readings& readings);

/// Those that cost the driver milliseconds and seldom change.
struct SlowSensors {
    MemoryErrors errors;
    std::optional<double> slowdownCelsius;
    std::optional<double> fanPercent;
    std::optional<RecoveryAction> recoveryAction;
    std::optional<FabricState> fabric;
};
SlowSensors readSlowSensors(const nvml::Api& api, nvml::Handle handle, std::optional<double> celsius);

} // namespace pitwall
