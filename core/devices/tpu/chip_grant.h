#pragma once

#include "core/devices/provider.h"

namespace pitwall {

/// Shows libtpu the granted ones among the chips of `sample`, and no others.
Grant chipGrant(const DeviceSample& sample, const GrantRequest& request);

} // namespace pitwall
