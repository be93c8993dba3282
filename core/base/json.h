#pragma once

// JSON for the model's values, without the cost of including a JSON library.
//
// A type lists its keys once, in a static `describe(self, key)`, and one source file of its layer names it in
// PITWALL_JSON_CODEC (json_codec.h). Readers ignore unknown keys and leave absent ones at their defaults.
// enum_words.h says what they make of an unknown word.

#include "core/base/enum_words.h"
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
std::string encode(const T& value, Vocabulary vocabulary = Vocabulary::Current);

template <class T>
Result<T> decode(std::string_view json);

/// For people and their scripts: indented, null for what is unknown, and U+FFFD for bytes that are not UTF-8.
template <class T>
std::string displayJson(const T& value);

} // namespace pitwall
