#pragma once

#include "core/base/clock.h"

#include <QWidget>
#include <algorithm>
#include <vector>

namespace pitwall {

/// The range of time that the lanes and charts of a page share, and the mouse and keys that move it.
class TimeAxis : public QObject {
    Q_OBJECT

public:
    /// The range is drawn across `page`, between these margins.
    explicit TimeAxis(QWidget& page) : QObject(&page), m_page(page) {}
    static int leftMargin();
    static constexpr int rightMargin = 20;

    TimePoint from() const { return m_to - m_length; }
    TimePoint to() const { return m_to; }
    Duration length() const { return m_length; }
    int pixels() const { return std::max(1, m_page.width() - leftMargin() - rightMargin); }
    /// Whether it moves on with the present.
    bool isLive() const { return m_live; }

    void showLast(Duration length);
    /// Moves only if the time is out of sight.
    void reveal(TimePoint time);
    void advance();

    double xOf(TimePoint time, const QWidget& widget) const;
    TimePoint timeAt(double x, const QWidget& widget) const;

    struct Tick {
        TimePoint time;
        QString text;
    };
    /// At round local times.
    std::vector<Tick> ticks() const;

    /// The wheel then zooms in that widget, and dragging and the arrow keys pan.
    void attach(QWidget* widget);

signals:
    /// By the user, not by the passing of time.
    void moved();
    /// The widget is null when the pointer has left.
    void pointed(QWidget* widget, QPoint position);
    void clicked(QWidget* widget, QPoint position);

private:
    bool eventFilter(QObject* watched, QEvent* event) override;
    bool takeKey(int key);
    void takeMouse(QWidget& widget, const QMouseEvent& event);
    void zoom(double factor, TimePoint around);
    void moveTo(TimePoint to, Duration length);

    QWidget& m_page;
    TimePoint m_to = wallClock();
    Duration m_length = std::chrono::hours(1);
    bool m_live = true;
    struct Press {
        double x;
        TimePoint to;
        bool dragged = false;
    };
    std::optional<Press> m_press;
};

/// The times along an axis.
class TimeRuler : public QWidget {
public:
    explicit TimeRuler(const TimeAxis& axis);

private:
    void paintEvent(QPaintEvent* event) override;

    const TimeAxis& m_axis;
};

} // namespace pitwall
