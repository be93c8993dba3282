#pragma once

// From what the driver says and what the user set, to what may be handed out.

#include "core/devices/provider.h"
#include "core/scheduler/resource_pool.h"

namespace pitwall {

/// The one that speaks for all the GPU drivers: one that is starting, or else in trouble, or else ready.
DriverStatus leadingDriver(const DeviceSamples& samples);

Inventory makeInventory(const DeviceSamples& samples, const HostReadings& host, const Settings& settings,
                        const DeviceSet& lockedByOthers);

/// A card's memory in use, less that of the processes that are known not to be this job's.
std::optional<Bytes> memoryNotOthers(const Device& device, JobId job);

} // namespace pitwall
