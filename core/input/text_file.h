#pragma once

#include "core/base/result.h"

namespace pitwall {

/// A text file as editors save it (UTF-8 or UTF-16, with or without a byte-order mark, any line ending) as UTF-8
/// with plain newlines. Errors start with the line.
Result<std::string> normalizedText(std::string_view bytes);

} // namespace pitwall
