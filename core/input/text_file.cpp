#include "core/input/text_file.h"

#include "core/base/shell_words.h"
#include "core/base/text.h"
#include "core/model/job_spec.h"

#include <fmt/format.h>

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

std::string fromUtf16(std::string_view bytes, std::size_t highByte) {
    const auto unitAt = [&](std::size_t at) -> char32_t {
        if (at + 1 >= bytes.size())
            return 0;
        return static_cast<char32_t>(static_cast<unsigned char>(bytes[at + highByte]) << 8 |
                                     static_cast<unsigned char>(bytes[at + 1 - highByte]));
    };
    std::string text;
    for (std::size_t at = 0; at < bytes.size(); at += 2) {
        char32_t character = unitAt(at);
        if ((character & 0xFC00) == 0xD800 && (unitAt(at + 2) & 0xFC00) == 0xDC00) {
            at += 2;
            character = 0x10000 + ((character & 0x3FF) << 10 | (unitAt(at) & 0x3FF));
        }
        // A lone surrogate or half a unit stays malformed, and is reported with its line.
        appendUtf8(text, character);
    }
    return text;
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

    std::string text;
    text.reserve(bytes.size());
    std::int64_t line = 1;
    while (!bytes.empty()) {
        // Files that were joined together have a mark at the start of each part.
        if (bytes.starts_with(utf8Mark) && (text.empty() || text.back() == '\n')) {
            bytes.remove_prefix(utf8Mark.size());
            continue;
        }
        const auto character = takeCharacter(bytes);
        if (!character || *character == 0)
            return atLine(line, "this is not UTF-8 or UTF-16 text; save the file as UTF-8");
        if (*character == '\r' && (bytes.starts_with('\n') || bytes.starts_with("\r\n")))
            continue;
        appendUtf8(text, *character == '\r' ? U'\n' : *character);
        line += text.back() == '\n' ? 1 : 0;
    }
    return text;
}

Result<std::vector<std::string>> parseCommandList(std::string_view bytes) {
    const auto text = normalizedText(bytes);
    if (!text)
        return text.error();

    std::vector<std::string> commands;
    std::string command;
    std::int64_t number = 0;
    for (const std::string& raw : split(*text + '\n', '\n')) {
        ++number;
        const std::string_view line = trimmed(raw);
        if (command.empty() && (line.empty() || line.starts_with('#')))
            continue;
        const bool continues = (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
        command += command.empty() ? line : std::string_view(raw).substr(0, raw.find_last_not_of(" \t") + 1);
        if (continues) {
            command.pop_back();
            continue;
        }
        if (const auto parsed = parseCommandLine(command); !parsed)
            return atLine(number, parsed.error().message);
        if (std::ssize(commands) == maxJobsPerSweep)
            return atLine(number, fmt::format("there are more commands than the limit of {}", maxJobsPerSweep));
        commands.emplace_back(trimmed(std::exchange(command, {})));
    }
    if (commands.empty())
        return badInput("it holds no command");
    return commands;
}

} // namespace pitwall
