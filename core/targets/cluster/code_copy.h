#pragma once

#include "core/targets/cluster/shell.h"

namespace pitwall {

/// Brings a job's snapshot to the target's host, or else its directory if the target copies that. Whatever else the
/// job's usual directory holds there is linked into a snapshot, so that data is found in place.
void copyCode(Shell& shell, const Target& target, const JobSpec& spec);

} // namespace pitwall
