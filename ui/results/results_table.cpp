#include "ui/results/results_table.h"

#include "ui/kit/theme.h"
#include "ui/session/status_colors.h"

#include <QHeaderView>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>

namespace pitwall {
namespace {

using ResultColumn = ResultsModel::Column;

constexpr int resultPadding = 10;
constexpr int rowsMeasured = 40;

/// The room before a cell's text, for its colour, its dot or its bar.
int markWidth(ResultColumn::Kind kind) {
    return kind == ResultColumn::Run ? 22 : kind == ResultColumn::State ? 15 : kind == ResultColumn::Progress ? 78 : 0;
}

class ResultPainter : public QStyledItemDelegate {
public:
    explicit ResultPainter(ResultsModel* model) : QStyledItemDelegate(model), m_model(*model) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const Job& job = m_model.runAt(index.row()).job;
        const ResultColumn::Kind kind = m_model.columnAt(index.column()).kind;
        QRectF area = option.rect;
        painter->save();
        if (option.state.testFlag(QStyle::State_Selected))
            painter->fillRect(area, colors().selection);
        painter->fillRect(QRectF(area.left(), area.bottom() - 1, area.width(), 1), colors().border);

        area.adjust(resultPadding, 0, -2, 0);
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(Qt::NoPen);
        const auto bar = [&](double width, double height, const QColor& color) {
            painter->setBrush(color);
            painter->drawRoundedRect(QRectF(area.left(), area.center().y() - height / 2, width, height), height / 2,
                                     height / 2);
        };
        if (kind == ResultColumn::Run) {
            bar(14, 3, m_model.colorAt(index.row()));
        } else if (kind == ResultColumn::State) {
            bar(8, 8, job.progress.causeKind == CauseKind::EarlyStop ? colors().muted : colorOf(job.state));
        } else if (const auto done = job.training.progress.value_or(TrainingProgress()).fraction();
                   done && kind == ResultColumn::Progress) {
            const double length = markWidth(kind) - 8;
            bar(length, 5, colors().border);
            bar(length * *done, 5, isUnsuccessful(job.state) ? colors().muted : colorOf(job.state));
        }
        area.setLeft(area.left() + markWidth(kind));
        painter->setFont(index.data(Qt::FontRole).value<QFont>());
        painter->setPen(index.data(Qt::ForegroundRole).value<QColor>());
        painter->drawText(
            area, Qt::AlignVCenter,
            painter->fontMetrics().elidedText(index.data().toString(), Qt::ElideRight, static_cast<int>(area.width())));
        painter->restore();
    }

private:
    const ResultsModel& m_model;
};

} // namespace

ResultsTable::ResultsTable() : m_model(new ResultsModel(this)) {
    setModel(m_model);
    setItemDelegate(new ResultPainter(m_model));
    setAccessibleName(tr("Results"));
    setSelectionBehavior(SelectRows);
    setShowGrid(false);
    setTabKeyNavigation(false);
    setAutoScroll(false);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() * 2 - 3);
    QHeaderView& header = *horizontalHeader();
    header.setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    header.setHighlightSections(false);
    header.setStretchLastSection(true);
    header.setSortIndicatorShown(true);
    header.setFont(textFont(0.88));

    connect(&header, &QHeaderView::sectionClicked, this, [this](int column) {
        const auto [sorted, order] = m_model->sorting();
        m_model->sort(column,
                      column == sorted && order == Qt::AscendingOrder ? Qt::DescendingOrder : Qt::AscendingOrder);
    });
    connect(m_model, &ResultsModel::modelAboutToBeReset, this, [this] {
        m_lifted = selectedJobs();
        m_liftedFocus = focusedJob();
        m_liftedScroll = verticalScrollBar()->value();
        for (int column = 0; column + 1 < m_model->columnCount(); ++column)
            m_widths[m_model->columnAt(column)] = columnWidth(column);
    });
    connect(m_model, &ResultsModel::modelReset, this, &ResultsTable::restore);
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this, &ResultsTable::updated);
    // By itself the view would also jump to the current row at every refresh.
    connect(selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& current) { scrollTo(current); });
}

void ResultsTable::restore() {
    {
        const QSignalBlocker quiet(selectionModel());
        QItemSelection selection;
        for (int row = 0; row < m_model->rowCount(); ++row) {
            const JobId job = m_model->runAt(row).job.id;
            if (std::ranges::binary_search(m_lifted, job))
                selection.select(m_model->index(row, 0), m_model->index(row, m_model->columnCount() - 1));
            if (job == m_liftedFocus)
                selectionModel()->setCurrentIndex(m_model->index(row, 0), QItemSelectionModel::NoUpdate);
        }
        selectionModel()->select(selection, QItemSelectionModel::Select);
    }
    fitColumns();
    updateGeometries();
    verticalScrollBar()->setValue(m_liftedScroll);
    const auto [column, order] = m_model->sorting();
    horizontalHeader()->setSortIndicator(column, order);
    emit updated();
}

/// They only ever grow, so that they do not twitch as the numbers change.
void ResultsTable::fitColumns() {
    const QFontMetrics bold(textFont(1, QFont::Bold));
    for (int column = 0; column + 1 < m_model->columnCount(); ++column) {
        const ResultColumn& which = m_model->columnAt(column);
        int widest =
            bold.horizontalAdvance(m_model->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString()) + 12;
        for (int row = 0; row < m_model->rowCount(); row += m_model->rowCount() / rowsMeasured + 1)
            widest = std::max(widest, bold.horizontalAdvance(m_model->index(row, column).data().toString()) +
                                          markWidth(which.kind));
        setColumnWidth(column, std::max(m_widths[which], widest + resultPadding + 6));
    }
}

std::vector<JobId> ResultsTable::selectedJobs() const {
    std::vector<JobId> jobs;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row)
            jobs.push_back(m_model->runAt(row).job.id);
    }
    std::ranges::sort(jobs);
    return jobs;
}

std::optional<JobId> ResultsTable::focusedJob() const {
    if (selectionModel()->isSelected(currentIndex()))
        return m_model->runAt(currentIndex().row()).job.id;
    const auto jobs = selectedJobs();
    return jobs.empty() ? std::nullopt : std::optional(jobs.front());
}

} // namespace pitwall
