#pragma once

// The lines that Pitwall itself writes in a job's log.

#include <fmt/format.h>
#include <string>

namespace pitwall {

inline std::string logNote(std::string_view note) {
    return fmt::format("\n--- {} ---\n", note);
}

inline bool isLogNote(std::string_view row) {
    return row.starts_with("--- ") && row.ends_with(" ---") && row.find("Pitwall") != std::string_view::npos;
}

inline constexpr std::string_view leftoversLead = "Pitwall is ending what the command left running";

inline bool isLeftoversNote(std::string_view row) {
    return row.starts_with("--- ") && row.substr(4).starts_with(leftoversLead);
}

/// All of a job's attempts share one log. This stands before each but the first.
inline std::string attemptHeading(int attempt) {
    return attempt > 1 ? logNote(fmt::format("attempt {}", attempt)) : "";
}

inline bool isAttemptHeading(std::string_view row) {
    return row.starts_with("--- attempt ");
}

} // namespace pitwall
