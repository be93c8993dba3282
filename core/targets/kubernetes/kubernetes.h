#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// Kubernetes Jobs through the user's kubectl. A run's id there is "NAMESPACE/NAME".
TargetType kubernetesType();

} // namespace pitwall
