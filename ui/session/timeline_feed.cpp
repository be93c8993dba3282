#include "ui/session/timeline_feed.h"

#include "ui/session/session.h"

namespace pitwall {

void TimelineFeed::request(HistoryRequest request) {
    if (std::exchange(m_waiting, true)) {
        m_next = std::move(request);
        return;
    }
    m_session.peek(this, std::move(request), [this](Result<Timeline> timeline) {
        m_waiting = false;
        if (m_next)
            this->request(*std::exchange(m_next, std::nullopt));
        // The window's banner tells of a missing engine or history.
        if (timeline) {
            m_timeline = std::move(*timeline);
            emit arrived();
        }
    });
}

} // namespace pitwall
