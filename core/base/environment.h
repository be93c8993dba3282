#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pitwall {

/// "NAME=value" entries, byte for byte as a process holds them.
using Environment = std::vector<std::string>;

std::string_view variableName(std::string_view entry);
std::optional<std::string> lookUp(const Environment& environment, std::string_view name);
void setVariable(Environment& environment, std::string_view name, std::string_view value);
void unsetVariable(Environment& environment, std::string_view name);
/// `base` with each entry of `overrides` set on it.
Environment overlaid(Environment base, const Environment& overrides);

} // namespace pitwall
