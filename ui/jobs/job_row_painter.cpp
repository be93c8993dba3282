#include "ui/jobs/job_row_painter.h"

#include "ui/jobs/job_table_model.h"
#include "ui/kit/theme.h"
#include "ui/session/status_colors.h"

#include <QPainter>
#include <QPolygonF>
#include <QTableView>

namespace pitwall {
namespace {

/// The colour and the share of each part.
using BarParts = std::vector<std::pair<QColor, double>>;

std::optional<BarParts> barFor(const Job& job, const std::optional<SweepProgress>& sweep) {
    if (!sweep) {
        const auto done = job.trains() && isActive(job.state)
                              ? job.training.progress.value_or(TrainingProgress()).fraction()
                              : std::nullopt;
        return done ? std::optional(BarParts{{colorOf(job.state), *done}}) : std::nullopt;
    }
    BarParts parts;
    using enum JobState;
    for (const JobState state : {Succeeded, Failed, Lost, Killed, Skipped}) {
        const bool isAsMeant = state == Killed && sweep->stoppedEarly == sweep->count(state);
        parts.emplace_back(isAsMeant ? colors().muted : colorOf(state),
                           static_cast<double>(sweep->count(state)) / static_cast<double>(sweep->total));
    }
    return parts;
}

void paintBar(QPainter& painter, const QRectF& bar, const BarParts& parts) {
    painter.fillRect(bar, colors().border);
    for (double left = bar.left(); const auto& [color, share] : parts) {
        painter.fillRect(QRectF(left, bar.top(), bar.width() * share, bar.height()), color);
        left += bar.width() * share;
    }
}

void paintFoldArrow(QPainter& painter, QPointF centre, bool expanded) {
    const QPolygonF arrow = expanded ? QPolygonF({{-4, -2}, {4, -2}, {0, 3}}) : QPolygonF({{-2, -4}, {3, 0}, {-2, 4}});
    painter.setBrush(colors().muted);
    painter.drawPolygon(arrow.translated(centre));
}

QColor cellTextColor(const Job& job, bool isSweep, int column) {
    switch (column) {
    case JobColumns::Id:
    case JobColumns::Submitted:
        return colors().muted;
    case JobColumns::Note:
        return !isSweep && job.progress.warning ? colors().warning : colors().muted;
    case JobColumns::Devices:
        return !isSweep && isActive(job.state) && job.usesDevices() ? colorOf(job) : colors().text;
    default:
        return colors().text;
    }
}

} // namespace

JobRowPainter::JobRowPainter(QTableView* table, const JobTableModel& model)
    : QStyledItemDelegate(table), m_table(*table), m_model(model) {}

void JobRowPainter::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    static const Job unfetched;
    const Job* fetched = m_model.jobAt(index.row());
    const Job& job = fetched ? *fetched : unfetched;
    const auto sweep = m_model.sweepAt(index.row());
    const int column = index.column();
    QRectF area = option.rect;
    painter->save();
    if (option.state.testFlag(QStyle::State_Selected))
        painter->fillRect(area, colors().selection);
    painter->fillRect(QRectF(area.left(), area.bottom() - 1, area.width(), 1), colors().border);
    if (column == JobColumns::Id && m_table.hasFocus() && index.row() == m_table.currentIndex().row())
        painter->fillRect(QRectF(area.left(), area.top(), 2, area.height() - 1), colors().accent);

    area.adjust(cellPadding, 0, -2, 0);
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(Qt::NoPen);
    const QPointF marker(area.left() + 4, area.center().y());
    if (column == JobColumns::State && fetched) {
        painter->setBrush(colorOf(sweep ? sweep->state() : job.state));
        painter->drawEllipse(marker, 4, 4);
    } else if (column == JobColumns::Name && sweep) {
        paintFoldArrow(*painter, marker, m_model.rows().at(index.row()).kind == JobRow::Kind::UnfoldedSweep);
    } else if (const auto bar = column == JobColumns::Note ? barFor(job, sweep) : std::nullopt) {
        paintBar(*painter, QRectF(area.left(), area.bottom() - 7, std::min(area.width() - cellPadding, 200.0), 3),
                 *bar);
        area.translate(0, -3);
    }
    if (column == JobColumns::State || (column == JobColumns::Name && job.sweep))
        area.setLeft(area.left() + markerWidth);

    painter->setFont(textFont(column == JobColumns::Note ? 0.92 : 1));
    painter->setPen(cellTextColor(job, sweep.has_value(), column));
    painter->drawText(
        area, Qt::AlignVCenter,
        painter->fontMetrics().elidedText(index.data().toString(), Qt::ElideRight, static_cast<int>(area.width())));
    painter->restore();
}

} // namespace pitwall
