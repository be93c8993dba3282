#pragma once

#include "core/clusters/cluster.h"

namespace pitwall {

/// A host with an engine of its own, or one that is only watched through nvidia-smi.
ClusterKind sshHostKind();

} // namespace pitwall
