#pragma once

#include "core/model/target.h"

namespace pitwall {

/// Labels and values for a target's state and settings. What does not apply is left out.
std::vector<std::pair<std::string, std::string>> targetFacts(const TargetStatus& status, TimePoint now);

} // namespace pitwall
