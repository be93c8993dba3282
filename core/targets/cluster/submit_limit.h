#pragma once

#include "core/base/clock.h"

namespace pitwall {

/// Finds by bisection how many jobs a site lets the user have at once. The figure cannot be read off: it is the least
/// of several limits, some of which other people's jobs count against.
class SubmitLimit {
public:
    /// How many more to offer, when the cluster has `held`.
    int room(int held, Duration now) const;
    bool wasReached() const { return m_ceiling.has_value(); }
    void noteTaken(int held);
    /// `firstPause` is how long to wait if not even one more was taken. It doubles with each such refusal.
    void noteRefused(int held, int offered, Duration now, Duration firstPause);

private:
    /// So many have been taken, and more than `m_ceiling` refused.
    int m_proven = 0;
    std::optional<int> m_ceiling;
    Duration m_pause{};
    Duration m_nextProbe{};
};

} // namespace pitwall
