#pragma once

// From what the driver says and what the user set, to what may be handed out.

#include "core/devices/provider.h"
#include "core/scheduler/resource_pool.h"

namespace pitwall {

Inventory makeInventory(const DeviceSample& sample, const HostReadings& host, const Settings& settings,
                        const DeviceSet& lockedByOthers);

/// A card's memory in use, less that of the processes that are known not to be this job's.
std::optional<Bytes> memoryNotOthers(const Device& device, JobId job);

/// The value of CUDA_VISIBLE_DEVICES for these devices: indices, unless they could mean another card to CUDA.
std::string visibleDevices(const DeviceIds& granted, const Inventory& inventory, bool uuids);

} // namespace pitwall
