#pragma once

#include "core/model/timeline.h"

#include <QColor>
#include <QWidget>

namespace pitwall {

/// Series of one metric over time: the mean as a line, over a band from the least to the greatest, so that a
/// one-second spike shows at any range. This is the only class that uses Qt Charts.
class TimeChart : public QWidget {
public:
    struct Line {
        std::string subject;
        QColor color;
    };

    TimeChart();

    /// The room to the left of the plot, for the scale.
    static int scaleWidth();

    /// `ceiling` is the most that the metric can be, if that is known.
    void plot(const Timeline& timeline, Metric metric, const std::vector<Line>& lines,
              std::optional<double> ceiling = {});
    void setRange(TimePoint from, TimePoint to);

private:
    class View;
    View* m_view;
};

} // namespace pitwall
