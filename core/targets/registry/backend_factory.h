#pragma once

// The one place that knows which backend and which providers there are.

#include "core/targets/local/job_runner.h"

namespace pitwall {

/// Those of this machine.
std::vector<std::shared_ptr<DeviceProvider>> openDeviceProviders(EventLoop& loop, const StatePaths& paths);

std::unique_ptr<Backend> openLocalBackend(const BackendContext& context, DeviceMonitor& monitor, JobRunner& runner);
std::unique_ptr<Backend> openBackend(const Target& target, const BackendContext& context, DeviceMonitor& monitor,
                                     JobRunner& runner);

} // namespace pitwall
