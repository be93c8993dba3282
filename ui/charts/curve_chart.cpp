#include "ui/charts/curve_chart.h"

#include "core/model/training.h"
#include "ui/charts/time_chart.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>

namespace pitwall {
namespace {

/// Above this many, lines are thin and have no band, which is far quicker to paint and no harder to read.
constexpr std::size_t mostLinesInDetail = 12;
constexpr std::size_t mostSmoothLines = 60;
constexpr double markRadius = 3.5;

/// Corrected for its start, so that the line does not rise from zero.
std::vector<double> smoothed(const std::vector<CurveChart::Point>& points, double weight) {
    std::vector<double> values;
    double sum = 0;
    double total = 0;
    for (const CurveChart::Point& point : points) {
        if (std::isfinite(point.value)) {
            sum = sum * weight + point.value * (1 - weight);
            total = total * weight + (1 - weight);
        }
        values.push_back(std::isfinite(point.value) ? sum / total : NAN);
    }
    return values;
}

QString tickText(double value) {
    const double size = std::abs(value);
    return size >= 1e3 && size < 1e9
               ? QString::number(value / (size < 1e6 ? 1e3 : 1e6), 'g', 5) + (size < 1e6 ? "k" : "M")
               : QString::number(size < 1e-290 ? 0 : value, 'g', 5);
}

} // namespace

CurveChart::CurveChart() {
    setMouseTracking(true);
    setMinimumHeight(fontMetrics().height() * 5);
    setAccessibleName(tr("Curves"));
}

void CurveChart::plot(std::vector<Line> lines, const Style& style, const QString& emptyText) {
    m_lines = std::move(lines);
    std::ranges::stable_sort(m_lines, {},
                             [](const Line& line) { return std::pair(line.isEmphasised, line.end != End::Stopped); });
    m_style = style;
    m_emptyText = emptyText;
    m_smoothed.clear();
    for (const Line& line : m_lines)
        m_smoothed.push_back(smoothed(line.points, style.smoothing));
    setAccessibleDescription(m_lines.empty() ? emptyText : tr("%1 lines").arg(m_lines.size()));
    m_picture = {};
    fitScales();
    update();
}

void CurveChart::fitScales() {
    double first = m_style.isByTime ? 0 : INFINITY;
    double last = -INFINITY;
    double lowest = INFINITY;
    std::vector<double> peaks;
    double highest = -INFINITY;
    for (std::size_t index = 0; index < m_lines.size(); ++index) {
        double peak = -INFINITY;
        for (std::size_t at = 0; const Point& point : m_lines[index].points) {
            first = std::min(first, point.x);
            last = std::max(last, point.x);
            if (const double value = m_smoothed[index][at++]; value > 0 || (!m_style.isLogarithmic && value <= 0)) {
                lowest = std::min(lowest, value);
                peak = std::max(peak, value);
            }
        }
        if (std::isfinite(peak))
            peaks.push_back(peak);
    }
    m_values.reset();
    if (peaks.empty())
        return;
    // A run that blows up leaves the chart, and does not flatten all the others.
    std::ranges::sort(peaks);
    const double usual = peaks[(peaks.size() - 1) / 2];
    for (const double peak : peaks)
        highest = usual <= 0 || peak <= usual * (m_style.isLogarithmic ? 100 : 5) ? peak : highest;
    const int line = fontMetrics().height();
    m_values = ValueScale::covering(lowest, highest, m_style.isLogarithmic, height() / (2 * line));
    m_across = ValueScale::covering(first, m_style.sharedLength.value_or(last), false, width() / (6 * line));
    if (m_style.isByTime) {
        const double unit = m_across.high >= 3 * 3600 ? 3600 : m_across.high >= 180 ? 60 : 1;
        m_across.ticks = ValueScale::covering(0, m_across.high / unit, false, width() / (6 * line)).ticks;
        for (double& tick : m_across.ticks)
            tick *= unit;
    }
}

QRectF CurveChart::plotArea() const {
    const double line = fontMetrics().height();
    return QRectF(rect()).adjusted(m_style.sharedLength ? TimeChart::scaleWidth() : 3.2 * line, line / 2,
                                   m_style.sharedLength ? 0 : -line / 2, -1.5 * line);
}

QPointF CurveChart::placeOf(double x, double value) const {
    const QRectF area = plotArea();
    return {area.left() + area.width() * m_across.shareOf(x),
            area.bottom() - area.height() * std::clamp(m_values.value_or(ValueScale()).shareOf(value), -0.5, 1.5)};
}

QString CurveChart::xText(double x) const {
    return m_style.isByTime && x >= 1 ? toQt(formatDuration(fromSeconds(x))) : tickText(x);
}

void CurveChart::paintAxes(QPainter& painter) const {
    const QRectF area = plotArea();
    painter.setFont(textFont(0.8));
    painter.setPen(colors().muted);
    for (const double tick : m_values.value_or(ValueScale()).ticks) {
        const double y = std::round(placeOf(0, tick).y());
        painter.fillRect(QRectF(area.left(), y, area.width(), 1), colors().border);
        painter.drawText(QRectF(0, y - 20, area.left() - 7, 40), Qt::AlignRight | Qt::AlignVCenter, tickText(tick));
    }
    for (const double tick : m_across.ticks) {
        const QString text = xText(tick);
        const double half = painter.fontMetrics().horizontalAdvance(text) / 2.0;
        if (tick == std::floor(tick))
            painter.drawText(QPointF(std::min(placeOf(tick, 0).x() - half, width() - 2 * half), height() - 4), text);
    }
}

void CurveChart::paintLine(QPainter& painter, std::size_t index) const {
    const Line& line = m_lines[index];
    const bool inDetail = line.isEmphasised || m_lines.size() <= mostLinesInDetail;
    const QRectF area = plotArea();
    const ValueScale values = m_values.value_or(ValueScale());
    const auto yOf = [&](double value) {
        return area.bottom() - area.height() * std::clamp(values.shareOf(value), -0.5, 1.5);
    };
    QColor faint = line.color;
    faint.setAlphaF(0.22F);
    QList<QLineF> strokes;
    QList<QLineF> band;
    std::optional<QPointF> previous;
    std::optional<QPointF> last;
    for (std::size_t at = 0; at < line.points.size(); ++at) {
        const Point& point = line.points[at];
        const double x = area.left() + area.width() * m_across.shareOf(point.x);
        const double value = m_smoothed[index][at];
        const auto here = std::isnan(value) ? std::nullopt : std::optional(QPointF(x, yOf(value)));
        if (here && previous)
            strokes.emplace_back(*previous, *here);
        if (here && previous && inDetail && point.highest > point.lowest)
            band.emplace_back(x, yOf(point.lowest), x, yOf(point.highest));
        else if (here && previous && inDetail && m_style.smoothing > 0)
            band.emplace_back(previous->x(), yOf(line.points[at - 1].value), x, yOf(point.value));
        previous = here;
        last = here ? here : last;
    }
    painter.setRenderHint(QPainter::Antialiasing, inDetail || m_lines.size() <= mostSmoothLines);
    painter.setClipRect(area.adjusted(-4, -4, 4, 4));
    painter.setPen(QPen(faint, 0));
    painter.drawLines(band);
    // Qt draws a pen of no width by a much faster path, so a bolder line is that twice.
    painter.setPen(QPen(line.color, 0));
    painter.drawLines(strokes);
    for (const QPointF shift : {QPointF(0, 0.6), QPointF(0.6, 0), QPointF(0, -0.6)}) {
        if (line.isEmphasised || (inDetail && shift.y() > 0)) {
            painter.translate(shift);
            painter.drawLines(strokes);
            painter.translate(-shift);
        }
    }
    painter.setClipping(false);
    if (!last)
        return;
    const QPointF end(last->x(), std::clamp(last->y(), area.top(), area.bottom()));
    painter.setRenderHint(QPainter::Antialiasing);
    if (line.end == End::Stopped || !previous) {
        painter.setPen(QPen(previous ? line.color : colors().bad, 1.5));
        for (const double slope : {markRadius, -markRadius})
            painter.drawLine(end - QPointF(markRadius, slope), end + QPointF(markRadius, slope));
    } else if (line.end == End::Running || strokes.isEmpty()) {
        painter.setPen(Qt::NoPen);
        painter.setBrush(line.color);
        painter.drawEllipse(end, markRadius, markRadius);
    }
}

std::optional<std::pair<std::size_t, std::size_t>> CurveChart::nearestTo(QPointF place) const {
    std::optional<std::pair<std::size_t, std::size_t>> nearest;
    double distance = INFINITY;
    const QRectF area = plotArea();
    const double x = std::lerp(m_across.low, m_across.high, (place.x() - area.left()) / area.width());
    for (std::size_t index = 0; m_values && index < m_lines.size(); ++index) {
        const auto& points = m_lines[index].points;
        const auto next = static_cast<std::size_t>(std::ranges::lower_bound(points, x, {}, &Point::x) - points.begin());
        for (const std::size_t at : {next - 1, next}) {
            if (at >= points.size() || std::isnan(m_smoothed[index][at]))
                continue;
            if (const double own = QLineF(place, placeOf(points[at].x, m_smoothed[index][at])).length();
                own <= distance) {
                distance = own;
                nearest = {index, at};
            }
        }
    }
    return nearest;
}

QString CurveChart::readoutAt(QPointF place) const {
    const auto nearest = nearestTo(place);
    if (!nearest)
        return {};
    const auto [index, at] = *nearest;
    const Point& point = m_lines[index].points[at];
    const auto number = [](double value) { return toQt(MetricValue{value}.text()); };
    QString text =
        tr("%1 at %2")
            .arg(number(point.value),
                 m_style.isByTime ? xText(point.x) : tr("step ") + toQt(withThousands(std::llround(point.x))));
    if (point.highest > point.lowest)
        text += tr(" (mean of %1 to %2)").arg(number(point.lowest), number(point.highest));
    if (m_style.smoothing > 0)
        text += tr(", smoothed %1").arg(number(m_smoothed[index][at]));
    return m_lines[index].name + '\n' + text;
}

void CurveChart::paintReadout(QPainter& painter, QPointF pointer) const {
    const auto nearest = nearestTo(pointer);
    if (!nearest)
        return;
    const auto [index, at] = *nearest;
    const QPointF point = placeOf(m_lines[index].points[at].x, m_smoothed[index][at]);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.fillRect(QRectF(point.x(), plotArea().top(), 1, plotArea().height()), colors().muted);
    painter.setPen(QPen(colors().panel, 1.5));
    painter.setBrush(m_lines[index].color);
    painter.drawEllipse(point, markRadius + 1, markRadius + 1);

    const QString text = readoutAt(pointer);
    painter.setFont(textFont(0.88));
    QRectF box =
        painter.boundingRect(QRectF(0, 0, width() - 20, height()), Qt::TextWordWrap, text).adjusted(-8, -5, 8, 5);
    box.moveTopLeft(
        {std::max(1.0, point.x() + 12 + box.width() < width() ? point.x() + 12 : point.x() - 12 - box.width()),
         std::max(1.0, std::min(point.y() - box.height() - 6, height() - box.height() - 1))});
    painter.setPen(colors().border);
    painter.setBrush(colors().card);
    painter.drawRoundedRect(box, 6, 6);
    painter.setPen(colors().text);
    painter.drawText(box.adjusted(8, 5, -7, -5), Qt::TextWordWrap, text);
}

void CurveChart::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    if (!m_values) {
        painter.setPen(colors().muted);
        return painter.drawText(rect().adjusted(12, 0, -12, 0), Qt::AlignCenter | Qt::TextWordWrap, m_emptyText);
    }
    if (m_picture.size() != size() * devicePixelRatioF() || m_paintedInk != colors().text) {
        fitScales();
        m_paintedInk = colors().text;
        m_picture = QPixmap(size() * devicePixelRatioF());
        m_picture.setDevicePixelRatio(devicePixelRatioF());
        m_picture.fill(colors().panel);
        QPainter onPicture(&m_picture);
        paintAxes(onPicture);
        for (std::size_t index = 0; index < m_lines.size(); ++index)
            paintLine(onPicture, index);
    }
    painter.drawPixmap(0, 0, m_picture);
    if (m_pointer)
        paintReadout(painter, *m_pointer);
}

void CurveChart::mouseMoveEvent(QMouseEvent* event) {
    m_pointer = event->position();
    update();
}

void CurveChart::leaveEvent(QEvent*) {
    m_pointer.reset();
    update();
}

} // namespace pitwall
