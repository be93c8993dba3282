#include "ui/bench/measurement_chart.h"

#include "ui/kit/controls.h"
#include "ui/kit/theme.h"

#include <algorithm>

namespace pitwall {

MeasurementChart::MeasurementChart() {
    setAccessibleName(tr("Chart of the measurements"));
}

void MeasurementChart::plot(const std::vector<Measurement>& measurements) {
    std::vector<Row> rows;
    rows.reserve(measurements.size());
    for (const Measurement& each : measurements)
        rows.push_back(
            {{each}, each.spreadPercent ? tr("spread %1 %").arg(*each.spreadPercent, 0, 'f', 1) : tr("one sample")});
    setRows(std::move(rows));
}

void MeasurementChart::plot(const std::vector<Difference>& differences) {
    std::vector<Row> rows;
    rows.reserve(differences.size());
    for (const Difference& each : differences)
        rows.push_back({{each.before, each.after}, toQt(each.text()), each.change});
    // Among a hundred rows, those that got worse must not have to be looked for.
    std::ranges::stable_partition(
        rows, [](const Row& row) { return row.change == Change::Worse && row.bars.back().decisive; });
    setRows(std::move(rows));
}

void MeasurementChart::setRows(std::vector<Row> rows) {
    m_rows = std::move(rows);
    m_highestByUnit.clear();
    QStringList description;
    for (const Row& row : m_rows) {
        for (const Measurement& bar : row.bars)
            m_highestByUnit[bar.unit] = std::max(m_highestByUnit[bar.unit], std::ranges::max(bar.samples));
        const Measurement& last = row.bars.back();
        description.append(toQt(last.title() + ": " + last.text(last.median)) + ", " + row.note);
    }
    setAccessibleDescription(description.join('\n'));
    setFixedHeight(rowHeight() * static_cast<int>(m_rows.size()));
    update();
}

int MeasurementChart::rowHeight() const {
    return fontMetrics().height() * (m_rows.empty() ? 1 : static_cast<int>(m_rows.front().bars.size())) + 14;
}

void MeasurementChart::paintEvent(QPaintEvent* event) {
    QPainter painter(this);
    const int line = fontMetrics().height();
    const int titleWidth = std::min(line * 17, width() * 36 / 100);
    const int valueWidth = fontMetrics().horizontalAdvance("0.000 TFLOP/s") + 10;
    const int noteWidth = fontMetrics().horizontalAdvance("+100.0 %, unclear");
    for (QRect area(0, 0, width(), rowHeight()); const Row& row : m_rows) {
        if (area.intersects(event->rect())) {
            const QColor verdict = row.change == Change::Worse    ? colors().bad
                                   : row.change == Change::Better ? colors().good
                                                                  : colors().muted;
            painter.fillRect(area.left(), area.bottom(), area.width(), 1, colors().border);
            painter.setPen(colors().text);
            painter.drawText(
                area, Qt::AlignVCenter,
                fontMetrics().elidedText(toQt(printable(row.bars.back().title())), Qt::ElideMiddle, titleWidth - 10));
            painter.setPen(verdict);
            painter.drawText(area, Qt::AlignVCenter | Qt::AlignRight, row.note);

            for (QRect strip(titleWidth, area.top() + 7, width() - titleWidth - noteWidth - 12, line);
                 const Measurement& bar : row.bars) {
                const bool latest = &bar == &row.bars.back();
                paintBar(painter, QRectF(strip).adjusted(0, 3, -valueWidth, -3), bar,
                         !latest                     ? colors().muted
                         : verdict == colors().muted ? colors().accent
                                                     : verdict);
                painter.setPen(latest ? colors().text : colors().muted);
                painter.drawText(strip, Qt::AlignVCenter | Qt::AlignRight, toQt(bar.text(bar.median)));
                strip.translate(0, line);
            }
        }
        area.translate(0, area.height());
    }
}

void MeasurementChart::paintBar(QPainter& painter, const QRectF& area, const Measurement& measurement,
                                const QColor& color) const {
    const double highest = m_highestByUnit.at(measurement.unit);
    const auto lengthOf = [&](double value) {
        return highest > 0 ? std::max(1.0, area.width() * (value / highest)) : 1;
    };
    QColor fill = color;
    fill.setAlphaF(0.45F);
    painter.fillRect(QRectF(area.left(), area.top(), lengthOf(measurement.median), area.height()), fill);
    for (const double sample : measurement.samples)
        painter.fillRect(QRectF(area.left() + lengthOf(sample) - 1, area.top(), 1, area.height()), color);
}

} // namespace pitwall
