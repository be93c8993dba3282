#pragma once

#include "core/targets/cluster/shell.h"

namespace pitwall {

/// The host's GPUs and their processes, for a host that has no engine.
std::vector<Device> askNvidiaSmi(Shell& shell);

} // namespace pitwall
