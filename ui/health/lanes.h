#pragma once

#include "core/model/event.h"
#include "core/model/timeline.h"

#include <QWidget>

class QPainter;

namespace pitwall {

class Session;
class TimeAxis;

/// A lane for each device and one for the host, with its jobs over its health, and a mark at each event.
class Lanes : public QWidget {
    Q_OBJECT

public:
    Lanes(const Session& session, const TimeAxis& axis, const Timeline& timeline);

    /// Call it when the devices or the timeline have changed.
    void refresh();
    /// Thins the lanes to fit the room as far as they can be, and returns the height that they then take.
    int fitInto(int room);

    /// Empty while none is chosen.
    const std::string& chosen() const { return m_chosen; }
    void choose(const std::string& subject);

    struct Hit {
        std::string subject;
        const Span* span = nullptr;
        const Event* event = nullptr;
    };
    /// The pointers last until the next refresh.
    Hit hitAt(QPoint position) const;
    QRect laneOf(const std::string& subject) const;
    /// Those within `reach` pixels of a view that high, whose top is at `top`.
    std::vector<std::string> subjectsNear(int top, int reach) const;

signals:
    void chosenChanged();
    /// By Enter or a double click.
    void opened(const std::string& subject);

private:
    struct Lane {
        std::string subject;
        QString title;
        Health health = Health::Unknown;
        std::vector<const Span*> states;
        /// Each with its row, for those that overlap.
        std::vector<std::pair<const Span*, int>> uses;
        int rows = 1;
    };

    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void paintTitle(QPainter& painter, const Lane& lane, const QRect& area) const;
    void paintHealth(QPainter& painter, const Lane& lane, const QRect& area) const;
    void paintUse(QPainter& painter, const Span& span, const QRectF& bar) const;
    void paintEvents(QPainter& painter) const;
    void stack(Lane& lane) const;
    QRectF extentOf(const Span& span, double top, double height) const;
    QRectF barOf(const Lane& lane, const std::pair<const Span*, int>& use, const QRect& area) const;

    const Session& m_session;
    const TimeAxis& m_axis;
    const Timeline& m_timeline;
    std::vector<Lane> m_lanes;
    std::string m_chosen;
    int m_laneHeight = 30;
};

/// The lane in which an event is marked.
std::string laneSubject(const Event& event, const Session& session);

} // namespace pitwall
