#pragma once

#include "core/clusters/cluster.h"

namespace pitwall {

/// Ray through the REST API of its dashboard. A run's id there is its submission id.
ClusterKind rayKind();

} // namespace pitwall
