#pragma once

#include "core/protocol/health_messages.h"

#include <QObject>

namespace pitwall {

class Session;

/// Fetches history for one view. It has one request out at a time, and of those made meanwhile sends the last.
class TimelineFeed : public QObject {
    Q_OBJECT

public:
    TimelineFeed(Session& session, QObject* parent) : QObject(parent), m_session(session) {}

    void request(HistoryRequest request);
    /// The latest that came.
    const Timeline& timeline() const { return m_timeline; }

signals:
    void arrived();

private:
    Session& m_session;
    Timeline m_timeline;
    bool m_waiting = false;
    std::optional<HistoryRequest> m_next;
};

} // namespace pitwall
