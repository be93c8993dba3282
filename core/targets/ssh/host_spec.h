#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// The name of a variable that marks a job as part of that submission. The host lists names but not values.
std::string markOf(std::string token);

/// What the host's engine is given: one script for each run, so that it sees a sweep and applies its cap.
JobSpec specForHost(const Target& target, const RemoteBatch& submission);

} // namespace pitwall
