#include "ui/charts/time_chart.h"

#include "ui/kit/controls.h"
#include "ui/kit/theme.h"

#include <QChartView>
#include <QFrame>
#include <QGraphicsLayout>
#include <QGraphicsScene>
#include <QLineSeries>
#include <QPainter>
#include <QPen>
#include <QResizeEvent>
#include <QValueAxis>
#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

/// A top for the scale whose half is a round number too.
double roundTop(Metric metric, double highest) {
    if (isInBytes(metric))
        return std::exp2(std::ceil(std::log2(std::max<double>(highest, 2 * mebibyte))));
    if (metric != Metric::Power && metric != Metric::Clock && metric != Metric::MemoryClock)
        return std::max(1.0, std::ceil(highest / 100 - 0.03)) * 100;
    const double unit = highest > 1000 ? 500 : 100;
    return std::max(1.0, std::ceil(highest / unit)) * unit;
}

/// Qt shares a tall translucent fill among threads, and waking them costs far more than a thin column does.
void fillColumn(QPainter& painter, const QRect& column, const QColor& color) {
    constexpr int rowsAtOnce = 64;
    for (int top = column.top(); top <= column.bottom(); top += rowsAtOnce)
        painter.fillRect(column & QRect(column.left(), top, column.width(), rowsAtOnce), color);
}

} // namespace

/// Qt Charts draws the lines. The scale and the bands are painted behind them, which costs far less than series do.
class TimeChart::View : public QChartView {
public:
    View() {
        chart()->legend()->hide();
        chart()->setBackgroundVisible(false);
        chart()->setMargins({});
        chart()->layout()->setContentsMargins(0, 0, 0, 0);
        chart()->addAxis(m_time, Qt::AlignBottom);
        chart()->addAxis(m_value, Qt::AlignLeft);
        m_time->hide();
        m_value->hide();
        scene()->setItemIndexMethod(QGraphicsScene::NoIndex);
        setRenderHint(QPainter::Antialiasing);
        setFrameShape(QFrame::NoFrame);
        setStyleSheet("background: transparent");
        setFocusPolicy(Qt::NoFocus);
        setAttribute(Qt::WA_TransparentForMouseEvents);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    }

    void plot(const Timeline& timeline, Metric metric, const std::vector<Line>& lines, std::optional<double> ceiling) {
        m_metric = metric;
        m_origin = timeline.from;
        m_stepSeconds = toSeconds(timeline.step);
        m_shown.clear();
        double highest = 0;
        for (const Line& line : lines) {
            if (const Series* series = timeline.find({line.subject, metric})) {
                m_shown.emplace_back(*series, line.color);
                highest =
                    std::max(highest, series->maximum.empty() ? 0 : std::ranges::max(series->maximum).value_or(0));
            }
        }
        m_top = ceiling > 0 && ceiling >= highest ? *ceiling : roundTop(metric, highest);

        // Every change of an axis lays all the lines out again, so they are filled last.
        for (QLineSeries* series : m_series)
            series->clear();
        applyRange();
        std::size_t used = 0;
        for (const auto& [series, color] : m_shown) {
            for (const auto& [first, end] : series.stretches())
                fill(used++, meanLine(series, first, end), color);
        }
        for (; m_series.size() > used; m_series.pop_back()) {
            chart()->removeSeries(m_series.back());
            delete m_series.back();
        }
        viewport()->update();
    }

    void setRange(TimePoint from, TimePoint to) {
        m_from = from;
        m_to = to;
        applyRange();
        viewport()->update();
    }

private:
    void applyRange() {
        m_time->setRange(toSeconds(m_from - m_origin), toSeconds(m_to - m_origin));
        // A little beyond both ends, or a line at either would be half cut off.
        m_value->setRange(-0.02 * m_top, 1.03 * m_top);
    }

    /// It covers its steps from edge to edge, so that a single one is seen too.
    QList<QPointF> meanLine(const Series& series, std::size_t first, std::size_t end) const {
        QList<QPointF> points{{static_cast<double>(first) * m_stepSeconds, series.mean[first].value()}};
        for (std::size_t index = first; index < end; ++index) {
            if (index > first && index + 1 < end && series.mean[index - 1] == series.mean[index] &&
                series.mean[index] == series.mean[index + 1])
                continue;
            points.append({(static_cast<double>(index) + 0.5) * m_stepSeconds, series.mean[index].value()});
        }
        return points << QPointF(static_cast<double>(end) * m_stepSeconds, points.last().y());
    }

    void fill(std::size_t index, const QList<QPointF>& points, const QColor& color) {
        if (index == m_series.size()) {
            QLineSeries* added = m_series.emplace_back(new QLineSeries);
            chart()->addSeries(added);
            added->attachAxis(m_time);
            added->attachAxis(m_value);
        }
        // Qt draws a cosmetic pen of one pixel by a much faster path.
        QPen pen(color, 1);
        pen.setCosmetic(true);
        m_series[index]->setPen(pen);
        m_series[index]->replace(points);
    }

    void resizeEvent(QResizeEvent* event) override {
        QChartView::resizeEvent(event);
        const double half = fontMetrics().height() / 2.0;
        chart()->setPlotArea(QRectF(rect()).adjusted(scaleWidth(), half, 0, -half));
    }

    void drawBackground(QPainter* painter, const QRectF&) override {
        const QRectF area = chart()->plotArea();
        const double perValue = area.height() / (m_value->max() - m_value->min());
        const double perSecond = area.width() / (m_time->max() - m_time->min());
        const auto yOf = [&, zero = area.bottom() + m_value->min() * perValue](double value) {
            return zero - value * perValue;
        };
        const auto xOf = [&, zero = area.left() - m_time->min() * perSecond](std::size_t step) {
            return std::round(
                std::clamp(zero + static_cast<double>(step) * m_stepSeconds * perSecond, area.left(), area.right()));
        };

        painter->save();
        painter->setRenderHint(QPainter::Antialiasing, false);
        painter->setFont(textFont(0.8));
        painter->setPen(colors().muted);
        for (const double value : {0.0, m_top / 2, m_top}) {
            painter->fillRect(QRectF(area.left(), std::floor(yOf(value)), area.width(), 1), colors().border);
            painter->drawText(QRectF(0, yOf(value) - 20, area.left() - 8, 40), Qt::AlignRight | Qt::AlignVCenter,
                              value == 0 ? "0" : toQt(formatMetric(m_metric, value)));
        }
        for (const auto& [series, color] : m_shown) {
            QColor band = color;
            QColor wash = color;
            band.setAlphaF(0.35F);
            wash.setAlphaF(0.12F);
            for (std::size_t step = 0; step < series.mean.size(); ++step) {
                if (!series.mean[step] || xOf(step + 1) <= area.left() || xOf(step) >= area.right())
                    continue;
                const double left = xOf(step);
                const double width = xOf(step + 1) - left;
                const double top = yOf(series.maximum[step].value());
                const double bottom = yOf(series.minimum[step].value());
                fillColumn(*painter, QRectF(left, top, std::max(1.0, width), bottom - top).toRect(), band);
                if (m_shown.size() == 1)
                    fillColumn(*painter, QRectF(left, bottom, width, yOf(0) - bottom).toRect(), wash);
            }
        }
        if (m_series.empty()) {
            painter->setFont(textFont(0.9));
            painter->drawText(area.adjusted(0, 0, 0, -area.height() / 2), Qt::AlignCenter,
                              tr("No readings in this range"));
        }
        painter->restore();
    }

    QValueAxis* m_time = new QValueAxis;
    QValueAxis* m_value = new QValueAxis;
    /// One for each unbroken stretch, since a series cannot have a gap.
    std::vector<QLineSeries*> m_series;
    std::vector<std::pair<Series, QColor>> m_shown;
    Metric m_metric = Metric::Utilization;
    TimePoint m_origin;
    TimePoint m_from;
    TimePoint m_to = m_from + std::chrono::minutes(1);
    double m_stepSeconds = 1;
    double m_top = 100;
};

TimeChart::TimeChart() : m_view(new View) {
    setLayout(column({m_view}));
    setMinimumHeight(fontMetrics().height() * 4);
    setAccessibleName(tr("Chart"));
}

int TimeChart::scaleWidth() {
    return QFontMetrics(textFont(0.8)).horizontalAdvance("2000 MHz") + 10;
}

void TimeChart::plot(const Timeline& timeline, Metric metric, const std::vector<Line>& lines,
                     std::optional<double> ceiling) {
    m_view->plot(timeline, metric, lines, ceiling);
}

void TimeChart::setRange(TimePoint from, TimePoint to) {
    m_view->setRange(from, to);
}

} // namespace pitwall
