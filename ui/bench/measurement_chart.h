#pragma once

#include "core/bench/comparison.h"

#include <QPaintEvent>
#include <QPainter>
#include <QWidget>

namespace pitwall {

/// A row for each measurement: a bar to its median, with a tick for every sample. Bars of one unit share a scale.
class MeasurementChart : public QWidget {
    Q_OBJECT

public:
    MeasurementChart();

    void plot(const std::vector<Measurement>& measurements);
    /// Two bars a row: the earlier above the later.
    void plot(const std::vector<Difference>& differences);

private:
    struct Row {
        std::vector<Measurement> bars;
        QString note;
        std::optional<Change> change;
    };

    void setRows(std::vector<Row> rows);
    int rowHeight() const;
    void paintEvent(QPaintEvent* event) override;
    void paintBar(QPainter& painter, const QRectF& area, const Measurement& measurement, const QColor& color) const;

    std::vector<Row> m_rows;
    std::map<std::string, double> m_highestByUnit;
};

} // namespace pitwall
