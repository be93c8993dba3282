#pragma once

#include <fmt/format.h>
#include <string>

namespace pitwall {

/// All of a job's attempts share one log. This stands before each but the first.
inline std::string attemptHeading(int attempt) {
    return attempt > 1 ? fmt::format("\n--- attempt {} ---\n", attempt) : "";
}

inline bool isAttemptHeading(std::string_view row) {
    return row.starts_with("--- attempt ");
}

} // namespace pitwall
