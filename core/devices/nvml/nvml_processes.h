#pragma once

#include "core/devices/host/card_users.h"
#include "core/devices/nvml/nvml_api.h"

namespace pitwall {

/// Joins the driver's lists of compute, MPS and graphics processes. `readings` are the card's other readings.
std::optional<std::vector<DeviceProcess>> readProcesses(const nvml::Api& api, nvml::Handle handle,
                                                        const Readings& readings, OwnerLookup& owners);

} // namespace pitwall
