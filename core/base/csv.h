#pragma once

#include <string>
#include <vector>

namespace pitwall {

/// With its line break. Text that a spreadsheet would run as a formula gets an apostrophe in front; numbers do not.
std::string csvRow(const std::vector<std::string>& cells);

} // namespace pitwall
