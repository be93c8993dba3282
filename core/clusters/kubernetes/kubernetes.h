#pragma once

#include "core/clusters/cluster.h"

namespace pitwall {

/// Kubernetes Jobs through the user's kubectl. A run's id there is "NAMESPACE/NAME".
ClusterKind kubernetesKind();

} // namespace pitwall
