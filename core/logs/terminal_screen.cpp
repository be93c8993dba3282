#include "core/logs/terminal_screen.h"

#include "core/base/text.h"

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::size_t tabWidth = 8;

TerminalColor rgb(int red, int green, int blue) {
    return {static_cast<std::uint32_t>((red & 0xFF) << 16 | (green & 0xFF) << 8 | (blue & 0xFF)), true};
}

TerminalColor indexedColor(int index) {
    if (index < 16)
        return {static_cast<std::uint32_t>(index)};
    if (index >= 232) {
        const int grey = 8 + 10 * (index - 232);
        return rgb(grey, grey, grey);
    }
    const auto level = [](int step) { return step == 0 ? 0 : 55 + 40 * step; };
    return rgb(level((index - 16) / 36), level((index - 16) / 6 % 6), level((index - 16) % 6));
}

/// Reads the "5;n" or "2;r;g;b" after code 38 or 48, and moves `at` to its last number.
std::optional<TerminalColor> extendedColor(const std::vector<int>& codes, std::size_t& at) {
    const auto next = [&] { return ++at < codes.size() ? codes[at] : 0; };
    if (next() == 5)
        return indexedColor(next());
    const int red = next();
    const int green = next();
    return rgb(red, green, next());
}

void applySwitch(TextStyle& style, int code) {
    const auto set = [code](bool& flag, int on, int off) { flag = code == on || (flag && code != off); };
    set(style.bold, 1, 22);
    set(style.faint, 2, 22);
    set(style.italic, 3, 23);
    set(style.underline, 4, 24);
    set(style.inverse, 7, 27);
}

TextStyle restyled(TextStyle style, const std::vector<int>& codes) {
    for (std::size_t at = 0; at < codes.size(); ++at) {
        const int code = codes[at];
        const int decade = code / 10;
        const int digit = code % 10;
        auto& color = decade == 3 || decade == 9 ? style.foreground : style.background;
        if (code == 0)
            style = {};
        else if (code == 38 || code == 48)
            color = extendedColor(codes, at);
        else if (code == 39 || code == 49)
            color.reset();
        else if (decade == 3 || decade == 4)
            color = indexedColor(digit);
        else if ((decade == 9 || decade == 10) && digit < 8)
            color = indexedColor(8 + digit);
        else
            applySwitch(style, code);
    }
    return style;
}

std::vector<int> argumentsOf(std::string_view sequence) {
    std::vector<int> arguments{0};
    for (const char c : sequence) {
        if (c == ';' || c == ':')
            arguments.push_back(0);
        else if (c >= '0' && c <= '9')
            arguments.back() = std::min(arguments.back() * 10 + (c - '0'), 99'999);
    }
    return arguments;
}

} // namespace

std::string LogRow::text() const {
    std::string plain;
    for (const TextSpan& span : spans)
        plain += span.text;
    return plain;
}

std::string_view takeEscapeSequence(std::string_view& text) {
    std::size_t end = 1;
    const auto skipWhile = [&](auto holds) {
        while (end < text.size() && holds(text[end]))
            ++end;
    };
    if (text.substr(1).starts_with(']')) {
        // Titles and links run to a bell or to the next escape.
        skipWhile([](char c) { return c != '\a' && c != '\x1b' && c != '\n'; });
    } else {
        const bool isControl = text.substr(1).starts_with('[');
        end += isControl ? 1 : 0;
        skipWhile([&](char c) { return c >= 0x20 && c <= (isControl ? 0x3F : 0x2F); });
        if (end < text.size() && text[end] >= 0x30)
            ++end;
    }
    const std::string_view sequence = text.substr(0, end);
    text.remove_prefix(end);
    return sequence;
}

void TerminalScreen::write(std::string_view bytes, std::int64_t offset) {
    m_offset = offset;
    while (!bytes.empty()) {
        if (bytes.front() == '\x1b') {
            const std::string_view sequence = takeEscapeSequence(bytes);
            if (sequence.starts_with("\x1b[") && !sequence.starts_with("\x1b[?"))
                control(sequence.back(), argumentsOf(sequence));
            continue;
        }
        const char32_t character = takeCharacter(bytes).value_or(replacementCharacter);
        if (character == '\n') {
            currentRow();
            ++m_row;
            m_column = 0;
        } else if (character == '\r') {
            m_column = 0;
        } else if (character == '\b') {
            m_column -= m_column > 0 ? 1 : 0;
        } else if (character == '\t') {
            m_column += tabWidth - m_column % tabWidth;
        } else if (character == 0x2028 || character == 0x2029) {
            put(U' '); // Text widgets would break the row at these separators.
        } else if (character >= 0x20 && (character < 0x7F || character >= 0xA0)) {
            put(character);
        }
    }
}

std::vector<TerminalScreen::Cell>& TerminalScreen::currentRow() {
    while (m_rows.size() <= m_row)
        m_rows.push_back({m_offset, {}});
    return m_rows[m_row].cells;
}

void TerminalScreen::put(char32_t character) {
    if (m_column >= maxColumns)
        return;
    auto& cells = currentRow();
    if (cells.size() <= m_column)
        cells.resize(m_column + 1);
    cells[m_column++] = {character, static_cast<std::uint32_t>(m_styles.size() - 1)};
}

void TerminalScreen::control(char command, const std::vector<int>& arguments) {
    const auto count = static_cast<std::size_t>(std::max(arguments.front(), 1));
    switch (command) {
    case 'm':
        m_styles.push_back(restyled(m_styles.back(), arguments));
        break;
    case 'A':
    case 'F':
        m_row -= std::min(m_row, count);
        m_column = command == 'F' ? 0 : m_column;
        break;
    case 'B':
    case 'E':
        m_row = std::min(m_row + count, m_rows.size());
        m_column = command == 'E' ? 0 : m_column;
        break;
    case 'C':
        m_column += count;
        break;
    case 'D':
        m_column -= std::min(m_column, count);
        break;
    case 'G':
        m_column = count - 1;
        break;
    case 'K': {
        auto& cells = currentRow();
        if (arguments.front() == 1)
            std::fill_n(cells.begin(), std::min(cells.size(), m_column + 1), Cell());
        else
            cells.resize(arguments.front() == 2 ? 0 : std::min(cells.size(), m_column));
        break;
    }
    default:
        // Clearing the screen or jumping to its top would only hide earlier output.
        break;
    }
}

std::vector<LogRow> TerminalScreen::rows() const {
    std::vector<LogRow> rows;
    rows.reserve(m_rows.size());
    for (const Row& row : m_rows) {
        auto& spans = rows.emplace_back(LogRow{row.offset, {}}).spans;
        for (const Cell& cell : row.cells) {
            if (spans.empty() || spans.back().style != m_styles[cell.style])
                spans.push_back({{}, m_styles[cell.style]});
            appendUtf8(spans.back().text, cell.character);
        }
    }
    return rows;
}

} // namespace pitwall
