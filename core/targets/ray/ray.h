#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// Ray through the REST API of its dashboard. A run's id there is its submission id.
TargetType rayType();

} // namespace pitwall
