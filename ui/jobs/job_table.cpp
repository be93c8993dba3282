#include "ui/jobs/job_table.h"

#include "ui/jobs/job_row_painter.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"

#include <QHeaderView>
#include <QItemSelection>
#include <QItemSelectionModel>
#include <QItemSelectionRange>
#include <QKeyEvent>
#include <QMenu>
#include <QPaintEvent>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QShowEvent>

namespace pitwall {

JobTable::JobTable(Session& session, JobScope scope)
    : m_session(session), m_model(new JobTableModel(session, scope, this)),
      m_columnMenu(new QMenu(tr("Columns"), this)) {
    setModel(m_model);
    setItemDelegate(new JobRowPainter(this, *m_model));
    setAccessibleName(tr("Jobs"));
    setSelectionBehavior(SelectRows);
    setShowGrid(false);
    setTabKeyNavigation(false);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() * 2 + 2);

    QHeaderView& header = *horizontalHeader();
    header.setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    header.setHighlightSections(false);
    header.setStretchLastSection(true);
    header.setFont(textFont(0.88));
    const bool history = scope != JobScope::Current;
    const QStringList widest{"0000", "a-longer-name 100", "oo Succeeded", "GPU 0–7",   "14 min",     "Submitted",
                             "note", "someone",           "16 each",      "partition", "2 d 12 h 0", "12345678_90"};
    for (int column = 0; column < widest.size(); ++column)
        setColumnWidth(column, fontMetrics().horizontalAdvance(widest[column]) + JobRowPainter::cellPadding + 6);
    setColumnHidden(JobTableModel::Submitted, !history);
    m_leastNameWidth = columnWidth(JobTableModel::Name);
    connect(&header, &QHeaderView::sectionResized, this, [this](int column, int, int width) {
        if (column == JobTableModel::Name && !m_isFitting)
            m_leastNameWidth = width;
    });
    offerColumns();
    header.setSortIndicator(history ? JobTableModel::Id : JobTableModel::State,
                            history ? Qt::DescendingOrder : Qt::AscendingOrder);
    setSortingEnabled(true);

    for (QTimer* timer : {&m_rebuildDelay, &m_refreshDelay})
        timer->setSingleShot(true);
    const auto refreshSoon = [this] {
        if (!m_refreshDelay.isActive() && isVisible())
            m_refreshDelay.start();
    };
    m_refreshDelay.setInterval(150);
    connect(&m_rebuildDelay, &QTimer::timeout, this, [this] {
        m_model->isRebuilding() || steadyClock() < m_nextRebuildAt ? rebuildSoon() : m_model->rebuild();
    });
    connect(&m_refreshDelay, &QTimer::timeout, this, &JobTable::refreshRowsInView);
    connect(&session, &Session::rowsChanged, this, &JobTable::rebuildSoon);
    connect(m_model, &JobTableModel::rowsAboutToMove, this, &JobTable::liftSelection);
    connect(m_model, &JobTableModel::rowsHaveMoved, this, &JobTable::restoreSelection);
    connect(m_model, &JobTableModel::rebuilt, this, &JobTable::settle);
    connect(m_model, &JobTableModel::filterChanged, this, [this] {
        m_selectsFirstRow = true;
        emit selectionUpdated();
    });
    connect(&session, &Session::machineChanged, this, refreshSoon);
    connect(verticalScrollBar(), &QScrollBar::valueChanged, this, refreshSoon);
    connect(verticalScrollBar(), &QScrollBar::valueChanged, this, &JobTable::tellRowsInView);
    for (const auto news : {&Session::jobsChanged, &Session::jobsRefreshed}) {
        connect(&session, news, this, [this] {
            viewport()->update();
            if (isVisible())
                emit selectionUpdated();
        });
    }
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this, [this](const QItemSelection& added) {
        if (!added.isEmpty())
            m_awaitedJob.reset();
        emit selectionUpdated();
    });
    connect(selectionModel(), &QItemSelectionModel::currentRowChanged, this, &JobTable::selectionUpdated);
    connect(this, &JobTable::clicked, this, [this](const QModelIndex& index) {
        if (index.column() == JobTableModel::Name)
            setExpanded(index.row(), std::nullopt);
    });
}

void JobTable::offerColumns() {
    QHeaderView* header = horizontalHeader();
    for (int column = JobTableModel::Owner; column < JobTableModel::ColumnCount; ++column) {
        hideColumn(column);
        QAction* toggle =
            m_columnMenu->addAction(m_model->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
        toggle->setCheckable(true);
        connect(toggle, &QAction::triggered, this, [this, column](bool shown) { setColumnHidden(column, !shown); });
        connect(m_columnMenu, &QMenu::aboutToShow, toggle,
                [this, toggle, column] { toggle->setChecked(!isColumnHidden(column)); });
    }
    header->moveSection(JobTableModel::Note, JobTableModel::ColumnCount - 1);
    header->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(header, &QHeaderView::customContextMenuRequested, this,
            [this, header](QPoint at) { m_columnMenu->popup(header->mapToGlobal(at)); });
}

void JobTable::restoreColumns(const QByteArray& state) {
    QHeaderView& header = *horizontalHeader();
    const QScopedValueRollback restoring(m_isFitting, true);
    header.restoreState(state);
    m_leastNameWidth = columnWidth(JobTableModel::Name);
    // Qt puts the columns that a state lacks at the end, and shows them.
    if (const int place = header.visualIndex(JobTableModel::Note); place != JobTableModel::ColumnCount - 1) {
        header.moveSection(place, JobTableModel::ColumnCount - 1);
        for (int column = JobTableModel::Owner; column < JobTableModel::ColumnCount; ++column)
            hideColumn(column);
    }
    sortByColumn(header.sortIndicatorSection(), header.sortIndicatorOrder());
}

QByteArray JobTable::columnState() {
    setColumnWidth(JobTableModel::Name, m_leastNameWidth);
    const QByteArray state = horizontalHeader()->saveState();
    fitColumns();
    return state;
}

// Qt would keep a selection through a move by itself, but slowly, and it takes "all the rows" to mean the new ones too.
void JobTable::liftSelection() {
    for (const auto& [first, last] : selectedRanges()) {
        m_model->rows().visitRows(first, [this, last = last](const JobRow& row, int number) {
            m_lifted.insert(row);
            return number < last;
        });
    }
    const QSignalBlocker quiet(selectionModel());
    selectionModel()->clearSelection();
}

void JobTable::restoreSelection() {
    const RowSet lifted = std::exchange(m_lifted, {});
    std::vector<std::pair<int, int>> ranges;
    std::size_t left = lifted.size();
    // Most often it is the current row alone, whose new place is known.
    const int current = currentIndex().row();
    const bool isCurrentAlone = left == 1 && current >= 0 && lifted.contains(m_model->rows().at(current));
    m_model->rows().visitRows(isCurrentAlone ? current : 0, [&](const JobRow& row, int number) {
        if (!lifted.contains(row))
            return left > 0;
        if (ranges.empty() || ranges.back().second != number - 1)
            ranges.emplace_back(number, number);
        ranges.back().second = number;
        return --left > 0;
    });
    QItemSelection selection;
    for (const auto& [first, last] : ranges)
        selection.select(m_model->index(first, 0), m_model->index(last, JobTableModel::ColumnCount - 1));
    const QSignalBlocker quiet(selectionModel());
    selectionModel()->select(selection, QItemSelectionModel::Select);
}

void JobTable::rebuildSoon() {
    if (!m_rebuildDelay.isActive() && isVisible())
        m_rebuildDelay.start(m_model->isRebuilding() ? Duration(20)
                                                     : std::max(Duration(), m_nextRebuildAt - steadyClock()));
}

void JobTable::tellRowsInView() {
    m_model->setRowsInView(std::max(rowAt(0), 0), viewport()->height() / verticalHeader()->defaultSectionSize() + 2);
}

void JobTable::settle(qint64 rebuildMilliseconds) {
    // With a very long history a rebuild takes a while, and a busy queue should not keep a core at it.
    m_nextRebuildAt = steadyClock() + Duration(4 * rebuildMilliseconds);
    fitColumns();
    if (m_awaitedJob && !m_model->isRebuilding() && !m_model->isRefiltering())
        selectAwaited(true);
    if (m_selectsFirstRow && !m_awaitedJob && !selectionModel()->hasSelection())
        selectRow(0);
    m_selectsFirstRow = m_model->rowCount() == 0 || m_model->isRefiltering();
    emit selectionUpdated();
}

/// To the rows in view. Name takes what it needs of the room that Note can spare; the others only ever grow, so that a
/// user's own widths last.
void JobTable::fitColumns() {
    if (m_isFitting || horizontalHeader()->underMouse())
        return;
    const QScopedValueRollback fitting(m_isFitting, true);
    const auto neededBy = [this](int column) {
        int widest = 0;
        for (int row = std::max(rowAt(0), 0), last = lastRowInView(); row <= last; ++row)
            widest = std::max(widest, fontMetrics().horizontalAdvance(m_model->index(row, column).data().toString()));
        return widest + JobRowPainter::cellPadding + 6;
    };
    const int line = fontMetrics().height();
    for (const int column :
         {JobTableModel::Id, JobTableModel::Devices, JobTableModel::Time, JobTableModel::Submitted}) {
        if (!isColumnHidden(column))
            setColumnWidth(column, std::max(columnWidth(column), std::min(neededBy(column), 9 * line)));
    }
    const int shared = viewport()->width() - horizontalHeader()->sectionPosition(JobTableModel::Note) +
                       columnWidth(JobTableModel::Name);
    const int room = shared - std::clamp(neededBy(JobTableModel::Note), 4 * line, std::max(4 * line, shared / 2));
    setColumnWidth(
        JobTableModel::Name,
        std::max(m_leastNameWidth, std::min(neededBy(JobTableModel::Name) + JobRowPainter::markerWidth, room)));
}

/// With no `expanded`, it toggles.
void JobTable::setExpanded(int row, std::optional<bool> expanded) {
    if (const JobRow listed = m_model->rows().at(row); listed.isSweep())
        m_model->setExpanded(listed.sweep(), expanded.value_or(listed.kind == JobRow::Kind::FoldedSweep));
}

int JobTable::lastRowInView() const {
    const int last = rowAt(viewport()->height() - 1);
    return last < 0 ? m_model->rowCount() - 1 : last;
}

void JobTable::refreshRowsInView() {
    fitColumns();
    const int last = lastRowInView();
    std::vector<JobId> jobs;
    const auto add = [&](int row) {
        const Job* job = m_model->jobAt(row);
        if (const auto sweep = m_model->sweepAt(row))
            job = sweep->last ? m_session.job(sweep->last->id) : nullptr;
        if (job && !isFinished(job->state))
            jobs.push_back(job->id);
    };
    for (int row = std::max(rowAt(0), 0); row <= last; ++row)
        add(row);
    if (focusedRow() >= 0)
        add(focusedRow());
    m_session.refresh(jobs);
}

std::vector<std::pair<int, int>> JobTable::selectedRanges() const {
    std::vector<std::pair<int, int>> ranges;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        if (range.isValid())
            ranges.emplace_back(range.top(), range.bottom());
    }
    std::ranges::sort(ranges);
    return ranges;
}

void JobTable::visitSelection(const std::function<void(const JobRow&, std::optional<BatchId>)>& visit) const {
    // Those rows are about to go, and the user may already be acting on the ones to come.
    if (!m_model->isRefiltering())
        m_model->rows().visitJobs(selectedRanges(), visit);
}

Selection JobTable::selectedIds(bool (*wanted)(JobState)) const {
    Selection ids;
    std::optional<BatchId> named;
    visitSelection([&](const JobRow& job, std::optional<BatchId> sweep) {
        if (sweep && m_model->showsEverything()) {
            if (std::exchange(named, sweep) != sweep)
                ids.push_back(toString(*sweep));
        } else if (wanted(job.state)) {
            ids.push_back(job.id());
        }
    });
    return ids;
}

std::vector<JobId> JobTable::selectedJobs(bool (*wanted)(JobState)) const {
    std::vector<JobId> jobs;
    visitSelection([&](const JobRow& job, std::optional<BatchId>) {
        if (wanted(job.state))
            jobs.push_back(job.job());
    });
    std::ranges::sort(jobs);
    return jobs;
}

int JobTable::focusedRow() const {
    if (selectionModel()->isSelected(currentIndex()))
        return currentIndex().row();
    const QItemSelection selection = selectionModel()->selection();
    return selection.isEmpty() ? -1 : selection.first().top();
}

void JobTable::selectJob(JobId job) {
    clearSelection();
    m_awaitedJob = job;
    m_model->isRebuilding() || !isVisible() ? m_model->rebuild() : selectAwaited(false);
}

/// It is called again after each rebuild that it starts.
void JobTable::selectAwaited(bool isLastChance) {
    const int row = m_model->rows().rowOf(m_awaitedJob.value());
    if (row < 0 && !isLastChance)
        return m_model->rebuild();
    if (row >= 0 && m_model->rows().at(row).isSweep())
        return setExpanded(row, true);
    m_awaitedJob.reset();
    if (row >= 0)
        selectionModel()->setCurrentIndex(m_model->index(row, 0),
                                          QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

void JobTable::showEvent(QShowEvent* event) {
    QTableView::showEvent(event);
    tellRowsInView();
    m_model->setShown(true);
    m_model->rebuild();
}

void JobTable::hideEvent(QHideEvent* event) {
    QTableView::hideEvent(event);
    m_model->setShown(isVisible());
}

void JobTable::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    tellRowsInView();
    fitColumns();
}

void JobTable::paintEvent(QPaintEvent* event) {
    QTableView::paintEvent(event);
    if (m_model->rowCount() > 0 || m_model->isRefiltering())
        return;
    QPainter painter(viewport());
    painter.setPen(colors().muted);
    painter.drawText(viewport()->rect().adjusted(24, 0, -24, 0), Qt::AlignCenter | Qt::TextWordWrap, m_emptyText);
}

void JobTable::keyPressEvent(QKeyEvent* event) {
    if ((event->key() == Qt::Key_Left || event->key() == Qt::Key_Right) && currentIndex().isValid())
        setExpanded(currentIndex().row(), event->key() == Qt::Key_Right);
    else
        QTableView::keyPressEvent(event);
}

} // namespace pitwall
