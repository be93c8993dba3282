#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// Slurm through its own commands, here or on a login node.
TargetType slurmType();

} // namespace pitwall
