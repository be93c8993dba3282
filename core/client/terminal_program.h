#pragma once

#include "core/system/state_paths.h"

namespace pitwall {

/// Opens a window of the user's own terminal program, with `pitwall shell --job` in it. That is $TERMINAL, or else the
/// desktop's choice, or else the first that is installed.
Status openTerminalProgram(const StatePaths& paths, const Environment& environment, JobId job);

} // namespace pitwall
