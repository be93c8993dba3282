#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// For a kind that is a cluster.
const TargetType& targetType(TargetKind kind);

} // namespace pitwall
