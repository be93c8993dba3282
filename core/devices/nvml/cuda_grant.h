#pragma once

#include "core/devices/provider.h"

namespace pitwall {

/// Shows a CUDA program the granted ones among the GPUs of `sample`, and no others: by index, unless an index could
/// mean another card to CUDA.
Grant cudaGrant(const DeviceSample& sample, const GrantRequest& request);

} // namespace pitwall
