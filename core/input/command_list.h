#pragma once

#include "core/base/result.h"

#include <vector>

namespace pitwall {

/// A script for each command of a list, which is cut where bash would cut it. Lines that only set up the shell, such as
/// `cd` and `export`, go in front of each later command. Errors start with the line.
Result<std::vector<std::string>> parseCommandList(std::string_view bytes);

} // namespace pitwall
