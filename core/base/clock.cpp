#include "core/base/clock.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>

namespace pitwall {
namespace {

struct Unit {
    std::string_view letters;
    std::string_view word;
    double seconds;
};

constexpr std::array units{Unit{"d", "days", 86400}, Unit{"h", "hours", 3600}, Unit{"m", "minutes", 60},
                           Unit{"s", "seconds", 1}, Unit{"ms", "milliseconds", 0.001}};

std::optional<double> takeNumber(std::string_view& text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
    double value = 0;
    const auto [stop, problem] = std::from_chars(digits.begin(), digits.end(), value);
    if (problem != std::errc() || stop != digits.end())
        return std::nullopt;
    text = trimmed(text.substr(digits.size()));
    return value;
}

std::optional<double> secondsFromUnits(std::string_view text) {
    double total = 0;
    const auto* smallerUnits = units.begin();
    do {
        const auto amount = takeNumber(text);
        if (!amount)
            return std::nullopt;
        if (text.empty() && smallerUnits == units.begin())
            return amount;
        const std::string_view name = text.substr(0, text.find_first_of("0123456789. "));
        const auto* unit = std::find_if(smallerUnits, units.end(), [&](const Unit& candidate) {
            return name == candidate.letters || (name.size() >= 3 && candidate.word.starts_with(name));
        });
        if (unit == units.end())
            return std::nullopt;
        total += *amount * unit->seconds;
        smallerUnits = unit + 1;
        text = trimmed(text.substr(name.size()));
    } while (!text.empty());
    return total;
}

std::optional<double> secondsFromClock(const std::vector<std::string>& parts) {
    double total = 0;
    for (const std::string& part : parts) {
        const auto value = parseInteger(part);
        if (!value || part.starts_with('-') || (&part != &parts.front() && *value >= 60))
            return std::nullopt;
        total = total * 60 + static_cast<double>(*value);
    }
    return total;
}

std::string formatCalendar(const std::tm& calendar, char separator) {
    return fmt::format("{:04}-{:02}-{:02}{}{:02}:{:02}:{:02}", calendar.tm_year + 1900, calendar.tm_mon + 1,
                       calendar.tm_mday, separator, calendar.tm_hour, calendar.tm_min, calendar.tm_sec);
}

} // namespace

TimePoint wallClock() {
    return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

Duration steadyClock() {
    return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

Duration cpuClock() {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return std::chrono::floor<Duration>(std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec));
}

Duration fromSeconds(double seconds) {
    return Duration(std::llround(std::clamp(seconds, 0.0, toSeconds(longestDuration)) * 1000));
}

std::string formatTimestamp(TimePoint time) {
    const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
    std::tm calendar{};
    gmtime_r(&seconds, &calendar);
    return fmt::format("{}.{:03}Z", formatCalendar(calendar, 'T'), time.time_since_epoch().count() % 1000);
}

std::optional<TimePoint> parseTimestamp(const std::string& text) {
    std::tm calendar{};
    const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S.", &calendar);
    const std::string_view fraction = rest ? rest : "";
    const auto milliseconds = parseInteger(fraction.substr(0, 3));
    if (!milliseconds || fraction.size() != 4 || fraction.back() != 'Z')
        return std::nullopt;
    return TimePoint(std::chrono::seconds(timegm(&calendar)) + Duration(*milliseconds));
}

std::string formatLocalTime(TimePoint time) {
    const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
    std::tm calendar{};
    localtime_r(&seconds, &calendar);
    return formatCalendar(calendar, ' ');
}

Result<Duration> parseDuration(std::string_view text) {
    const std::string lower = lowercased(trimmed(text));
    const auto parts = split(lower, ':');
    const auto seconds = parts.size() == 1 ? secondsFromUnits(lower) : secondsFromClock(parts);
    const std::string shown = abbreviated(text, 40);
    if (!seconds || parts.size() > 3)
        return badInput(fmt::format("'{}' is not a duration; write 90, 90s, 15m, 2h30m or 1:30:00", shown));
    if (parts.size() == 2)
        return badInput(
            fmt::format("'{0}' could be {1}h{2}m or {1}m{2}s; write one of those", shown, parts[0], parts[1]));
    if (*seconds > toSeconds(longestDuration))
        return badInput(fmt::format("'{}' is longer than the limit of ten years", shown));
    return fromSeconds(*seconds);
}

std::string formatDuration(Duration duration) {
    const auto seconds = std::max<std::int64_t>(0, std::chrono::round<std::chrono::seconds>(duration).count());
    const auto minutes = seconds / 60;
    const auto hours = minutes / 60;
    if (duration < std::chrono::seconds(1))
        return "<1 s";
    if (minutes == 0)
        return fmt::format("{} s", seconds);
    if (hours == 0)
        return fmt::format("{} min", minutes);
    if (hours < 48)
        return fmt::format("{} h {:02} min", hours, minutes % 60);
    return fmt::format("{} d {} h", hours / 24, hours % 24);
}

std::string durationText(Duration duration) {
    std::string text;
    for (const Unit& unit : units) {
        const Duration length = fromSeconds(unit.seconds);
        if (duration >= length)
            text += fmt::format("{}{}", duration / length, unit.letters);
        duration %= length;
    }
    return text.empty() ? "0s" : text;
}

} // namespace pitwall
