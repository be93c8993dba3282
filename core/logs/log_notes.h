#pragma once

// The lines that Pitwall itself writes in a job's log.

#include <charconv>
#include <fmt/format.h>
#include <optional>
#include <string>

namespace pitwall {

inline std::string logNote(std::string_view note) {
    return fmt::format("\n--- {} ---\n", note);
}

inline bool isLogNote(std::string_view row) {
    return row.starts_with("--- ") && row.ends_with(" ---") && row.find("Pitwall") != std::string_view::npos;
}

inline constexpr std::string_view rotationNote =
    "The log was rotated on the cluster, so some of it may be missing or repeated here.";

inline constexpr std::string_view leftoversLead = "Pitwall is ending what the command left running";

inline bool isLeftoversNote(std::string_view row) {
    return row.starts_with("--- ") && row.substr(4).starts_with(leftoversLead);
}

/// Removes the "3: " with which the lines of a job with several ranks begin, and returns that rank.
inline std::optional<int> takeRankLabel(std::string_view& line) {
    const char* digits = line.data() + std::min(line.find_first_not_of(' '), line.size());
    int rank = 0;
    const auto [end, error] = std::from_chars(digits, line.data() + line.size(), rank);
    const std::string_view rest(end, line.data() + line.size());
    if (error != std::errc() || !rest.starts_with(": "))
        return std::nullopt;
    line = rest.substr(2);
    return rank;
}

/// All of a job's attempts share one log. This stands before each but the first.
inline std::string attemptHeading(int attempt) {
    return attempt > 1 ? logNote(fmt::format("attempt {}", attempt)) : "";
}

inline bool isAttemptHeading(std::string_view row) {
    return row.starts_with("--- attempt ");
}

} // namespace pitwall
