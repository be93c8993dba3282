#include "ui/charts/load_chart.h"

#include "ui/theme/theme.h"
#include "ui/widgets/controls.h"

#include <QChart>
#include <QChartView>
#include <QGraphicsLayout>
#include <QLineSeries>
#include <QValueAxis>

#include <cmath>

namespace pitwall {
namespace {

/// Sets the plot's area itself, since the room that QChart keeps around it would leave little of a small chart.
class TightChartView : public QChartView {
public:
    using QChartView::QChartView;

private:
    void resizeEvent(QResizeEvent* event) override {
        QChartView::resizeEvent(event);
        const int line = fontMetrics().height();
        chart()->setPlotArea(QRectF(rect()).adjusted(line * 2.1, line * 0.5, -2, -line * 0.5));
    }
};

} // namespace

LoadChart::LoadChart() : m_chart(new QChart), m_time(new QValueAxis), m_percent(new QValueAxis) {
    m_chart->legend()->hide();
    m_chart->setBackgroundVisible(false);
    m_chart->setMargins({});
    m_chart->layout()->setContentsMargins(0, 0, 0, 0);
    m_chart->addAxis(m_time, Qt::AlignBottom);
    m_chart->addAxis(m_percent, Qt::AlignLeft);
    m_time->hide();
    m_percent->setTickType(QValueAxis::TicksDynamic);
    m_percent->setLabelFormat("%d");
    m_percent->setLineVisible(false);
    m_percent->setTruncateLabels(false);
    m_percent->setLabelsFont(textFont(0.78));

    auto* view = new TightChartView(m_chart);
    view->setRenderHint(QPainter::Antialiasing);
    view->setFrameShape(QFrame::NoFrame);
    view->setStyleSheet("background: transparent");
    view->setFocusPolicy(Qt::NoFocus);
    view->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    setLayout(column({view}));
    setMinimumHeight(fontMetrics().height() * 4);
    setMaximumHeight(fontMetrics().height() * 9);
    setAccessibleName(tr("Utilisation chart"));
}

QLineSeries& LoadChart::series(std::size_t index) {
    if (index == m_series.size()) {
        QLineSeries* added = m_series.emplace_back(new QLineSeries);
        m_chart->addSeries(added);
        added->attachAxis(m_time);
        added->attachAxis(m_percent);
    }
    return *m_series[index];
}

void LoadChart::plot(const std::vector<Line>& lines, TimePoint from, TimePoint to) {
    std::size_t used = 0;
    double highest = 100;
    for (const Line& line : lines) {
        for (const auto& stretch : line.stretches) {
            QList<QPointF> points;
            for (const LoadPoint& point : stretch) {
                points.append({toSeconds(point.time - from), point.percent});
                highest = std::max(highest, point.percent);
            }
            // One replace is one redraw, where append would redraw for each point.
            QPen pen(line.color, 1.4);
            pen.setCosmetic(true);
            series(used).setPen(pen);
            series(used++).replace(points);
        }
    }
    for (; used < m_series.size(); ++used)
        m_series[used]->clear();
    m_time->setRange(0, toSeconds(to - from));
    // A little beyond both ends, or a line at 0 or 100 would be half cut off.
    const double top = std::ceil(highest / 100 - 0.03) * 100;
    m_percent->setTickInterval(top / 2);
    m_percent->setRange(-0.03 * top, 1.04 * top);
    m_percent->setLabelsColor(colors().muted);
    m_percent->setGridLineColor(colors().border);
}

} // namespace pitwall
