#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// A host with an engine of its own, or one that is only watched through nvidia-smi and sysfs.
TargetType sshHostType();

} // namespace pitwall
