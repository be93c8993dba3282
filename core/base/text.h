#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pitwall {

inline constexpr char32_t replacementCharacter = 0xFFFD;

std::string_view trimmed(std::string_view text);
std::string lowercased(std::string_view text);
/// Empty parts are kept, so "a,,b" has three and "" has one.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
bool isPrintableAscii(std::string_view text);
bool mentions(std::string_view text, std::string_view part);
bool isAmong(std::string_view text, std::initializer_list<std::string_view> choices);
/// The choice that a mistyped word was most likely meant to be, if any is close.
std::optional<std::string> closestTo(std::string_view typed, const std::vector<std::string>& choices);
/// Letters, digits and underscores, not starting with a digit: a shell variable's name.
bool isIdentifier(std::string_view text);

/// The whole of `text` as a decimal integer.
std::optional<std::int64_t> parseInteger(std::string_view text);
/// The same for any number: "3e-4", "-inf".
std::optional<double> parseNumber(std::string_view text);
std::optional<double> parseFinite(std::string_view text);
/// "1 job", "2 jobs".
std::string counted(std::int64_t count, std::string_view noun);
/// A hash that is the same in every build, for names and keys that outlive a process.
std::uint64_t stableHash(std::string_view text);

/// Removes the first character from a non-empty `text`. A malformed byte is removed alone and gives nothing.
std::optional<char32_t> takeCharacter(std::string_view& text);
void appendUtf8(std::string& text, char32_t character);
bool isValidUtf8(std::string_view text);
/// One line that is safe to show: malformed bytes become U+FFFD, and control characters become spaces, as do those
/// that reverse the direction of what follows.
std::string printable(std::string_view text);
/// `printable`, cut to `maxCharacters` with an ellipsis.
std::string abbreviated(std::string_view text, std::size_t maxCharacters);

} // namespace pitwall
