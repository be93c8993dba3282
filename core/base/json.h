#pragma once

// JSON for the model's values, without the cost of including a JSON library.
//
// A type lists its keys once, in a static `describe(self, key)`, and one source file of its layer names it in
// PITWALL_JSON_CODEC (json_codec.h). Readers ignore unknown keys and leave absent ones at their defaults.

#include "core/base/result.h"
#include <algorithm>
#include <optional>

namespace pitwall {

template <class T, template <class...> class Template>
inline constexpr bool isA = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool isA<Template<Arguments...>, Template> = true;

/// One line for the socket or the store. It is lossless: text that is not UTF-8 becomes {"hex": "..."}.
template <class T>
std::string encode(const T& value);

template <class T>
Result<T> decode(std::string_view json);

/// For people and their scripts: indented, null for what is unknown, and U+FFFD for bytes that are not UTF-8.
template <class T>
std::string displayJson(const T& value);

/// The name by which JSON and the command line know an enumerator.
template <class Enum>
constexpr std::string_view nameOf(Enum value) {
    return enumNames(value)[static_cast<std::size_t>(value)];
}

template <class Enum>
constexpr std::optional<Enum> enumNamed(std::string_view name) {
    constexpr auto names = enumNames(Enum{});
    const auto* found = std::ranges::find(names, name);
    return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

} // namespace pitwall
