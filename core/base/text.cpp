#include "core/base/text.h"

#include <fmt/ranges.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

namespace pitwall {

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view space = " \t\r\n";
    const auto first = text.find_first_not_of(space);
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::string lowercased(std::string_view text) {
    std::string lower(text);
    for (char& c : lower)
        c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts;
    parts.reserve(static_cast<std::size_t>(std::ranges::count(text, separator)) + 1);
    for (;;) {
        const auto end = text.find(separator);
        parts.emplace_back(text.substr(0, end));
        if (end == std::string_view::npos)
            return parts;
        text.remove_prefix(end + 1);
    }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    return fmt::format("{}", fmt::join(parts, separator));
}

bool mentions(std::string_view text, std::string_view part) {
    // Unlike `find`, it does not slow down where the part's first letter is common.
    return part.empty() || (!text.empty() && memmem(text.data(), text.size(), part.data(), part.size()));
}

bool isAmong(std::string_view text, std::initializer_list<std::string_view> choices) {
    return std::ranges::find(choices, text) != choices.end();
}

std::optional<std::string> closestTo(std::string_view typed, const std::vector<std::string>& choices) {
    constexpr std::size_t longestCompared = 64;
    // Two neighbours that have changed places count as one slip.
    const auto slips = [one = typed.substr(0, longestCompared)](std::string_view other) {
        std::vector table(one.size() + 1, std::vector<std::size_t>(other.size() + 1));
        for (std::size_t i = 0; i <= one.size(); ++i) {
            for (std::size_t j = 0; j <= other.size(); ++j) {
                table[i][j] = i == 0 || j == 0 ? i + j
                                               : std::min({table[i - 1][j] + 1, table[i][j - 1] + 1,
                                                           table[i - 1][j - 1] + (one[i - 1] == other[j - 1] ? 0 : 1)});
                if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1])
                    table[i][j] = std::min(table[i][j], table[i - 2][j - 2] + 1);
            }
        }
        return table.back().back();
    };
    const auto nearest = std::ranges::min_element(choices, {}, slips);
    if (nearest != choices.end() && slips(*nearest) <= std::max<std::size_t>(1, typed.size() / 4))
        return *nearest;
    const auto akin = std::ranges::find_if(
        choices, [&](const std::string& choice) { return choice.starts_with(typed) || typed.starts_with(choice); });
    return akin == choices.end() || typed.empty() ? std::nullopt : std::optional(*akin);
}

bool isIdentifier(std::string_view text) {
    const auto isLetter = [](char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    return !text.empty() && isLetter(text.front()) &&
           std::ranges::all_of(text, [&](char c) { return isLetter(c) || (c >= '0' && c <= '9'); });
}

std::optional<std::int64_t> parseInteger(std::string_view text) {
    std::int64_t value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, problem] = std::from_chars(text.data(), end, value);
    if (problem != std::errc() || stop != end)
        return std::nullopt;
    return value;
}

std::optional<double> parseNumber(std::string_view text) {
    double number = 0;
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
    return problem == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<double> parseFinite(std::string_view text) {
    const auto number = parseNumber(text);
    return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string counted(std::int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::uint64_t stableHash(std::string_view text) {
    std::uint64_t hash = 0xcbf29ce484222325; // FNV-1a
    for (const char c : text)
        hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    return hash;
}

std::optional<char32_t> takeCharacter(std::string_view& text) {
    // No more is looked at than the longest character, and for ASCII no more than itself.
    const std::string_view front = text.substr(0, static_cast<unsigned char>(text.front()) < 0x80 ? 1 : 4);
    const auto* next = front.begin();
    if (utf8::find_invalid(front.begin(), front.end()) == next) {
        text.remove_prefix(1);
        return std::nullopt;
    }
    const char32_t character = utf8::unchecked::next(next);
    text = {next, text.end()};
    return character;
}

void appendUtf8(std::string& text, char32_t character) {
    utf8::unchecked::append(character, std::back_inserter(text));
}

bool isValidUtf8(std::string_view text) {
    const auto* first = std::ranges::find_if(text, [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; });
    return utf8::is_valid(first, text.end());
}

bool isPrintableAscii(std::string_view text) {
    return std::ranges::all_of(text, [](char each) { return each >= ' ' && each <= '~'; });
}

std::string printable(std::string_view text) {
    return abbreviated(text, std::string_view::npos);
}

std::string abbreviated(std::string_view text, std::size_t maxCharacters) {
    if (text.size() <= maxCharacters && isPrintableAscii(text))
        return std::string(text);
    std::string shown;
    for (std::size_t count = 1; !text.empty(); ++count) {
        const char32_t character = takeCharacter(text).value_or(replacementCharacter);
        if (count >= maxCharacters && !text.empty())
            return shown + "…";
        const bool control = character < 0x20 || (character >= 0x7F && character < 0xA0) ||
                             (character >= 0x202A && character <= 0x202E) ||
                             (character >= 0x2066 && character <= 0x2069);
        appendUtf8(shown, control ? U' ' : character);
    }
    return shown;
}

} // namespace pitwall
