#pragma once

#include "core/model/text.h"

namespace pitwall {

/// Written "41". Ids rise with the order of submission and are never reused.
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

inline std::string toString(JobId id) {
    return std::to_string(numberOf(id));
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
    const auto number = parseInteger(text);
    return number ? std::optional(JobId{*number}) : std::nullopt;
}

inline std::optional<BatchId> parseBatchId(std::string_view text) {
    const auto number = text.starts_with('s') ? parseInteger(text.substr(1)) : std::nullopt;
    return number ? std::optional(BatchId{*number}) : std::nullopt;
}

} // namespace pitwall
