#pragma once

#include "ui/charts/value_scale.h"

#include <QPixmap>
#include <QWidget>

#include <optional>

namespace pitwall {

/// One metric of one run or many, with a readout under the pointer. It paints its lines once and keeps the picture, as
/// it may have hundreds.
class CurveChart : public QWidget {
    Q_OBJECT
public:
    struct Point {
        /// A step, or seconds.
        double x = 0;
        /// NaN breaks the line. It may be the mean of several points, which then lie between the next two.
        double value = 0;
        double lowest = 0;
        double highest = 0;
    };
    enum class End { Plain, Running, Stopped };
    struct Line {
        QString name;
        QColor color;
        End end = End::Plain;
        bool isEmphasised = false;
        std::vector<Point> points;
    };
    struct Style {
        bool isByTime = false;
        bool isLogarithmic = false;
        /// The weight of the past in an exponential average, from 0 to below 1.
        double smoothing = 0;
        /// To share the axis with a chart below: its range is from zero to this, and its margins are a TimeChart's.
        std::optional<double> sharedLength;
    };

    CurveChart();

    /// `emptyText` is shown if there is nothing to draw.
    void plot(std::vector<Line> lines, const Style& style, const QString& emptyText);
    const std::vector<Line>& lines() const { return m_lines; }
    /// Of the point nearest to that place, or nothing.
    QString readoutAt(QPointF place) const;

private:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

    void fitScales();
    QRectF plotArea() const;
    QPointF placeOf(double x, double value) const;
    QString xText(double x) const;
    std::optional<std::pair<std::size_t, std::size_t>> nearestTo(QPointF place) const;
    void paintAxes(QPainter& painter) const;
    void paintLine(QPainter& painter, std::size_t index) const;
    void paintReadout(QPainter& painter, QPointF pointer) const;

    std::vector<Line> m_lines;
    /// For each line, the values that are drawn.
    std::vector<std::vector<double>> m_smoothed;
    Style m_style;
    QString m_emptyText;
    /// Absent if there is nothing to draw.
    std::optional<ValueScale> m_values;
    ValueScale m_across;
    QPixmap m_picture;
    QColor m_paintedInk;
    std::optional<QPointF> m_pointer;
};

} // namespace pitwall
