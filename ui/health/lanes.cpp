#include "ui/health/lanes.h"

#include "ui/health/time_axis.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/status_colors.h"

#include <QFontMetrics>
#include <QKeyEvent>
#include <QMouseEvent>
#include <QPaintEvent>
#include <QPainter>
#include <QPen>
#include <cmath>

namespace pitwall {
namespace {

constexpr int mostRows = 3;
constexpr int mostLanesDescribed = 300;
constexpr int stripHeight = 4;
constexpr int stripRoom = 9;
constexpr double markRadius = 4;

double stripTop(const QRect& lane) {
    return lane.bottom() - stripHeight - 1;
}

} // namespace

std::string laneSubject(const Event& event, const Session& session) {
    const Job* job = event.job ? session.job(*event.job) : nullptr;
    return event.device.value_or(job && !job->progress.devices.empty() ? job->progress.devices.front()
                                                                       : std::string(hostSubject));
}

Lanes::Lanes(const Session& session, const TimeAxis& axis, const Timeline& timeline)
    : m_session(session), m_axis(axis), m_timeline(timeline) {
    setFocusPolicy(Qt::StrongFocus);
    connect(&session, &Session::jobsRefreshed, this, qOverload<>(&QWidget::update));
    setAccessibleName(tr("Timeline of jobs and health"));
}

void Lanes::refresh() {
    const Machine* machine = m_session.outage() ? nullptr : m_session.machine();
    m_lanes.clear();
    for (const Device& device : m_session.devices())
        m_lanes.push_back({device.id, toQt(device.label()), machine ? device.health : Health::Unknown});
    m_lanes.push_back({std::string(hostSubject), tr("Host"), machine ? machine->host.health : Health::Unknown});

    std::map<std::string_view, Lane*> bySubject;
    QStringList description;
    for (Lane& lane : m_lanes) {
        bySubject[lane.subject] = &lane;
        if (description.size() < mostLanesDescribed)
            description.append(lane.title + ' ' + toQt(nameOf(lane.health)));
    }
    for (const Span& span : m_timeline.spans) {
        const auto lane = bySubject.find(span.subject);
        if (lane != bySubject.end() && span.kind == SpanKind::Health)
            lane->second->states.push_back(&span);
        else if (lane != bySubject.end())
            lane->second->uses.emplace_back(&span, 0);
    }
    for (Lane& lane : m_lanes)
        stack(lane);
    setAccessibleDescription(description.join(", "));
    update();
}

void Lanes::stack(Lane& lane) const {
    // Spans that touch within a step are neighbours, not sharers.
    std::array<TimePoint, mostRows> ends{};
    for (auto& [span, row] : lane.uses) {
        auto* free =
            std::ranges::find_if(ends, [&, from = span->from](TimePoint end) { return end <= from + m_timeline.step; });
        free = free == ends.end() ? std::ranges::min_element(ends) : free;
        *free = std::max(*free, span->to);
        row = static_cast<int>(free - ends.begin());
        lane.rows = std::max(lane.rows, row + 1);
    }
}

std::vector<std::string> Lanes::subjectsNear(int top, int reach) const {
    const auto& devices = m_session.devices();
    std::vector<std::string> subjects;
    for (auto index = static_cast<std::size_t>(std::max(0, top - reach) / m_laneHeight);
         index < devices.size() && index <= static_cast<std::size_t>((top + 2 * reach) / m_laneHeight); ++index)
        subjects.push_back(devices[index].id);
    return subjects;
}

int Lanes::fitInto(int room) {
    const int line = fontMetrics().height();
    const int count = std::max(1, static_cast<int>(m_lanes.size()));
    m_laneHeight = std::clamp(room / count, line * 3 / 2, count < 4 ? line * 4 : line * 12 / 5);
    setFixedHeight(m_laneHeight * count + 2);
    return std::min(height(), room + 2);
}

void Lanes::choose(const std::string& subject) {
    if (std::exchange(m_chosen, subject) != subject)
        emit chosenChanged();
    update();
}

QRect Lanes::laneOf(const std::string& subject) const {
    const auto lane = std::ranges::find(m_lanes, subject, &Lane::subject);
    return lane == m_lanes.end()
               ? QRect()
               : QRect(0, static_cast<int>(lane - m_lanes.begin()) * m_laneHeight, width(), m_laneHeight);
}

QRectF Lanes::extentOf(const Span& span, double top, double height) const {
    const double left = m_axis.xOf(std::max(span.from, m_axis.from()), *this);
    const double right = m_axis.xOf(std::min(span.to, m_axis.to()), *this);
    return right < left ? QRectF() : QRectF(left, top, std::max(2.0, right - left), height);
}

QRectF Lanes::barOf(const Lane& lane, const std::pair<const Span*, int>& use, const QRect& area) const {
    const double margin = area.height() / 10.0;
    const double height = (area.height() - stripRoom - margin + 1) / lane.rows;
    return extentOf(*use.first, area.top() + margin + height * use.second, height - 1);
}

Lanes::Hit Lanes::hitAt(QPoint position) const {
    const auto index = static_cast<std::size_t>(position.y() / m_laneHeight);
    if (index >= m_lanes.size())
        return {};
    const Lane& lane = m_lanes[index];
    const QRect area = laneOf(lane.subject);
    Hit hit{lane.subject};
    if (position.x() < m_axis.xOf(m_axis.from(), *this))
        return hit;

    const TimePoint time = m_axis.timeAt(position.x(), *this);
    const Duration reach = m_axis.timeAt(position.x() + markRadius + 2, *this) - time;
    for (const Span* state : lane.states)
        hit.span = state->from <= time && time < state->to ? state : hit.span;
    for (const auto& use : lane.uses)
        hit.span = barOf(lane, use, area).adjusted(-1, 0, 1, 1).contains(position) ? use.first : hit.span;
    if (position.y() < stripTop(area) - markRadius)
        return hit;
    for (const auto& [id, event] : m_session.events()) {
        if (std::chrono::abs(event.time - time) <= reach && laneSubject(event, m_session) == lane.subject &&
            (!hit.event || event.severity >= hit.event->severity))
            hit.event = &event;
    }
    return hit;
}

void Lanes::paintEvent(QPaintEvent* event) {
    QPainter painter(this);
    if (const QRect chosen = laneOf(m_chosen); chosen.isValid())
        painter.fillRect(chosen.translated(0, 1), colors().selection);
    for (const auto& tick : m_axis.ticks())
        painter.fillRect(QRectF(std::round(m_axis.xOf(tick.time, *this)), 0, 1, height()), colors().border);
    if (hasFocus())
        painter.fillRect(m_chosen.empty() ? QRect(0, 0, 2, stripRoom)
                                          : laneOf(m_chosen).translated(0, 1).intersected({0, 0, 2, height()}),
                         colors().accent);

    painter.setRenderHint(QPainter::Antialiasing);
    for (QRect area(0, 0, width(), m_laneHeight); const Lane& lane : m_lanes) {
        if (area.intersects(event->rect())) {
            paintTitle(painter, lane, area);
            paintHealth(painter, lane, area);
            for (const auto& use : lane.uses)
                paintUse(painter, *use.first, barOf(lane, use, area));
        }
        area.translate(0, m_laneHeight);
    }
    paintEvents(painter);
}

void Lanes::paintTitle(QPainter& painter, const Lane& lane, const QRect& area) const {
    const QRectF room(16, area.top() + 1, m_axis.xOf(m_axis.from(), *this) - 28, area.height());
    painter.setFont(textFont());
    painter.setPen(colors().text);
    const int healthWidth = QFontMetrics(textFont(0.84)).horizontalAdvance(toQt(nameOf(lane.health)));
    painter.drawText(room, Qt::AlignVCenter,
                     painter.fontMetrics().elidedText(lane.title, Qt::ElideMiddle,
                                                      static_cast<int>(room.width()) - healthWidth - 6));
    painter.setFont(textFont(0.84));
    painter.setPen(lane.health == Health::Healthy ? colors().muted : colorOf(lane.health));
    painter.drawText(room, Qt::AlignVCenter | Qt::AlignRight, toQt(nameOf(lane.health)));
}

void Lanes::paintHealth(QPainter& painter, const Lane& lane, const QRect& area) const {
    painter.setFont(textFont(0.78));
    painter.setPen(colors().muted);
    const auto paintGap = [&](TimePoint from, TimePoint to) {
        const QRectF gap = extentOf({.from = from, .to = to}, area.top(), area.height() + 1);
        if (gap.width() > painter.fontMetrics().horizontalAdvance(tr("no data")) + 8)
            painter.drawText(gap, Qt::AlignHCenter | Qt::AlignBottom, tr("no data"));
    };
    TimePoint covered = m_timeline.from;
    for (const Span* state : lane.states) {
        paintGap(covered, state->from);
        covered = std::max(covered, state->to);
    }
    paintGap(covered, m_timeline.to);

    // The worse are painted later, so that a second of trouble shows within a month.
    for (const Health health : {Health::Healthy, Health::Unknown, Health::Degraded, Health::Faulty}) {
        for (const Span* state : lane.states) {
            if (state->health == health)
                painter.fillRect(extentOf(*state, stripTop(area), stripHeight), colorOf(health));
        }
    }
}

void Lanes::paintUse(QPainter& painter, const Span& span, const QRectF& extent) const {
    if (extent.isNull())
        return;
    const QRectF bar = extent.adjusted(0, 0, extent.width() > 4 ? -1 : 0, 0);
    // A month may have thousands of slivers, which are not worth fetching.
    const bool isSliver = bar.width() < 6;
    const Job* job = span.job && !isSliver ? m_session.job(*span.job) : nullptr;
    QColor color = job ? colorOf(*job) : span.job && isSliver ? colors().jobs.front() : colors().muted;
    color.setAlphaF(isSliver ? 0.8F : 0.38F);
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawRoundedRect(bar, std::min(4.0, bar.width() / 4), 4);
    if (span.failed && span.to <= m_axis.to())
        painter.fillRect(QRectF(bar.right() - 2, bar.top(), 2, bar.height()), colors().bad);

    painter.setFont(textFont(0.8));
    const QRectF room = bar.adjusted(7, -4, -4, 4);
    if (room.width() < 24 || bar.height() < painter.fontMetrics().capHeight() + 2)
        return;
    painter.setPen(colors().text);
    painter.drawText(
        room, Qt::AlignVCenter,
        painter.fontMetrics().elidedText(
            toQt(span.count > 1 ? counted(span.count, "job") : printable(job ? job->shownName() : span.label)),
            Qt::ElideRight, static_cast<int>(room.width())));
}

void Lanes::paintEvents(QPainter& painter) const {
    painter.setPen(QPen(colors().panel, 1.5));
    for (const auto& [id, event] : m_session.events()) {
        if (event.time < m_axis.from() || event.time > m_axis.to())
            continue;
        if (const QRect lane = laneOf(laneSubject(event, m_session)); lane.isValid()) {
            painter.setBrush(colorOf(event.severity));
            painter.drawEllipse(QPointF(m_axis.xOf(event.time, *this), stripTop(lane) + stripHeight / 2.0),
                                markRadius + 1, markRadius + 1);
        }
    }
}

void Lanes::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (key == Qt::Key_Up || key == Qt::Key_Down) {
        // Above the first lane is "none".
        const auto lane = std::ranges::find(m_lanes, m_chosen, &Lane::subject);
        const auto next = std::min((lane == m_lanes.end() ? -1 : lane - m_lanes.begin()) + (key == Qt::Key_Up ? -1 : 1),
                                   std::ssize(m_lanes) - 1);
        choose(next < 0 ? "" : m_lanes[static_cast<std::size_t>(next)].subject);
    } else if (key == Qt::Key_Escape) {
        choose({});
    } else if (key == Qt::Key_Return || key == Qt::Key_Enter) {
        emit opened(m_chosen);
    } else {
        QWidget::keyPressEvent(event);
    }
}

void Lanes::mouseDoubleClickEvent(QMouseEvent* event) {
    choose(hitAt(event->pos()).subject);
    emit opened(m_chosen);
}

} // namespace pitwall
