#include "core/targets/cluster/submit_limit.h"

#include <algorithm>
#include <climits>

namespace pitwall {
namespace {

constexpr Duration longestPauseAtLimit = std::chrono::minutes(10);

} // namespace

int SubmitLimit::room(int held, Duration now) const {
    if (!m_ceiling)
        return INT_MAX;
    if (held < m_proven)
        return m_proven - held;
    if (held < *m_ceiling)
        return (*m_ceiling - held + 1) / 2;
    return now >= m_nextProbe ? 1 : 0;
}

void SubmitLimit::noteTaken(int held) {
    m_proven = std::max(m_proven, held);
    if (m_ceiling && held > *m_ceiling) {
        m_ceiling = 2 * held;
        m_pause = {};
    }
}

void SubmitLimit::noteRefused(int held, int offered, Duration now, Duration firstPause) {
    m_ceiling = held + offered - 1;
    m_proven = std::min(m_proven, held);
    if (offered == 1)
        m_pause = std::min(2 * m_pause, longestPauseAtLimit);
    m_pause = std::max(m_pause, firstPause);
    m_nextProbe = now + m_pause;
}

} // namespace pitwall
