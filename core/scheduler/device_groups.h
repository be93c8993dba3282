#pragma once

#include "core/scheduler/resource_pool.h"

// Which of the devices that have room go to one job together. Both give nothing if no such group exists.

namespace pitwall {

using Candidates = std::vector<const PoolDevice*>;

/// The best connected GPUs of one vendor, among which no path is broken. Ties go to the earlier candidates.
Candidates bestConnected(const Candidates& candidates, const Demand& demand);
/// The first run of neighbouring TPU chips that begins at a multiple of its length.
Candidates firstAlignedRun(const Candidates& chips, int count);

} // namespace pitwall
