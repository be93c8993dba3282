#pragma once

#include "core/targets/registry/target_setup.h"

namespace pitwall {

/// Signs in to a target of any kind and looks at it. It throws ErrorException with the cause and the remedy.
Trial trialOf(const Target& target, const StatePaths& paths, const Environment& environment, const Prompter& prompter,
              const std::stop_token& stop);

} // namespace pitwall
