#pragma once

#include "core/base/quantity.h"

#include <functional>

namespace pitwall {

/// How far a cluster's log has been read.
struct LogCursor {
    /// From the log's beginning, or from `anchor` if there is one.
    Bytes offset = 0;
    /// A place that the cluster can find again, in the driver's own words. It has no spaces.
    std::string anchor;
    /// The last bytes before the cursor, by which a log that has been replaced can be told.
    std::string tail;
};

struct LogChunk {
    static constexpr Bytes mostBytes = 4 * mebibyte;

    std::string bytes;
    /// Where the next chunk begins. It counts only with bytes or an anchor, and its tail is left to the reader.
    LogCursor next;
    bool hasMore = false;
    /// The log no longer holds the cursor, so these bytes are from its present beginning.
    bool wasRotated = false;
};

/// For a log that is one file. `readAt` gives `LogChunk::mostBytes` from an offset, or fewer at the file's end.
LogChunk chunkOfFile(const LogCursor& cursor, const std::function<std::string(Bytes)>& readAt);

} // namespace pitwall
