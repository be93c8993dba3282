#pragma once

#include "core/clusters/cluster.h"

namespace pitwall {

/// Slurm through its own commands, here or on a login node.
ClusterKind slurmKind();

} // namespace pitwall
