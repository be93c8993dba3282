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
    constexpr std::size_t gap = 2;
    constexpr std::size_t printedAtOnce = 64 * 1024;
    constexpr std::size_t narrowestLastColumn = 30;
    std::vector<std::size_t> widths(rows.front().size() - 1);
    for (Row& row : rows) {
        for (std::string& cell : row) {
            if (!isPrintableAscii(cell))
                cell = printable(cell);
        }
        for (std::size_t column = 0; column < widths.size(); ++column)
            widths[column] = std::max(widths[column], widthOf(row[column]) + gap);
    }
    winsize terminal{};
    const bool fit = widths.size() > 1 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0;

    const std::size_t used = std::accumulate(widths.begin(), widths.end(), std::size_t{0});
    const std::size_t room = std::max<std::size_t>(terminal.ws_col, used + narrowestLastColumn) - used;

    std::string text;
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < widths.size(); ++column)
            text.append(row[column]).append(widths[column] - widthOf(row[column]), ' ');
        text += fit ? abbreviated(row.back(), room) : row.back();
        text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
        if (text.size() >= printedAtOnce)
            printPart(std::exchange(text, {}));
    }
    printPart(text);
}

} // namespace pitwall::cli
