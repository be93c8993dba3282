#pragma once

#include "core/model/history.h"

#include <QWidget>

class QChart;
class QChartView;
class QLineSeries;
class QValueAxis;

namespace pitwall {

/// Lines of percentages over time. This is the only class that uses Qt Charts.
class LoadChart : public QWidget {
public:
    struct Line {
        QColor color;
        /// Drawn apart, so that time which was not observed shows as a gap.
        std::vector<std::vector<LoadPoint>> stretches;
    };

    LoadChart();
    void plot(const std::vector<Line>& lines, TimePoint from, TimePoint to);

private:
    QLineSeries& series(std::size_t index);

    QChart* m_chart;
    QValueAxis* m_time;
    QValueAxis* m_percent;
    std::vector<QLineSeries*> m_series;
};

} // namespace pitwall
