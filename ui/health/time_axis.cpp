#include "ui/health/time_axis.h"

#include "core/model/timeline.h"
#include "ui/charts/time_chart.h"
#include "ui/kit/theme.h"

#include <QApplication>
#include <QDateTime>
#include <QEvent>
#include <QKeyEvent>
#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortestLength = 30s;
constexpr std::array<Duration, 15> tickSpacings{5s, 15s, 30s, 1min, 2min, 5min, 10min, 30min,
                                                1h, 3h,  6h,  12h,  24h,  48h,  168h};

Duration scaled(Duration duration, double factor) {
    return Duration(std::llround(static_cast<double>(duration.count()) * factor));
}

} // namespace

int TimeAxis::leftMargin() {
    // Every point that is drawn asks for it, and measuring text is slow.
    static const int margin = QFontMetrics(textFont()).horizontalAdvance("Memory clock") + 58 + TimeChart::scaleWidth();
    return margin;
}

void TimeAxis::showLast(Duration length) {
    moveTo(TimePoint::max(), length);
}

void TimeAxis::reveal(TimePoint time) {
    if (time < from() || time > to())
        moveTo(time + m_length / 3, m_length);
}

void TimeAxis::advance() {
    if (m_live)
        m_to = wallClock();
}

void TimeAxis::moveTo(TimePoint to, Duration length) {
    const TimePoint now = wallClock();
    m_length = std::clamp(length, shortestLength, historySpan);
    m_live = to >= now;
    m_to = m_live ? now : std::max(to, TimePoint(m_length));
    emit moved();
}

void TimeAxis::zoom(double factor, TimePoint around) {
    const Duration length = std::clamp(scaled(m_length, factor), shortestLength, historySpan);
    moveTo(m_live && m_to - around < m_length / 20
               ? TimePoint::max()
               : around + scaled(m_to - around, toSeconds(length) / toSeconds(m_length)),
           length);
}

double TimeAxis::xOf(TimePoint time, const QWidget& widget) const {
    return leftMargin() - widget.mapTo(&m_page, QPoint()).x() +
           pixels() * toSeconds(time - from()) / toSeconds(m_length);
}

TimePoint TimeAxis::timeAt(double x, const QWidget& widget) const {
    return from() + scaled(m_length, (x - xOf(from(), widget)) / pixels());
}

std::vector<TimeAxis::Tick> TimeAxis::ticks() const {
    const int most = std::max(2, pixels() / (m_page.fontMetrics().height() * 6));
    const Duration spacing = *std::find_if(tickSpacings.begin(), tickSpacings.end() - 1,
                                           [&](Duration each) { return m_length / each <= most; });
    const auto localOf = [](TimePoint time) { return QDateTime::fromMSecsSinceEpoch(time.time_since_epoch().count()); };
    const auto offsetAt = [&](TimePoint time) { return std::chrono::seconds(localOf(time).offsetFromUtc()); };

    std::vector<Tick> ticks;
    for (Duration local = (from().time_since_epoch() + offsetAt(from())) / spacing * spacing;; local += spacing) {
        const TimePoint time(local - offsetAt(TimePoint(local - offsetAt(from()))));
        if (time > to())
            return ticks;
        const bool midnight = local % 24h == 0h;
        // An hour is skipped when summer time begins.
        if (time >= from() && (ticks.empty() || time > ticks.back().time))
            ticks.push_back({time, localOf(time).toString(midnight         ? "ddd d MMM"
                                                          : spacing < 1min ? "HH:mm:ss"
                                                                           : "HH:mm")});
    }
}

void TimeAxis::attach(QWidget* widget) {
    widget->setMouseTracking(true);
    widget->installEventFilter(this);
}

bool TimeAxis::eventFilter(QObject* watched, QEvent* event) {
    auto& widget = static_cast<QWidget&>(*watched);
    switch (event->type()) {
    case QEvent::Wheel: {
        const auto& wheel = static_cast<QWheelEvent&>(*event);
        // Over the labels the wheel scrolls the lanes.
        if (wheel.position().x() < xOf(from(), widget))
            return false;
        const QPoint turn = wheel.angleDelta();
        if (std::abs(turn.x()) > std::abs(turn.y()))
            moveTo(m_to - scaled(m_length, turn.x() / 1200.0), m_length);
        else
            zoom(std::pow(0.8, turn.y() / 120.0), timeAt(wheel.position().x(), widget));
        return true;
    }
    case QEvent::MouseButtonPress:
    case QEvent::MouseMove:
    case QEvent::MouseButtonRelease:
        takeMouse(widget, static_cast<QMouseEvent&>(*event));
        return true;
    case QEvent::Leave:
        emit pointed(nullptr, {});
        return false;
    case QEvent::KeyPress:
        return takeKey(static_cast<QKeyEvent&>(*event).key());
    default:
        return false;
    }
}

void TimeAxis::takeMouse(QWidget& widget, const QMouseEvent& event) {
    const double x = event.position().x();
    if (event.type() == QEvent::MouseButtonPress && event.button() == Qt::LeftButton) {
        m_press = {x, m_to};
    } else if (event.type() == QEvent::MouseButtonRelease && m_press) {
        widget.unsetCursor();
        if (!std::exchange(m_press, std::nullopt)->dragged)
            emit clicked(&widget, event.pos());
    } else if (m_press && (m_press->dragged || std::abs(x - m_press->x) >= QApplication::startDragDistance())) {
        m_press->dragged = true;
        widget.setCursor(Qt::ClosedHandCursor);
        emit pointed(nullptr, {});
        moveTo(m_press->to + scaled(m_length, (m_press->x - x) / pixels()), m_length);
    } else {
        emit pointed(&widget, event.pos());
    }
}

bool TimeAxis::takeKey(int key) {
    const TimePoint centre = m_live ? m_to : m_to - m_length / 2;
    if (key == Qt::Key_Left || key == Qt::Key_Right)
        moveTo(m_to + m_length / (key == Qt::Key_Left ? -5 : 5), m_length);
    else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus)
        zoom(key == Qt::Key_Minus ? 2 : 0.5, centre);
    else if (key == Qt::Key_End)
        showLast(m_length);
    else
        return false;
    return true;
}

TimeRuler::TimeRuler(const TimeAxis& axis) : m_axis(axis) {
    setFont(textFont(0.82));
    setFixedHeight(fontMetrics().height() + 4);
}

void TimeRuler::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.setPen(colors().muted);
    for (const auto& [time, text] : m_axis.ticks()) {
        const double half = fontMetrics().horizontalAdvance(text) / 2.0 + 2;
        painter.drawText(QRectF(std::min(m_axis.xOf(time, *this), width() - half) - half, 0, 2 * half, height()),
                         Qt::AlignCenter, text);
    }
}

} // namespace pitwall
