#include "ui/jobs/job_table.h"

#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/status_colors.h"

#include <QHeaderView>
#include <QItemSelection>
#include <QItemSelectionModel>
#include <QItemSelectionRange>
#include <QKeyEvent>
#include <QMenu>
#include <QPaintEvent>
#include <QPainter>
#include <QPolygonF>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QShowEvent>
#include <QStyle>
#include <QStyleOptionViewItem>
#include <QStyledItemDelegate>

namespace pitwall {
namespace {

constexpr int cellPadding = 10;
constexpr int markerWidth = 15;

class RowPainter : public QStyledItemDelegate {
public:
    explicit RowPainter(JobTable* table) : QStyledItemDelegate(table), m_table(*table) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const Colors& theme = colors();
        const JobEntry* job = &m_table.jobModel().jobAt(index.row());
        const SweepProgress* sweep = m_table.jobModel().sweepAt(index.row());
        const int column = index.column();
        QRectF area = option.rect;
        painter->save();
        if (option.state.testFlag(QStyle::State_Selected))
            painter->fillRect(area, theme.selection);
        painter->fillRect(QRectF(area.left(), area.bottom() - 1, area.width(), 1), theme.border);
        if (column == JobTableModel::Id && m_table.hasFocus() && index.row() == m_table.currentIndex().row())
            painter->fillRect(QRectF(area.left(), area.top(), 2, area.height() - 1), theme.accent);

        area.adjust(cellPadding, 0, -2, 0);
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(Qt::NoPen);
        const QPointF marker(area.left() + 4, area.center().y());
        if (column == JobTableModel::State) {
            painter->setBrush(colorOf(sweep ? sweep->state() : job->state));
            painter->drawEllipse(marker, 4, 4);
        } else if (column == JobTableModel::Name && sweep) {
            paintArrow(*painter, marker,
                       index.row() + 1 < index.model()->rowCount() &&
                           m_table.jobModel().jobAt(index.row() + 1).sweep == job->sweep);
        } else if (column == JobTableModel::Note && sweep) {
            paintProgress(*painter,
                          QRectF(area.left(), area.bottom() - 7, std::min(area.width() - cellPadding, 200.0), 3),
                          *sweep);
            area.translate(0, -3);
        } else if (column == JobTableModel::Note && job->trains && isActive(job->state)) {
            if (const auto done = job->whole().training.progress.value_or(TrainingProgress()).fraction()) {
                const QRectF bar(area.left(), area.bottom() - 7, std::min(area.width() - cellPadding, 200.0), 3);
                painter->fillRect(bar, theme.border);
                painter->fillRect(QRectF(bar.topLeft(), QSizeF(bar.width() * *done, bar.height())),
                                  colorOf(job->state));
                area.translate(0, -3);
            }
        }
        if (column == JobTableModel::State || (column == JobTableModel::Name && job->sweep))
            area.setLeft(area.left() + markerWidth);

        const bool secondary =
            column == JobTableModel::Id || column == JobTableModel::Submitted || column == JobTableModel::Note;
        const bool holdsDevices =
            column == JobTableModel::Devices && !sweep && isActive(job->state) && job->whole().usesDevices();
        painter->setFont(textFont(column == JobTableModel::Note ? 0.92 : 1));
        const bool warns = column == JobTableModel::Note && !sweep && job->whole().progress.warning;
        painter->setPen(holdsDevices ? colorOf(job->whole())
                        : warns      ? theme.warning
                        : secondary  ? theme.muted
                                     : theme.text);
        painter->drawText(
            area, Qt::AlignVCenter,
            painter->fontMetrics().elidedText(index.data().toString(), Qt::ElideRight, static_cast<int>(area.width())));
        painter->restore();
    }

private:
    static void paintArrow(QPainter& painter, QPointF centre, bool expanded) {
        const QPolygonF arrow =
            expanded ? QPolygonF({{-4, -2}, {4, -2}, {0, 3}}) : QPolygonF({{-2, -4}, {3, 0}, {-2, 4}});
        painter.setBrush(colors().muted);
        painter.drawPolygon(arrow.translated(centre));
    }

    static void paintProgress(QPainter& painter, const QRectF& bar, const SweepProgress& sweep) {
        painter.fillRect(bar, colors().border);
        double left = bar.left();
        using enum JobState;
        for (const JobState state : {Succeeded, Failed, Lost, Killed, Skipped}) {
            const double width =
                bar.width() * static_cast<double>(sweep.count(state)) / static_cast<double>(sweep.total);
            const QColor color =
                state == Killed && sweep.stoppedEarly == sweep.count(state) ? colors().muted : colorOf(state);
            painter.fillRect(QRectF(std::exchange(left, left + width), bar.top(), width, bar.height()), color);
        }
    }

    JobTable& m_table;
};

} // namespace

JobTable::JobTable(Session& session, JobScope scope)
    : m_session(session), m_model(new JobTableModel(session, scope, this)),
      m_columnMenu(new QMenu(tr("Columns"), this)) {
    setModel(m_model);
    setItemDelegate(new RowPainter(this));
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
    const QStringList widest{"0000", "a-longer-name 100", "oo Succeeded", "GPU 0–7",   "2 h 14 min", "08-08 08:08",
                             "note", "someone",           "16 each",      "partition", "2 d 12 h 0", "12345678_90"};
    for (int column = 0; column < widest.size(); ++column)
        setColumnWidth(column, fontMetrics().horizontalAdvance(widest[column]) + cellPadding + 6);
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
    const auto soon = [this](QTimer& timer) {
        return [this, &timer] {
            if (!timer.isActive() && isVisible())
                timer.start();
        };
    };
    m_refreshDelay.setInterval(150);
    connect(&m_rebuildDelay, &QTimer::timeout, m_model, &JobTableModel::rebuild);
    connect(&m_refreshDelay, &QTimer::timeout, this, &JobTable::refreshRowsInView);
    connect(&session, &Session::jobsChanged, this, soon(m_rebuildDelay));
    connect(m_model, &JobTableModel::rowsAboutToMove, this, &JobTable::liftSelection);
    connect(m_model, &JobTableModel::rowsHaveMoved, this, &JobTable::restoreSelection);
    connect(m_model, &JobTableModel::rebuilt, this, &JobTable::settle);
    connect(m_model, &JobTableModel::filterChanged, this, [this] {
        m_selectsFirstRow = true;
        emit selectionUpdated();
    });
    connect(&session, &Session::machineChanged, this, soon(m_refreshDelay));
    connect(verticalScrollBar(), &QScrollBar::valueChanged, this, soon(m_refreshDelay));
    connect(&session, &Session::jobsRefreshed, this, [this] {
        for (const int column : {JobTableModel::Time, JobTableModel::Note})
            viewport()->update(columnViewportPosition(column), 0, columnWidth(column), height());
        emit selectionUpdated();
    });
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
    for (const int row : selectedRows())
        m_lifted.push_back(m_model->identityAt(row));
    std::ranges::sort(m_lifted);
    const QSignalBlocker quiet(selectionModel());
    selectionModel()->clearSelection();
}

void JobTable::restoreSelection() {
    const auto lifted = std::exchange(m_lifted, {});
    const auto wasSelected = [&](int row) {
        return row < m_model->rowCount() && std::ranges::binary_search(lifted, m_model->identityAt(row));
    };
    QItemSelection selection;
    for (int row = 0; !lifted.empty() && row < m_model->rowCount(); ++row) {
        const int first = row;
        while (wasSelected(row))
            ++row;
        if (row > first)
            selection.select(m_model->index(first, 0), m_model->index(row - 1, JobTableModel::ColumnCount - 1));
    }
    const QSignalBlocker quiet(selectionModel());
    selectionModel()->select(selection, QItemSelectionModel::Select);
}

void JobTable::settle(qint64 rebuildMilliseconds) {
    // With a very long history a rebuild takes a while, and a busy queue should not keep a core at it.
    m_rebuildDelay.setInterval(Duration(std::max<qint64>(20, 6 * rebuildMilliseconds)));
    fitColumns();
    if (m_awaitedJob && m_session.jobs().find(*m_awaitedJob) && !m_model->isRebuilding())
        selectJob(*m_awaitedJob);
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
        return widest + cellPadding + 6;
    };
    const int line = fontMetrics().height();
    for (const int column : {JobTableModel::Id, JobTableModel::Devices, JobTableModel::Time})
        setColumnWidth(column, std::max(columnWidth(column), std::min(neededBy(column), 9 * line)));
    const int shared = viewport()->width() - horizontalHeader()->sectionPosition(JobTableModel::Note) +
                       columnWidth(JobTableModel::Name);
    const int room = shared - std::clamp(neededBy(JobTableModel::Note), 4 * line, std::max(4 * line, shared / 2));
    setColumnWidth(JobTableModel::Name,
                   std::max(m_leastNameWidth, std::min(neededBy(JobTableModel::Name) + markerWidth, room)));
}

/// With no `expanded`, it toggles.
void JobTable::setExpanded(int row, std::optional<bool> expanded) {
    if (const auto sweep = m_model->sweepAt(row) ? m_model->jobAt(row).sweep : std::nullopt)
        m_model->setExpanded(*sweep, expanded.value_or(!m_model->isExpanded(*sweep)));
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
        const SweepProgress* sweep = m_model->sweepAt(row);
        if (const auto job = sweep ? sweep->last : std::optional<JobOutline>(m_model->jobAt(row));
            job && !isFinished(job->state))
            jobs.push_back(job->id);
    };
    for (int row = std::max(rowAt(0), 0); row <= last; ++row)
        add(row);
    if (focusedRow() >= 0)
        add(focusedRow());
    m_session.refresh(jobs);
}

std::vector<int> JobTable::selectedRows() const {
    std::vector<int> rows;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int row = range.top(); range.isValid() && row <= range.bottom(); ++row)
            rows.push_back(row);
    }
    return rows;
}

std::vector<const JobEntry*> JobTable::selectedEntries() const {
    std::vector<const JobEntry*> jobs;
    // Those rows are about to go, and the user may already be acting on the ones to come.
    if (m_model->isRefiltering())
        return jobs;
    for (const int row : selectedRows())
        std::ranges::transform(m_model->shownJobsAt(row), std::back_inserter(jobs),
                               [](const auto& job) { return job.get(); });
    return jobs;
}

Selection JobTable::selectedIds(bool (*wanted)(JobState)) const {
    Selection ids;
    for (const int row : selectedRows()) {
        if (m_model->sweepAt(row) && m_model->showsWholeSweeps()) {
            ids.push_back(toString(m_model->jobAt(row).sweep.value()));
            continue;
        }
        for (const auto& shown : m_model->shownJobsAt(row)) {
            if (const JobEntry* job = m_session.jobs().find(shown->id); job && wanted(job->state))
                ids.push_back(toString(job->id));
        }
    }
    return ids;
}

std::vector<JobId> JobTable::selectedJobs() const {
    std::vector<JobId> jobs;
    for (const JobEntry* job : selectedEntries())
        jobs.push_back(job->id);
    std::ranges::sort(jobs);
    jobs.erase(std::unique(jobs.begin(), jobs.end()), jobs.end());
    return jobs;
}

int JobTable::focusedRow() const {
    if (selectionModel()->isSelected(currentIndex()))
        return currentIndex().row();
    const QItemSelection selection = selectionModel()->selection();
    return selection.isEmpty() ? -1 : selection.first().top();
}

void JobTable::selectJob(JobId job) {
    const JobEntry* known = m_session.jobs().find(job);
    const bool wasAwaited = std::exchange(m_awaitedJob, job) == job;
    if (!wasAwaited)
        clearSelection();
    if (!known || m_model->isRebuilding())
        return;
    // Each of these ends in a rebuild, after which this is called again.
    if (known->sweep && !m_model->isExpanded(*known->sweep))
        return m_model->setExpanded(*known->sweep, true);
    const int row = m_model->rowOf(job);
    if (row < 0 && (!wasAwaited || m_rebuildDelay.isActive())) {
        m_rebuildDelay.stop();
        return m_model->rebuild();
    }
    m_awaitedJob.reset();
    if (row >= 0)
        selectionModel()->setCurrentIndex(m_model->index(row, 0),
                                          QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

void JobTable::showEvent(QShowEvent* event) {
    QTableView::showEvent(event);
    m_model->rebuild();
}

void JobTable::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    fitColumns();
}

void JobTable::paintEvent(QPaintEvent* event) {
    QTableView::paintEvent(event);
    if (m_model->rowCount() > 0)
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
