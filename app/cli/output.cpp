#include "app/cli/output.h"

#include "core/base/text.h"
#include "core/system/file.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

namespace pitwall::cli {
namespace {

/// In a terminal's columns.
std::size_t widthOf(std::string_view text) {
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

void printTable(const std::vector<Row>& rows) {
    constexpr std::size_t gap = 2;
    constexpr std::size_t narrowestLastColumn = 30;
    std::vector<std::size_t> widths(rows.front().size() - 1);
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < widths.size(); ++column)
            widths[column] = std::max(widths[column], widthOf(printable(row[column])) + gap);
    }
    winsize terminal{};
    const bool fit = widths.size() > 1 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0;

    std::vector<std::string> lines;
    for (const Row& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < widths.size(); ++column) {
            const std::string cell = printable(row[column]);
            line += cell + std::string(widths[column] - widthOf(cell), ' ');
        }
        const std::size_t room =
            std::max<std::size_t>(terminal.ws_col, widthOf(line) + narrowestLastColumn) - widthOf(line);
        line += fit ? abbreviated(row.back(), room) : printable(row.back());
        lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
    }
    print(join(lines, "\n"));
}

} // namespace pitwall::cli
