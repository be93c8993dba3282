#pragma once

#include "core/targets/cluster/log_cursor.h"

namespace pitwall {

/// Makes a chunk from what `kubectl logs --timestamps` prints. Kubernetes has no offsets, and can begin only at a whole
/// second. So a cursor's anchor is the latest stamp that has been seen, and its offset counts from that line.
class StampedLog {
public:
    explicit StampedLog(const LogCursor& cursor)
        : m_from(cursor.anchor), m_toSkip(cursor.offset), m_isSeeking(!m_from.empty()) {}

    /// Returns whether the chunk has room for more.
    bool take(std::string_view output);
    LogChunk finish() { return std::move(m_chunk); }

private:
    void beginLine(const std::string& stamp);
    void takeText(std::string_view text);

    enum class Place { Stamp, Text, Unwanted };

    std::string m_from;
    Bytes m_toSkip;
    /// The anchor's line is still to come.
    bool m_isSeeking;
    Place m_place = Place::Stamp;
    std::string m_stamp;
    LogChunk m_chunk;
};

} // namespace pitwall
