#pragma once

#include "core/base/result.h"

namespace pitwall {

/// Reads "USR1", "SIGUSR1", "usr1" or "10".
Result<int> parseSignal(std::string_view text);
/// "SIGUSR1", or the number if it has no name.
std::string signalName(int signal);

} // namespace pitwall
