#include "core/logs/log_reader.h"

#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/logs/log_notes.h"

#include <fmt/format.h>

#include <fcntl.h>

#include <algorithm>
#include <cstring>

namespace pitwall {
namespace {

constexpr Bytes blockSize = 64 * kibibyte;
/// How far to look for a newline. Beyond that a line is cut in two.
constexpr Bytes longestScan = 8 * mebibyte;
/// These bound a page on either side of its anchor: what is looked through, and what is rendered.
constexpr Bytes scanBudget = 16 * mebibyte;
constexpr Bytes renderBudget = 512 * kibibyte;
constexpr Bytes searchChunk = mebibyte;

/// Lower case and without escape sequences, but with every newline kept.
std::string folded(std::string_view text) {
    std::string plain;
    plain.reserve(text.size());
    for (std::size_t escape = 0; (escape = text.find('\x1b')) != std::string::npos;) {
        plain += text.substr(0, escape);
        text.remove_prefix(escape);
        takeEscapeSequence(text);
    }
    return lowercased(plain += text);
}

/// Where in `raw` the line starts that holds the first or last match.
std::optional<std::size_t> matchingLine(std::string_view raw, const std::string& needle, bool last) {
    const std::string plain = folded(raw);
    const void* first = memmem(plain.data(), plain.size(), needle.data(), needle.size());
    if (!first)
        return std::nullopt;
    const char* match = last ? plain.data() + plain.rfind(needle) : static_cast<const char*>(first);
    std::size_t start = 0;
    for (auto lines = std::count(plain.data(), match, '\n'); lines > 0; --lines)
        start = raw.find('\n', start) + 1;
    return start;
}

} // namespace

/// Steps from line to line through one cached block.
class LogReader::Cursor {
public:
    explicit Cursor(const LogReader& log) : m_log(log) {}

    /// The start of the line that holds the byte at `offset`.
    Bytes lineStart(Bytes offset) {
        const Bytes floor = std::max<Bytes>(0, offset - longestScan);
        for (Bytes end = offset; end > floor; end = m_blockStart) {
            load(end - 1);
            const auto length = std::min(m_block.size(), static_cast<std::size_t>(end - m_blockStart));
            if (const void* newline = memrchr(m_block.data(), '\n', length))
                return m_blockStart + (static_cast<const char*>(newline) - m_block.data()) + 1;
        }
        return floor;
    }

    /// Just past the newline that ends the line at `offset`.
    Bytes lineEnd(Bytes offset) {
        const Bytes ceiling = std::min(m_log.m_size, offset + longestScan);
        for (Bytes start = offset; start < ceiling; start = m_blockStart + blockSize) {
            load(start);
            const auto newline = m_block.find('\n', static_cast<std::size_t>(start - m_blockStart));
            if (newline != std::string::npos)
                return std::min(m_log.m_size, m_blockStart + static_cast<Bytes>(newline) + 1);
        }
        return ceiling;
    }

    /// Nothing for another rank's line.
    std::optional<Bytes> startOfText(Bytes start, Bytes end) {
        constexpr Bytes longestLabel = 16;
        if (!m_log.m_rank)
            return start;
        const std::string head = bytes(start, std::min(end, start + longestLabel));
        std::string_view rest = head;
        const bool isWanted = takeRankLabel(rest) == m_log.m_rank || isAttemptHeading(head);
        return isWanted ? std::optional(start + std::ssize(head) - std::ssize(rest)) : std::nullopt;
    }

    /// What to render for a line.
    std::string shown(Bytes lineStart, Bytes end) {
        const Bytes start = startOfText(lineStart, end).value_or(end);
        if (start == end)
            return {};
        if (end - start <= longestLine)
            return bytes(start, end);
        constexpr Bytes half = longestLine / 2;
        std::string ending = bytes(end - half, end);
        if (!ending.ends_with('\n') && end < m_log.m_size)
            ending += '\n';
        // A progress bar: only its last frames can still be seen.
        if (const auto frame = ending.find('\r'); frame != std::string::npos && frame + 2 < ending.size())
            return ending.substr(frame);
        return fmt::format("{}\x1b[0;2m … {} not shown … \x1b[0m{}", bytes(start, start + half),
                           formatBytes(end - start - longestLine), ending);
    }

private:
    void load(Bytes offset) {
        const Bytes start = offset - offset % blockSize;
        if (start != std::exchange(m_blockStart, start))
            m_block = readAt(m_log.m_file.get(), start, blockSize);
    }

    std::string bytes(Bytes start, Bytes end) {
        load(start);
        if (end > m_blockStart + std::ssize(m_block))
            return readAt(m_log.m_file.get(), start, end - start);
        return m_block.substr(static_cast<std::size_t>(start - m_blockStart), static_cast<std::size_t>(end - start));
    }

    const LogReader& m_log;
    std::string m_block;
    Bytes m_blockStart = -1;
};

LogReader::LogReader(const std::string& path, std::optional<int> rank)
    : m_file(openFile(path, O_RDONLY)), m_size(fileSize(m_file.get())), m_rank(rank) {}

LogPage LogReader::around(Bytes offset, std::size_t rows) const {
    Cursor cursor(*this);
    const Bytes anchor = offset >= m_size ? m_size : cursor.lineStart(std::max<Bytes>(offset, 0));
    std::vector<Bytes> starts{anchor};
    Bytes rendered = 0;
    const auto withinBudget = [&](Bytes position) {
        return std::abs(position - anchor) < scanBudget && rendered < renderBudget;
    };

    // Lines that move the cursor up share rows, so more lines are taken until they fill the rows wanted.
    TerminalScreen screen;
    for (std::size_t lines = rows; screen.rowCount() < rows && starts.back() > 0 && withinBudget(starts.back());
         lines *= 4) {
        while (starts.size() <= lines && starts.back() > 0 && withinBudget(starts.back())) {
            const Bytes end = starts.back();
            starts.push_back(cursor.lineStart(end - 1));
            rendered += std::min(end - cursor.startOfText(starts.back(), end).value_or(end), longestLine);
        }
        screen = {};
        for (std::size_t line = starts.size() - 1; line > 0; --line)
            screen.write(cursor.shown(starts[line], starts[line - 1]), starts[line]);
    }

    const std::size_t wanted = screen.rowCount() + rows;
    Bytes end = anchor;
    for (rendered = 0; end < m_size && screen.rowCount() < wanted && withinBudget(end);) {
        const Bytes start = std::exchange(end, cursor.lineEnd(end));
        screen.write(cursor.shown(start, end), start);
        rendered += std::min(end - cursor.startOfText(start, end).value_or(end), longestLine);
    }
    return {screen.rows(), starts.back(), end, m_size};
}

Bytes LogReader::startOfLastLines(int count) const {
    Cursor cursor(*this);
    Bytes start = m_size;
    while (count > 0 && start > 0) {
        const Bytes end = std::exchange(start, cursor.lineStart(start - 1));
        count -= cursor.startOfText(start, end) ? 1 : 0;
    }
    return start;
}

std::optional<Bytes> LogReader::find(std::string_view text, Bytes from, Direction direction,
                                     const std::function<bool(Bytes)>& proceed) const {
    const std::string needle = lowercased(text);
    const bool backward = direction == Direction::Backward;
    Cursor cursor(*this);
    Bytes low = 0;
    Bytes high = m_size;
    if (from >= 0 && from < m_size)
        (backward ? high : low) = backward ? cursor.lineStart(from) : cursor.lineEnd(from);

    // Chunks overlap, so that a match across their border is whole in one of them.
    const Bytes overlap = std::ssize(needle) + 256;
    while (low < high && !needle.empty() && proceed(backward ? high : low)) {
        const Bytes start = backward ? std::max(low, high - searchChunk - overlap) : low;
        const std::string chunk = readAt(m_file.get(), start, std::min(high - start, searchChunk + overlap));
        if (const auto line = matchingLine(chunk, needle, backward))
            return cursor.lineStart(start + static_cast<Bytes>(*line));
        if (backward)
            high -= searchChunk;
        else
            low += searchChunk;
    }
    return std::nullopt;
}

std::int64_t LogReader::countLines(std::string_view text, const std::function<bool(Bytes)>& proceed) const {
    const std::string needle = lowercased(text);
    const Bytes overlap = std::ssize(needle) + 256;
    std::int64_t count = 0;
    // The line that the last chunk ended in.
    bool isCounted = false;
    for (Bytes start = 0; start < m_size && !needle.empty() && proceed(start);) {
        std::string chunk = readAt(m_file.get(), start, searchChunk + overlap);
        const bool isLast = std::ssize(chunk) < searchChunk + overlap;
        const std::size_t lastNewline = isLast ? std::string::npos : chunk.rfind('\n');
        if (lastNewline != std::string::npos)
            chunk.resize(lastNewline + 1);
        start = isLast ? m_size : start + (lastNewline == std::string::npos ? searchChunk : std::ssize(chunk));
        const std::string plain = folded(chunk);
        std::size_t at = isCounted ? plain.find('\n') : 0;
        const std::int64_t before = count;
        for (; at != std::string::npos && (at = plain.find(needle, at)) != std::string::npos; at = plain.find('\n', at))
            ++count;
        isCounted = lastNewline == std::string::npos && (isCounted || count > before);
    }
    return count;
}

} // namespace pitwall
