#include "core/base/csv.h"

#include "core/base/text.h"

namespace pitwall {

std::string csvRow(const std::vector<std::string>& cells) {
    std::string row;
    for (const std::string& cell : cells) {
        const std::string text = printable(cell);
        const std::string_view bare = trimmed(text);
        const bool isFormula = !bare.empty() && mentions("=+-@", bare.substr(0, 1)) && !parseNumber(text);
        const bool needsQuotes = isFormula || text.find_first_of(",\";") != std::string::npos;
        row += &cell == cells.data() ? "" : ",";
        row += isFormula ? "\"'" : needsQuotes ? "\"" : "";
        for (const char character : text)
            row.append(character == '"' ? 2 : 1, character);
        row += needsQuotes ? "\"" : "";
    }
    return row + '\n';
}

} // namespace pitwall
