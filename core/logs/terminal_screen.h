#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pitwall {

struct TerminalColor {
    /// 0xRRGGBB, or else an index into the sixteen colours that the theme chooses.
    std::uint32_t value = 0;
    bool isRgb = false;

    bool operator==(const TerminalColor&) const = default;
};

struct TextStyle {
    std::optional<TerminalColor> foreground;
    std::optional<TerminalColor> background;
    bool bold = false;
    bool faint = false;
    bool italic = false;
    bool underline = false;
    bool inverse = false;

    bool operator==(const TextStyle&) const = default;
};

struct TextSpan {
    std::string text;
    TextStyle style;

    bool operator==(const TextSpan&) const = default;
};

struct LogRow {
    /// Where in the file the line that began this row starts.
    std::int64_t offset = 0;
    std::vector<TextSpan> spans;

    std::string text() const;
    bool operator==(const LogRow&) const = default;
};

/// Renders output as a terminal of unlimited height would: carriage returns and cursor movement overwrite, colours
/// apply, and other escape sequences vanish.
class TerminalScreen {
public:
    static constexpr std::size_t maxColumns = 10'000;

    /// `offset` is recorded in the rows that these bytes begin.
    void write(std::string_view bytes, std::int64_t offset);
    std::size_t rowCount() const { return m_rows.size(); }
    std::vector<LogRow> rows() const;

private:
    struct Cell {
        char32_t character = U' ';
        /// An index into m_styles.
        std::uint32_t style = 0;
    };
    struct Row {
        std::int64_t offset = 0;
        std::vector<Cell> cells;
    };

    std::vector<Cell>& currentRow();
    void put(char32_t character);
    void control(char command, const std::vector<int>& arguments);

    std::vector<Row> m_rows;
    std::vector<TextStyle> m_styles{TextStyle()};
    std::size_t m_row = 0;
    std::size_t m_column = 0;
    std::int64_t m_offset = 0;
};

/// Removes the escape sequence with which `text` starts, and returns it.
std::string_view takeEscapeSequence(std::string_view& text);

} // namespace pitwall
