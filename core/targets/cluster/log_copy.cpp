#include "core/targets/cluster/log_copy.h"

#include "core/logs/log_notes.h"
#include "core/system/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace pitwall {
namespace {

constexpr int chunksAtATime = 8;
constexpr Bytes tailBytes = 4 * kibibyte;
constexpr Bytes longestCopy = gibibyte;

std::string cursorPathOf(const std::string& log) {
    return log + ".cursor";
}

/// While the copy is the cluster's log byte for byte, its size is the cursor. Otherwise a file beside it has that.
class CopiedLog {
public:
    explicit CopiedLog(const LogCopy& copy)
        : m_copy(copy), m_file(openInFolder(copy.path, O_RDWR | O_CREAT | O_APPEND)) {
        // The driver of a target whose settings have just changed may not have let go yet.
        require(m_file && flock(m_file.get(), LOCK_EX) == 0);
        if (size() < copy.start)
            write(copy.heading);
        m_cursor.offset = copied();
        loadCursor();
    }

    bool isFull() const { return copied() >= longestCopy; }

    LogCursor cursor() const {
        const Bytes tail = std::min({m_cursor.offset, copied(), tailBytes});
        return {m_cursor.offset, m_cursor.anchor, readAt(m_file.get(), size() - tail, tail)};
    }

    void append(const LogChunk& chunk) {
        if (chunk.bytes.empty() && isAmong(chunk.next.anchor, {"", m_cursor.anchor}))
            return;
        if (chunk.wasRotated)
            write(logNote(rotationNote));
        write(chunk.bytes);
        if (isFull())
            write(logNote("Pitwall copies only the first 1 GiB of a log. The rest is on the cluster."));
        m_cursor = chunk.next;
        if (m_cursor.offset != copied() || !m_cursor.anchor.empty())
            saveCursor();
    }

private:
    Bytes size() const { return fileSize(m_file.get()); }
    Bytes copied() const { return std::max<Bytes>(0, size() - m_copy.start); }
    void write(std::string_view bytes) { require(writeAll(m_file.get(), bytes)); }

    void require(bool succeeded) const {
        if (!succeeded)
            throw ErrorException(systemFailure("Cannot write " + m_copy.path));
    }

    void saveCursor() const {
        writeAtomically(cursorPathOf(m_copy.path),
                        fmt::format("{} {} {} {}", m_copy.start, size(), m_cursor.offset, m_cursor.anchor))
            .orThrow();
    }

    void loadCursor() {
        const auto words = split(readFile(cursorPathOf(m_copy.path)).valueOr(""), ' ');
        if (words.size() != 4 || parseInteger(words[0]) != m_copy.start)
            return;
        const auto savedSize = parseInteger(words[1]);
        const auto offset = parseInteger(words[2]);
        if (!savedSize || !offset || *savedSize > size())
            return;
        // What an engine wrote just before it died will come again.
        require(*savedSize == size() || ftruncate(m_file.get(), *savedSize) == 0);
        m_cursor = {*offset, words[3]};
    }

    const LogCopy& m_copy;
    Fd m_file;
    LogCursor m_cursor;
};

} // namespace

bool copyLog(ClusterDriver& driver, const LogCopy& copy) {
    CopiedLog log(copy);
    for (int count = 0; count < chunksAtATime && !log.isFull(); ++count) {
        const LogChunk chunk = driver.readLog(copy.ticket, log.cursor());
        log.append(chunk);
        if (chunk.hasMore)
            continue;
        if (copy.eventsThere)
            driver.copyEventFiles(*copy.eventsThere, copy.eventsHere);
        return true;
    }
    return log.isFull();
}

void noteInLog(const std::string& path, std::string_view note) {
    writeAll(openFile(path, O_WRONLY | O_APPEND).get(), logNote(note));
}

void forgetCursor(const std::string& path) {
    unlink(cursorPathOf(path).c_str());
}

} // namespace pitwall
