#pragma once

// The words by which JSON and the command line know enumerators. Beside an enum stand up to three functions:
//
//   enumNames(Enum)     Its words, in order.
//   enumFallback(Enum)  What a word from a newer Pitwall reads as: an enumerator, or LeftOut. Without it such a word
//                       is refused, which is right wherever a guess would act on the user's behalf.
//   enumStandIns(Enum)  For each enumerator that protocol 1 lacks, a pair of it and the one that is sent in its place.

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace pitwall {

/// An optional enumerator is then absent. Otherwise the nearest list around it goes without that item.
struct LeftOut {};

/// The words that a reader can be sent.
enum class Vocabulary { Current, Protocol1 };

template <class Enum>
constexpr std::string_view nameOf(Enum value, Vocabulary vocabulary = Vocabulary::Current) {
    if constexpr (requires { enumStandIns(value); }) {
        for (const auto& [newer, standIn] : enumStandIns(value)) {
            if (newer == value && vocabulary == Vocabulary::Protocol1)
                return nameOf(standIn);
        }
    }
    return enumNames(value)[static_cast<std::size_t>(value)];
}

template <class Enum>
constexpr std::optional<Enum> enumNamed(std::string_view name) {
    constexpr auto names = enumNames(Enum{});
    const auto* found = std::ranges::find(names, name);
    return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

} // namespace pitwall
