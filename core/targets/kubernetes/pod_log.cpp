#include "core/targets/kubernetes/pod_log.h"

#include <algorithm>

namespace pitwall {
namespace {

/// The zone follows.
constexpr std::string_view stampShape = "0000-00-00T00:00:00.000000000";
constexpr std::size_t longestStamp = stampShape.size() + std::string_view("+00:00").size();

bool isStamp(std::string_view word) {
    return word.size() > stampShape.size() && word.size() <= longestStamp &&
           std::ranges::equal(word.substr(0, stampShape.size()), stampShape, [](char found, char expected) {
               return expected == '0' ? found >= '0' && found <= '9' : found == expected;
           });
}

/// Standard output and error are stamped apart, so lines can be a little out of order. A node's zone changes only
/// when its clocks do.
bool isLater(std::string_view stamp, std::string_view other) {
    return other.empty() || stamp > other || stamp.substr(stampShape.size()) != other.substr(stampShape.size());
}

} // namespace

bool StampedLog::take(std::string_view output) {
    while (!output.empty() && !m_chunk.hasMore) {
        const auto end = m_place == Place::Stamp ? output.find_first_of(" \n") : output.find('\n');
        const std::string_view piece = output.substr(0, end == std::string_view::npos ? end : end + 1);
        output.remove_prefix(piece.size());
        if (m_place == Place::Text)
            takeText(piece);
        else if (m_place == Place::Stamp && m_stamp.size() <= longestStamp)
            m_stamp += piece.substr(0, end);

        if (m_place == Place::Stamp && end != std::string_view::npos)
            beginLine(std::exchange(m_stamp, {}));
        if (piece.ends_with('\n'))
            m_place = Place::Stamp;
    }
    return !m_chunk.hasMore;
}

void StampedLog::beginLine(const std::string& stamp) {
    // What has no stamp is the rest of an earlier line, or the kubelet's own words.
    const bool isWanted = isStamp(stamp) && (!m_isSeeking || stamp == m_from || isLater(stamp, m_from));
    m_place = isWanted ? Place::Text : Place::Unwanted;
    if (!isWanted || !isLater(stamp, m_chunk.next.anchor))
        return;
    m_chunk.next = {0, stamp};
    if (!m_from.empty() && stamp != m_from) {
        m_chunk.wasRotated |= m_isSeeking;
        m_toSkip = 0;
    }
    m_isSeeking = false;
}

void StampedLog::takeText(std::string_view text) {
    const Bytes skipped = std::min<Bytes>(m_toSkip, std::ssize(text));
    const Bytes taken = std::min<Bytes>(std::ssize(text) - skipped, LogChunk::mostBytes - std::ssize(m_chunk.bytes));
    m_chunk.bytes += text.substr(static_cast<std::size_t>(skipped), static_cast<std::size_t>(taken));
    m_toSkip -= skipped;
    m_chunk.next.offset += skipped + taken;
    m_chunk.hasMore = std::ssize(m_chunk.bytes) == LogChunk::mostBytes;
}

} // namespace pitwall
