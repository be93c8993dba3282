#include "core/base/text.h"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>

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
    return utf8::is_valid(text.begin(), text.end());
}

std::string printable(std::string_view text) {
    return abbreviated(text, std::string_view::npos);
}

std::string abbreviated(std::string_view text, std::size_t maxCharacters) {
    std::string shown;
    for (std::size_t count = 1; !text.empty(); ++count) {
        const char32_t character = takeCharacter(text).value_or(replacementCharacter);
        if (count >= maxCharacters && !text.empty())
            return shown + "…";
        const bool control = character < 0x20 || (character >= 0x7F && character < 0xA0);
        appendUtf8(shown, control ? U' ' : character);
    }
    return shown;
}

} // namespace pitwall
