#pragma once

#include "core/logs/terminal_screen.h"
#include "core/system/file.h"

#include <functional>

namespace pitwall {

/// A rendered stretch of a log.
struct LogPage {
    std::vector<LogRow> rows;
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::int64_t fileSize = 0;
};

/// Reads a log of any size in bounded time and memory. A log that does not exist yet reads as empty.
class LogReader {
public:
    /// Of a longer line only the two ends are shown, or its last overwrites.
    static constexpr std::int64_t longestLine = 8192;

    /// With a rank, pages have only the lines that carry its label, and Pitwall's own.
    explicit LogReader(const std::string& path, std::optional<int> rank = {});

    std::int64_t size() const { return m_size; }
    /// About `rows` rows on either side of the line at `offset`.
    LogPage around(std::int64_t offset, std::size_t rows) const;
    LogPage tail(std::size_t rows) const { return around(m_size, rows); }
    std::int64_t startOfLastLines(int count) const;

    enum class Direction { Forward, Backward };
    /// The start of the nearest line after or before the one at `from` that holds `text`, ignoring ASCII case and
    /// colours. A `from` outside the file searches all of it. `proceed` gets the position reached, and may cancel.
    std::optional<std::int64_t> find(std::string_view text, std::int64_t from, Direction direction,
                                     const std::function<bool(std::int64_t)>& proceed) const;
    /// How many lines hold `text`, in the same way.
    std::int64_t countLines(std::string_view text, const std::function<bool(std::int64_t)>& proceed) const;

private:
    class Cursor;

    Fd m_file;
    std::int64_t m_size = 0;
    std::optional<int> m_rank;
};

} // namespace pitwall
