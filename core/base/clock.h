#pragma once

#include "core/base/result.h"

#include <chrono>
#include <optional>

namespace pitwall {

using Duration = std::chrono::milliseconds;
using TimePoint = std::chrono::sys_time<Duration>;

inline constexpr Duration longestDuration = std::chrono::days(3650);

TimePoint wallClock();
/// Never steps, so it is the clock for deadlines and lengths of time. Its zero means nothing.
Duration steadyClock();
/// The CPU time of this thread. It tells what a piece of work cost, however long a busy host kept it waiting.
Duration cpuClock();

inline double toSeconds(Duration duration) {
    return std::chrono::duration<double>(duration).count();
}
/// Clamped to between zero and `longestDuration`.
Duration fromSeconds(double seconds);

/// RFC 3339 in UTC with milliseconds: "2026-01-31T08:15:00.250Z".
std::string formatTimestamp(TimePoint time);
/// Reads only what `formatTimestamp` writes. Every job has three, and a stream would take five times as long.
std::optional<TimePoint> parseTimestamp(std::string_view text);
/// Reads another program's time, with or without a fraction, in any zone: "2026-01-31T09:15:00.123456789+01:00".
std::optional<TimePoint> parseRfc3339(std::string_view text);
/// Reads a time here, as "2026-01-31" or "2026-01-31 09:15", or one in RFC 3339.
std::optional<TimePoint> parseDate(std::string_view text);

/// Reads a date, a delay ("2h", "now+2h"), or a time of day ("22:00", "10pm"), which is the next such.
Result<TimePoint> parseFutureTime(std::string_view text, TimePoint now);

/// "2026-01-31 09:15:00" in the user's time zone.
std::string formatLocalTime(TimePoint time);

/// Reads "90", "90s", "15m", "2h30m", "1d", "1w", "1:30:00" or Slurm's "1-12:00:00".
Result<Duration> parseDuration(std::string_view text);
/// Rounded for people: "41 s", "6 min", "2 h 14 min", "3 d 4 h".
std::string formatDuration(Duration duration);
/// Exact, in a form that `parseDuration` reads: "2h30m".
std::string durationText(Duration duration);

} // namespace pitwall
