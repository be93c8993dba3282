#pragma once

#include "core/base/quantity.h"
#include "core/model/training.h"

#include <functional>
#include <set>

namespace pitwall {

/// Reads the scalars of one TensorBoard event file as it grows.
class EventFile {
public:
    using Sink = std::function<void(std::string_view tag, const MetricPoint& point)>;

    /// Reads on for about `budget` bytes, and returns whether there is more already.
    bool read(int descriptor, Bytes budget, const Sink& sink);

    /// Where the next record begins.
    Bytes offset() const { return m_offset; }
    /// The record at `offset` is damaged. Nothing marks where the next begins, so the rest is lost.
    bool isDamaged() const { return m_isDamaged; }

private:
    void takeEvent(std::string_view event, const Sink& sink);
    void takeValue(std::string_view value, MetricPoint point, const Sink& sink);

    Bytes m_offset = 0;
    bool m_isDamaged = false;
    /// A tag's plugin may be named only with its first value.
    std::set<std::string, std::less<>> m_otherPluginsTags;
};

/// The checksum of an event file's records.
std::uint32_t maskedCrc32c(std::string_view bytes);

} // namespace pitwall
