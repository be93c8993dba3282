#include "ui/usage/usage_bars.h"

#include "core/display/usage_text.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"

#include <QPainter>

#include <span>

namespace pitwall {
namespace {

constexpr std::size_t mostBars = 40;

/// Working, idle and not observed.
std::array<QColor, 3> barColors() {
    return {colors().accent, colors().idle, colors().border};
}

} // namespace

QStringList groupingTitles() {
    return {UsageBars::tr("By user"), UsageBars::tr("By account"), UsageBars::tr("By target"),
            UsageBars::tr("By job name")};
}

UsageBars::UsageBars() {
    setFont(textFont(0.92));
    setMinimumHeight(fontMetrics().height() * 3);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Expanding);
    setAccessibleName(tr("Chart of GPU-hours"));
}

void UsageBars::setReport(const UsageReport& report, UsageBy grouping) {
    m_rows.assign(report.rows.begin(),
                  report.rows.begin() + static_cast<std::ptrdiff_t>(std::min(report.rows.size(), mostBars)));
    m_ownKey = grouping == UsageBy::User ? std::optional(report.user) : std::nullopt;
    m_message = tr("No GPU was held in this time.");
    QStringList description;
    for (const UsageRow& row : m_rows)
        description.append(toQt(usageCells(row).front() + ' ' + amountText(row.gpuHours)));
    setAccessibleDescription(description.join(", "));
    update();
}

void UsageBars::setMessage(const QString& message) {
    m_rows.clear();
    setAccessibleDescription(m_message = message);
    update();
}

void UsageBars::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.setPen(colors().muted);
    if (m_rows.empty())
        return painter.drawText(rect(), Qt::AlignCenter | Qt::TextWordWrap, m_message);

    const int text = fontMetrics().height();
    const int room = height() - text - 6;
    const int pitch = std::clamp(room / static_cast<int>(m_rows.size()), text + 4, text * 2);
    const auto shown =
        std::span(m_rows).first(std::min(m_rows.size(), static_cast<std::size_t>(std::max(1, room / pitch))));
    const auto nameOfRow = [](const UsageRow& row) { return toQt(printable(usageCells(row).front())); };
    int nameWidth = 0;
    for (const UsageRow& row : shown)
        nameWidth = std::clamp(fontMetrics().horizontalAdvance(nameOfRow(row)) + 16, nameWidth,
                               std::max(nameWidth, width() / 3));
    const int figureWidth =
        fontMetrics().horizontalAdvance(toQt(amountText(shown.back().gpuHours < 1 ? 0.0001 : shown.front().gpuHours))) +
        16;
    const double scale = (width() - nameWidth - figureWidth) / std::max(shown.front().gpuHours, 1e-9);

    QRect line(0, 0, width(), pitch);
    for (const UsageRow& row : shown) {
        painter.setPen(colors().text);
        painter.setFont(textFont(0.92, m_ownKey && row.key == m_ownKey ? QFont::DemiBold : QFont::Normal));
        painter.drawText(line, Qt::AlignVCenter,
                         painter.fontMetrics().elidedText(nameOfRow(row), Qt::ElideRight, nameWidth - 8));
        painter.setFont(font());
        painter.setPen(colors().muted);
        painter.drawText(line, Qt::AlignVCenter | Qt::AlignRight, toQt(amountText(row.gpuHours)));
        const double observed = row.gpuHours * row.observedShare;
        const std::array hours{observed - row.idleGpuHours.value_or(0), row.idleGpuHours.value_or(0),
                               row.gpuHours - observed};
        QRectF bar(nameWidth, line.center().y() + 1 - text * 0.45, 0, text * 0.9);
        for (std::size_t part = 0; part < hours.size(); ++part) {
            bar = QRectF(bar.right(), bar.top(), hours[part] * scale, bar.height());
            painter.fillRect(bar, barColors()[part]);
        }
        line.translate(0, pitch);
    }
    paintLegend(painter, QRect(nameWidth, line.top() + 4, width(), text));
}

void UsageBars::paintLegend(QPainter& painter, QRect line) const {
    painter.setFont(textFont(0.82));
    for (std::size_t part = 0; const QString& word : {tr("working"), tr("idle"), tr("not observed")}) {
        painter.fillRect(QRect(line.left(), line.center().y() - 3, 9, 9), barColors()[part++]);
        painter.drawText(line.adjusted(14, 0, 0, 0), Qt::AlignVCenter, word);
        line.setLeft(line.left() + painter.fontMetrics().horizontalAdvance(word) + 30);
    }
}

} // namespace pitwall
