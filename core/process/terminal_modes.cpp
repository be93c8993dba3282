#include "core/process/terminal_modes.h"

#include "core/base/text.h"

#include <algorithm>
#include <utility>

namespace pitwall {
namespace {

constexpr char escape = '\x1B';
constexpr std::size_t longestSequence = 256;

/// Of the escape sequence with which the text begins, or zero if its end is yet to come.
std::size_t sequenceLength(std::string_view text) {
    text = text.substr(0, longestSequence);
    std::size_t last = 1;
    if (text.substr(1, 1) == "[") {
        last = static_cast<std::size_t>(std::ranges::find_if(text.substr(2), [](char each) { return each >= '@'; }) -
                                        text.begin());
    } else if (isAmong(text.substr(1, 1), {"]", "P"})) {
        last = std::min(text.find_first_of("\a\x1B", 2), text.size());
        last += last < text.size() && text[last] == escape ? 1U : 0U;
    }
    return last < text.size() ? last + 1 : text.size() == longestSequence ? 1 : 0;
}

/// For the cursor's place, the terminal's kind and version, a mode, a size, a colour or a capability.
bool isQuery(std::string_view sequence) {
    if (sequence.starts_with("\x1B["))
        return sequence.ends_with('n') || sequence.ends_with('c') || sequence.ends_with("$p") ||
               isAmong(sequence.substr(2), {">q", ">0q", "?u", "?4m", "14t", "16t", "18t"});
    if (sequence.starts_with("\x1B]"))
        return sequence.ends_with(";?\a") || sequence.ends_with(";?\x1B\\");
    return sequence.starts_with("\x1BP+q") || sequence.starts_with("\x1BP$q");
}

} // namespace

void TerminalModes::follow(std::string_view output) {
    const std::string joined = m_unfinished.empty() ? "" : std::exchange(m_unfinished, {}).append(output);
    std::string_view rest = joined.empty() ? output : joined;
    for (std::size_t start = 0; (start = rest.find(escape)) != std::string_view::npos;) {
        rest.remove_prefix(start);
        const std::size_t length = sequenceLength(rest);
        if (length == 0) {
            m_unfinished = rest;
            return;
        }
        take(rest.substr(1, length - 1));
        rest.remove_prefix(length);
    }
}

void TerminalModes::take(std::string_view sequence) {
    if (isAmong(sequence, {"=", ">"})) // The keypad.
        return change("\x1B>", "\x1B=", sequence == ">");
    if (sequence.starts_with("[>4") && sequence.ends_with('m')) // How keys with modifiers are sent.
        return change("\x1B[>4m", escape + std::string(sequence), !isAmong(sequence, {"[>4;1m", "[>4;2m"}));
    // kitty's keyboard protocol, which is pushed and popped, or set.
    if (sequence.ends_with('u') && (sequence.starts_with("[>") || sequence.starts_with("[<")))
        return change("\x1B[<u", escape + std::string(sequence), sequence.starts_with("[<"));
    if (sequence.ends_with('u') && sequence.starts_with("[="))
        return change("\x1B[=0u", escape + std::string(sequence), sequence.starts_with("[=0"));
    if (!sequence.starts_with("[?") || !(sequence.ends_with('h') || sequence.ends_with('l')))
        return;
    const bool isOn = sequence.ends_with('h');
    for (const std::string& mode : split(sequence.substr(2, sequence.size() - 3), ';')) {
        // The cursor is the one that is usually on. The others: cursor keys, screens, the mouse, focus and pasting.
        if (mode == "25")
            change("\x1B[?25h", "\x1B[?25l", isOn);
        else if (isAmong(mode, {"1", "47", "1047", "1049", "1000", "1002", "1003", "1004", "1006", "2004"}))
            change("\x1B[?" + mode + 'l', "\x1B[?" + mode + 'h', !isOn);
    }
}

void TerminalModes::change(const std::string& undo, std::string set, bool isUsual) {
    if (isUsual)
        m_changed.erase(undo);
    else
        m_changed[undo] = std::move(set);
}

std::string TerminalModes::setting() const {
    std::string all;
    for (const auto& [undo, set] : m_changed)
        all += set;
    return all;
}

std::string TerminalModes::undoing() const {
    std::string all;
    for (const auto& [undo, set] : m_changed)
        all += undo;
    return all;
}

std::string withoutQueries(std::string_view output) {
    std::string kept;
    while (!output.empty()) {
        const std::size_t length = output.front() == escape ? sequenceLength(output) : output.find(escape);
        const std::string_view piece = length == 0 ? output : output.substr(0, length);
        if (!isQuery(piece))
            kept += piece;
        output.remove_prefix(piece.size());
    }
    return kept;
}

} // namespace pitwall
