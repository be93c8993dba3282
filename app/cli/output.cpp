#include "app/cli/output.h"

#include "core/base/text.h"
#include "core/system/file.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <numeric>

namespace pitwall::cli {
namespace {

/// In a terminal's columns.
std::size_t widthOf(std::string_view text) {
    if (isPrintableAscii(text))
        return text.size();
    static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t before = uselocale(unicode);
    std::size_t width = 0;
    while (!text.empty()) {
        const int columns = wcwidth(static_cast<wchar_t>(takeCharacter(text).value_or(replacementCharacter)));
        width += columns < 0 ? 1 : static_cast<std::size_t>(columns);
    }
    uselocale(before);
    return width;
}

} // namespace

void print(std::string_view text) {
    printPart(fmt::format("{}\n", text));
}

void printPart(std::string_view text) {
    if (!writeAll(STDOUT_FILENO, text))
        throw ErrorException(systemFailure("Cannot write the output"));
}

void note(std::string_view text) {
    writeAll(STDERR_FILENO, fmt::format("pitwall: {}\n", printable(text)));
}

void printTable(std::vector<Row> rows) {
    const std::size_t columns = rows.front().size();
    std::vector<std::string_view> cells;
    for (Row& row : rows) {
        row.resize(columns);
        for (std::string& cell : row)
            cells.emplace_back(cell = printable(cell));
    }
    printCells(cells, columns);
}

void printCells(const std::vector<std::string_view>& cells, std::size_t columns) {
    constexpr std::size_t gap = 2;
    constexpr std::size_t narrowestLastColumn = 30;
    constexpr std::size_t printedAtOnce = 64 * 1024;
    std::vector<std::size_t> widths(columns - 1);
    for (std::size_t row = 0; row < cells.size(); row += columns) {
        for (std::size_t column = 0; column < widths.size(); ++column) {
            // No text is wider than it is long.
            if (const std::string_view cell = cells[row + column]; cell.size() + gap > widths[column])
                widths[column] = std::max(widths[column], widthOf(cell) + gap);
        }
    }
    winsize terminal{};
    const bool fit = widths.size() > 1 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0;
    const std::size_t used = std::accumulate(widths.begin(), widths.end(), std::size_t{0});
    const std::size_t room = std::max<std::size_t>(terminal.ws_col, used + narrowestLastColumn) - used;

    std::string text;
    for (auto cell = cells.begin(); cell != cells.end(); ++cell) {
        for (const std::size_t width : widths) {
            text.append(*cell).append(width - widthOf(*cell), ' ');
            ++cell;
        }
        fit ? text.append(abbreviated(*cell, room)) : text.append(*cell);
        text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
        if (text.size() >= printedAtOnce) {
            printPart(text);
            text.clear();
        }
    }
    printPart(text);
}

} // namespace pitwall::cli
