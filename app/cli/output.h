#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

namespace pitwall::cli {

/// A line of results, to standard output. Throws if it cannot be written.
void print(std::string_view text);
/// The same with no end of line.
void printPart(std::string_view text);
/// Anything else, to standard error.
void note(std::string_view text);

using Row = std::vector<std::string>;

/// Aligned columns. Cells are made safe for a terminal, and on one the last column is cut to fit.
void printTable(std::vector<Row> rows);
/// The same for cells that are safe already, row after row.
void printCells(const std::vector<std::string_view>& cells, std::size_t columns);

} // namespace pitwall::cli
