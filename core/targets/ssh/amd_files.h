#pragma once

#include "core/targets/cluster/shell.h"

namespace pitwall {

/// The AMD cards of a host with no engine, from a copy of the files that describe them.
std::vector<Device> askAmdFiles(Shell& shell);

} // namespace pitwall
