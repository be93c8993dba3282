#include "core/input/text_file.h"

#include "core/base/text.h"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::string_view utf8Mark = "\xEF\xBB\xBF";

/// Where the high byte of each unit is, if the text is UTF-16. Without a mark, its first ASCII character tells.
std::optional<std::size_t> utf16HighByte(std::string_view bytes) {
    if (bytes.size() < 2)
        return std::nullopt;
    if (bytes.starts_with("\xFF\xFE") || (bytes[0] != '\0' && bytes[1] == '\0'))
        return 1;
    if (bytes.starts_with("\xFE\xFF") || (bytes[0] == '\0' && bytes[1] != '\0'))
        return 0;
    return std::nullopt;
}

/// It ends in a NUL at the first unit that is malformed, so that the fault is reported with its line.
std::string fromUtf16(std::string_view bytes, std::size_t highByte) {
    std::u16string units;
    for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
        units += static_cast<char16_t>(static_cast<unsigned char>(bytes[highByte]) << 8 |
                                       static_cast<unsigned char>(bytes[1 - highByte]));
    }
    std::string text;
    try {
        utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
    } catch (const utf8::invalid_utf16&) {
        return text + '\0';
    }
    return bytes.empty() ? text : text + '\0';
}

std::string withPlainLines(std::string_view text) {
    std::string plain;
    plain.reserve(text.size());
    while (!text.empty()) {
        // Files that were joined together have a mark at the start of each part.
        if (text.starts_with(utf8Mark) && (plain.empty() || plain.back() == '\n')) {
            text.remove_prefix(utf8Mark.size());
            continue;
        }
        if (!text.starts_with("\r\n") && !text.starts_with("\r\r\n"))
            plain += text.front() == '\r' ? '\n' : text.front();
        text.remove_prefix(1);
    }
    return plain;
}

Error atLine(std::int64_t line, std::string_view problem) {
    return badInput(fmt::format("line {}: {}", line, problem));
}

} // namespace

Result<std::string> normalizedText(std::string_view bytes) {
    std::string converted;
    if (const auto highByte = utf16HighByte(bytes))
        bytes = converted = fromUtf16(bytes, *highByte);
    // The end-of-file mark of old Windows tools.
    if (bytes.ends_with('\x1a'))
        bytes.remove_suffix(1);

    std::string text = withPlainLines(bytes);
    const auto fault = std::min(utf8::find_invalid(text.begin(), text.end()), std::ranges::find(text, '\0'));
    if (fault != text.end())
        return atLine(1 + std::count(text.begin(), fault, '\n'),
                      "this is not UTF-8 or UTF-16 text; save the file as UTF-8");
    return text;
}

} // namespace pitwall
