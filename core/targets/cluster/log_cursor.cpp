#include "core/targets/cluster/log_cursor.h"

namespace pitwall {

LogChunk chunkOfFile(const LogCursor& cursor, const std::function<std::string(Bytes)>& readAt) {
    const Bytes start = cursor.offset - std::ssize(cursor.tail);
    std::string bytes = readAt(start);
    const bool wasRotated = !bytes.starts_with(cursor.tail);
    if (wasRotated && start > 0)
        bytes = readAt(0);
    // A file that is missing or empty just now may come back as it was.
    if (bytes.empty())
        return {};

    const Bytes end = (wasRotated ? 0 : start) + std::ssize(bytes);
    const bool hasMore = std::ssize(bytes) >= LogChunk::mostBytes;
    bytes.erase(0, wasRotated ? 0 : cursor.tail.size());
    return {std::move(bytes), {end}, hasMore, wasRotated};
}

} // namespace pitwall
