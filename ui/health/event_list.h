#pragma once

#include "core/model/event.h"

#include <QFrame>

class QBoxLayout;
class QLabel;
class QPushButton;
class QScrollArea;

namespace pitwall {

class Session;
struct Submitted;

/// "1 fault · 2 warnings" for the events that are ongoing or need attention, or nothing.
QString openEventsText(const Session& session);

/// The events, problems first, each with what can be done about it.
class EventListView : public QFrame {
    Q_OBJECT

public:
    explicit EventListView(Session& session);

    void reveal(EventId id);

signals:
    void eventChosen(const pitwall::Event& event);
    void jobRequested(qint64 job);
    void queued(const pitwall::Submitted& submitted);

private:
    class Row;

    void showEvent(QShowEvent* event) override;
    void refresh();
    std::vector<const Event*> sortedEvents() const;
    Row* addRow();

    Session& m_session;
    QBoxLayout* m_list;
    QScrollArea* m_scroller;
    QLabel* m_emptyState;
    QPushButton* m_more;
    QPushButton* m_acknowledgeAll;
    std::vector<Row*> m_rows;
    std::size_t m_rowLimit;
    std::optional<EventId> m_chosen;
};

} // namespace pitwall
