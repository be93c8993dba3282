#pragma once

#include "core/base/environment.h"
#include "core/model/device.h"

// How the variables that hide GPUs from a submitter narrow the cards that its job may get.

namespace pitwall {

/// Numbers and UUIDs from CUDA_VISIBLE_DEVICES or NV_GPU, and from another runtime's own variables those with its
/// vendor in front: "amd:2".
std::vector<std::string> allowedGpus(const Environment& environment);

/// The one vendor whose own variables are set, if CUDA's is not.
std::optional<Vendor> vendorMaskedBy(const Environment& environment);

/// `ordinal` is the card's index in its vendor's runtime. A vendor's own entries override the plain ones, and with
/// neither every card is allowed.
bool isAllowed(const Device& device, int ordinal, const std::vector<std::string>& allowed);

} // namespace pitwall
