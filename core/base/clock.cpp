#include "core/base/clock.h"

#include "core/base/text.h"

#include <date/date.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cmath>
#include <ctime>
#include <span>
#include <sstream>

namespace pitwall {
namespace {

struct Unit {
    std::string_view letters;
    std::string_view word;
    std::string_view abbreviation;
    double seconds;
};

constexpr std::array units{Unit{"w", "weeks", "wk", 604800}, Unit{"d", "days", "day", 86400},
                           Unit{"h", "hours", "hr", 3600},   Unit{"m", "minutes", "min", 60},
                           Unit{"s", "seconds", "sec", 1},   Unit{"ms", "milliseconds", "msec", 0.001}};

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
            return name == candidate.letters || (name.size() >= 3 && candidate.word.starts_with(name)) ||
                   isAmong(name, {candidate.abbreviation, fmt::format("{}s", candidate.abbreviation)});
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

/// Slurm's "1-12", "1-12:30" and "1-12:30:00".
std::optional<double> secondsFromDays(std::string_view text) {
    const auto days = parseInteger(text.substr(0, text.find('-')));
    auto parts = split(text.substr(text.find('-') + 1), ':');
    parts.resize(std::max<std::size_t>(parts.size(), 3), "0");
    const auto rest = secondsFromClock(parts);
    return days && rest ? std::optional(static_cast<double>(*days) * 86400 + *rest) : std::nullopt;
}

/// "22:00", "10pm" and the words that sbatch takes: "noon", "midnight" and "tomorrow", which a time may follow.
std::optional<TimePoint> nextTimeOfDay(std::string_view text, TimePoint now) {
    constexpr std::string_view tomorrow = "tomorrow";
    const bool isTomorrow = text.starts_with(tomorrow);
    text = isTomorrow ? trimmed(text.substr(tomorrow.size())) : text;
    const std::string clock(text == "noon"                                       ? "12:00"
                            : text == "midnight" || (isTomorrow && text.empty()) ? "0:00"
                                                                                 : text);
    const std::time_t present = std::chrono::system_clock::to_time_t(now);
    // The window sets the user's locale, which may have no "pm".
    static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    for (const char* format : {"%H:%M", "%H:%M:%S", "%I %p", "%I:%M %p"}) {
        std::tm time{};
        if (const char* end = strptime_l(clock.c_str(), format, &time, plain); !end || *end != 0)
            continue;
        // By the calendar, as a day on which the clocks change has 23 or 25 hours.
        for (int days = isTomorrow ? 1 : 0;; ++days) {
            std::tm today{};
            localtime_r(&present, &today);
            std::tm wanted{time.tm_sec, time.tm_min, time.tm_hour, today.tm_mday + days, today.tm_mon, today.tm_year};
            wanted.tm_isdst = -1;
            if (const std::time_t second = std::mktime(&wanted); second > present)
                return TimePoint(std::chrono::seconds(second));
        }
    }
    return std::nullopt;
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
    const auto midnight = date::floor<date::days>(time);
    const date::year_month_day day(midnight);
    const date::hh_mm_ss clock(time - midnight);
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{day.year()}, unsigned{day.month()},
                       unsigned{day.day()}, clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                       clock.subseconds().count());
}

std::optional<TimePoint> parseTimestamp(std::string_view text) {
    constexpr std::string_view form = "0000-00-00T00:00:00.000Z";
    const auto fits = [](char given, char wanted) {
        return wanted == '0' ? given >= '0' && given <= '9' : given == wanted;
    };
    if (!std::ranges::equal(text, form, fits))
        return std::nullopt;
    const auto number = [text](std::size_t first, std::size_t digits) {
        return static_cast<int>(parseInteger(text.substr(first, digits)).value());
    };
    const date::year_month_day day = date::year(number(0, 4)) / number(5, 2) / number(8, 2);
    const date::hh_mm_ss clock(std::chrono::hours(number(11, 2)) + std::chrono::minutes(number(14, 2)) +
                               std::chrono::seconds(number(17, 2)) + Duration(number(20, 3)));
    if (!day.ok() || !clock.in_conventional_range())
        return std::nullopt;
    return date::sys_days(day) + clock.to_duration();
}

std::optional<TimePoint> parseRfc3339(std::string_view text) {
    std::istringstream stream(text.ends_with('Z') ? fmt::format("{}+00:00", text.substr(0, text.size() - 1))
                                                  : std::string(text));
    stream.imbue(std::locale::classic());
    // In parts, because a count of nanoseconds cannot hold the year 1, which Go writes for "never".
    date::fields<std::chrono::nanoseconds> parts;
    std::chrono::minutes offset{};
    if (!(stream >> date::parse("%FT%T%Ez", parts, offset)) || stream.peek() != EOF || !parts.ymd.ok() ||
        !parts.tod.in_conventional_range())
        return std::nullopt;
    return date::sys_days(parts.ymd) + date::floor<Duration>(parts.tod.to_duration()) - offset;
}

std::optional<TimePoint> parseDate(std::string_view text) {
    const std::string typed(trimmed(text));
    if (const auto exact = parseRfc3339(typed))
        return exact;
    for (const char* format :
         {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"}) {
        std::tm fields{.tm_isdst = -1};
        const char* end = strptime(typed.c_str(), format, &fields);
        const int day = fields.tm_mday;
        if (end && *end == 0 && fields.tm_year >= 70) {
            if (const std::time_t second = std::mktime(&fields); fields.tm_mday == day)
                return TimePoint(std::chrono::seconds(second));
        }
    }
    return std::nullopt;
}

Result<TimePoint> parseFutureTime(std::string_view text, TimePoint now) {
    const std::string shown = abbreviated(trimmed(text), 40);
    if (const auto exact = parseDate(text)) {
        if (*exact > now + longestDuration)
            return badInput(fmt::format("'{}' is more than ten years ahead", shown));
        return *exact;
    }
    const std::string lower = lowercased(trimmed(text));
    if (lower == "now")
        return now;
    if (const auto time = nextTimeOfDay(lower, now))
        return *time;
    if (const auto delay = parseDuration(lower.substr(lower.starts_with("now+") ? 4 : lower.starts_with('+') ? 1 : 0)))
        return now + *delay;
    return badInput(
        fmt::format("'{}' is not a delay, like 2h, or a time, like 22:00, tomorrow 9am or 2030-01-31 09:15", shown));
}

std::string formatLocalTime(TimePoint time) {
    const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
    std::tm local{};
    localtime_r(&seconds, &local);
    std::array<char, 32> text;
    return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &local)};
}

Result<Duration> parseDuration(std::string_view text) {
    const std::string lower = lowercased(trimmed(text));
    const auto parts = split(lower, ':');
    const bool hasDays = mentions(lower, "-");
    const auto seconds = hasDays             ? secondsFromDays(lower)
                         : parts.size() == 1 ? secondsFromUnits(lower)
                                             : secondsFromClock(parts);
    const std::string shown = abbreviated(text, 40);
    if (!seconds || parts.size() > 3)
        return badInput(fmt::format("'{}' is not a duration; write 90s, 15m, 2h30m, 1:30:00 or 1-12:00:00", shown));
    if (parts.size() == 2 && !hasDays)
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
    // A week is not written, as earlier releases cannot read it.
    for (const Unit& unit : std::span(units).subspan(1)) {
        const Duration length = fromSeconds(unit.seconds);
        if (duration >= length)
            text += fmt::format("{}{}", duration / length, unit.letters);
        duration %= length;
    }
    return text.empty() ? "0s" : text;
}

} // namespace pitwall
