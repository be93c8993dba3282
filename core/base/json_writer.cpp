#include "core/base/json_writer.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace pitwall::codec {
namespace {

bool isPlain(char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/// The letter that stands for it after a backslash, or zero.
char escapeLetter(char byte) {
    static constexpr auto letters = [] {
        std::array<char, 256> all{};
        for (std::size_t place = 0; const char each : std::string_view("\"\\\b\f\n\r\t"))
            all.at(static_cast<std::size_t>(each)) = R"("\bfnrt)"[place++];
        return all;
    }();
    return letters[static_cast<unsigned char>(byte)];
}

} // namespace

void Writer::open(char bracket) {
    m_text += bracket;
    ++m_depth;
    m_justOpened = true;
}

void Writer::close(char bracket) {
    --m_depth;
    if (!std::exchange(m_justOpened, false))
        breakLine();
    m_text += bracket;
}

void Writer::item() {
    if (!std::exchange(m_justOpened, false))
        m_text += ',';
    breakLine();
}

void Writer::key(std::string_view name) {
    item();
    quote(name);
    literal(m_style == Style::Display ? ": " : ":");
}

void Writer::breakLine() {
    if (m_style == Style::Display)
        m_text.append(1, '\n').append(2 * m_depth, ' ');
}

void Writer::number(std::int64_t value) {
    m_text += fmt::format_int(value).c_str();
}

void Writer::number(double value) {
    if (!std::isfinite(value))
        return literal("null");
    const std::string digits = fmt::to_string(value);
    m_text += digits;
    // Scripts then get the same type for a key whatever its value.
    if (digits.find_first_of(".e") == std::string::npos)
        m_text += ".0";
}

void Writer::text(std::string_view value) {
    if (m_style == Style::Display || isValidUtf8(value))
        return quote(value);
    m_text += R"({"hex":")";
    for (const char byte : value)
        m_text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    m_text += "\"}";
}

void Writer::quote(std::string_view value) {
    m_text += '"';
    while (!value.empty()) {
        const auto plain = static_cast<std::size_t>(
            std::ranges::find_if_not(value, [](char byte) { return isPlain(byte); }) - value.begin());
        m_text += value.substr(0, plain);
        value.remove_prefix(plain);
        if (value.empty())
            break;
        if (const char letter = escapeLetter(value.front()); letter != 0) {
            (m_text += '\\') += letter;
            value.remove_prefix(1);
        } else if (const char32_t character = takeCharacter(value).value_or(replacementCharacter); character >= 0xA0) {
            appendUtf8(m_text, character);
        } else {
            m_text += fmt::format("\\u{:04x}", static_cast<unsigned>(character));
        }
    }
    m_text += '"';
}

} // namespace pitwall::codec
