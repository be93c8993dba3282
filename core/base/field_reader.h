#pragma once

// Steps for reading a user's text into a field. They throw an error that names the field; run them in `tryCall`.

#include "core/base/field_text.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

#include <fmt/format.h>

namespace pitwall {

[[noreturn]] inline void refuseField(std::string_view field, std::string message) {
    throw ErrorException(badInput(std::move(message), std::string(field)));
}

/// Blank text and zero clear the field.
template <class T, class Parse>
void readOptional(std::optional<T>& value, const FieldText& text, std::string_view field, Parse parse) {
    if (!text)
        return;
    value.reset();
    if (trimmed(*text).empty())
        return;
    const Result<T> parsed = parse(*text);
    if (!parsed)
        refuseField(field, parsed.error().message);
    if (*parsed != T{})
        value = *parsed;
}

inline void readText(std::optional<std::string>& value, const FieldText& text) {
    readOptional(value, text, "", [](std::string_view typed) { return std::string(trimmed(typed)); });
}

inline void requireRange(std::int64_t value, std::string_view field, int lowest, int highest) {
    if (value < lowest || value > highest)
        refuseField(field, fmt::format("{} is out of range; use a whole number from {} to {}", value, lowest, highest));
}

inline void readCount(int& value, const FieldText& text, std::string_view field, int lowest, int highest) {
    if (!text)
        return;
    const auto number = trimmed(*text).empty() ? 0 : parseInteger(trimmed(*text));
    if (!number) {
        refuseField(field,
                    fmt::format("'{}' is not a whole number from {} to {}", abbreviated(*text, 40), lowest, highest));
    }
    requireRange(*number, field, lowest, highest);
    value = static_cast<int>(*number);
}

} // namespace pitwall
