#pragma once

#include <optional>
#include <string>

namespace pitwall {

/// A user's text for one field. Absent leaves the field alone; empty or zero clears it.
using FieldText = std::optional<std::string>;

} // namespace pitwall
