#pragma once

#include "core/base/text.h"

#include <charconv>
#include <fmt/format.h>

namespace pitwall {

/// Written "41". Ids rise with the order of submission and are never reused. A job that was started elsewhere has a
/// negative one, written "x" and ten hexadecimal digits.
enum class JobId : std::int64_t {};
/// The jobs of one submission. Users meet it as a sweep's id, written "s7".
enum class BatchId : std::int64_t {};
/// Written "e12".
enum class EventId : std::int64_t {};

inline std::int64_t numberOf(JobId id) {
    return static_cast<std::int64_t>(id);
}

inline std::int64_t numberOf(BatchId id) {
    return static_cast<std::int64_t>(id);
}

inline bool isForeign(JobId id) {
    return numberOf(id) < 0;
}

/// It follows from the target's own id, so that it means the same job to every engine.
inline JobId foreignJobId(std::string_view target, std::string_view idOnTarget) {
    constexpr std::uint64_t range = (std::uint64_t{1} << 40) - 1;
    return JobId{-1 - static_cast<std::int64_t>(stableHash(fmt::format("{}/{}", idOnTarget, target)) % range)};
}

inline std::string toString(JobId id) {
    return isForeign(id) ? fmt::format("x{:010x}", -numberOf(id)) : std::to_string(numberOf(id));
}

inline std::string toString(BatchId id) {
    return 's' + std::to_string(numberOf(id));
}

inline std::string toString(EventId id) {
    return 'e' + std::to_string(static_cast<std::int64_t>(id));
}

inline std::optional<EventId> parseEventId(std::string_view text) {
    const auto number = text.starts_with('e') ? parseInteger(text.substr(1)) : std::nullopt;
    return number ? std::optional(EventId{*number}) : std::nullopt;
}

inline std::optional<JobId> parseJobId(std::string_view text) {
    if (std::int64_t digits = 0; text.starts_with('x') &&
                                 std::from_chars(text.begin() + 1, text.end(), digits, 16).ptr == text.end() &&
                                 digits > 0)
        return JobId{-digits};
    const auto number = parseInteger(text);
    return number >= 0 ? std::optional(JobId{*number}) : std::nullopt;
}

inline std::optional<BatchId> parseBatchId(std::string_view text) {
    const auto number = text.starts_with('s') ? parseInteger(text.substr(1)) : std::nullopt;
    return number ? std::optional(BatchId{*number}) : std::nullopt;
}

} // namespace pitwall
