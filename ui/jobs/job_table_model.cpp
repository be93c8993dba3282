#include "ui/jobs/job_table_model.h"

#include "core/display/job_cells.h"
#include "ui/kit/controls.h"
#include "ui/session/session.h"

namespace pitwall {

JobTableModel::JobTableModel(Session& session, JobScope scope, QObject* parent)
    : QAbstractTableModel(parent), m_session(session), m_query{scope} {}

int JobTableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : m_rowCount;
}

int JobTableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

const Job* JobTableModel::jobAt(int row) const {
    if (const JobRow listed = m_rows.at(row); !listed.isSweep())
        return m_session.job(listed.job());
    const FoldedSweep* sweep = m_session.sweep(m_rows.at(row).sweep());
    return sweep ? &sweep->first : nullptr;
}

std::optional<SweepProgress> JobTableModel::sweepAt(int row) const {
    const JobRow listed = m_rows.at(row);
    const FoldedSweep* sweep = listed.isSweep() ? m_session.sweep(listed.sweep()) : nullptr;
    return sweep ? std::optional(sweep->progress()) : std::nullopt;
}

QVariant JobTableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid() || index.row() >= m_rows.count() || (role != Qt::DisplayRole && role != Qt::ToolTipRole))
        return {};
    if (index.column() == Id && role == Qt::DisplayRole)
        return toQt(m_rows.at(index.row()).id());
    const Job* job = jobAt(index.row());
    if (!job)
        return {};
    const auto sweep = sweepAt(index.row());
    const bool isCell = role == Qt::DisplayRole;
    CellContext context{.devices = m_session.devices(),
                        .now = m_session.outage() && m_session.machine() ? m_session.machine()->time : wallClock(),
                        .namesDeviceKinds = true,
                        .isUnderSweep = isCell && job->sweep.has_value(),
                        .sharesReason = isCell && index.column() == Note && waitsAsAbove(*job, index.row())};
    if (const Job* last = sweep && sweep->last && index.column() == Note ? m_session.job(sweep->last->id) : nullptr)
        context.lastJob = *last;
    QString shown = toQt(cellText(*job, sweep ? &*sweep : nullptr, index.column(), context));
    if (index.column() == State)
        shown.front() = shown.front().toUpper();
    return isCell ? shown : plainTooltip(index.column() == Name || index.column() == Note ? shown : QString());
}

bool JobTableModel::waitsAsAbove(const Job& job, int row) const {
    const Job* above = job.waitingReason && row > 0 && !m_rows.at(row - 1).isSweep() ? jobAt(row - 1) : nullptr;
    return above && above->waitingReason == job.waitingReason;
}

QVariant JobTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole)
        return {};
    return QStringList{tr("ID"),   tr("Name"),  tr("State"), tr("Devices"),   tr("Time"),       tr("Submitted"),
                       tr("Note"), tr("Owner"), tr("GPUs"),  tr("Partition"), tr("Time limit"), tr("ID there")}
        .value(section);
}

void JobTableModel::sort(int column, Qt::SortOrder order) {
    m_query.sortColumn = column;
    m_query.descending = order == Qt::DescendingOrder;
    rebuild();
}

void JobTableModel::setScope(JobScope scope) {
    m_query.scope = scope;
    refilter();
}

void JobTableModel::setFilter(const QString& text) {
    m_query.words = filterWords(text.toStdString());
    refilter();
}

void JobTableModel::setTarget(const std::string& target, bool includesOthers) {
    m_query.target = target;
    m_query.includesOthers = includesOthers;
    refilter();
}

void JobTableModel::refilter() {
    ++m_filtersSet;
    emit filterChanged();
    rebuild();
}

bool JobTableModel::showsEverything() const {
    return m_query.words.empty() && (m_query.scope == JobScope::Current || m_query.scope == JobScope::All);
}

void JobTableModel::setExpanded(BatchId sweep, bool expanded) {
    const bool wasExpanded = std::erase(m_query.expanded, sweep) > 0;
    if (expanded)
        m_query.expanded.push_back(sweep);
    if (expanded != wasExpanded)
        rebuild();
}

void JobTableModel::rebuild() {
    if (!m_isShown)
        return;
    if (std::exchange(m_rebuilding, true)) {
        m_rebuildAgain = true;
        return;
    }
    m_session.listRows<TableRows>(
        this, m_query, [this, began = steadyClock(), filters = m_filtersSet](Result<TableRows> listed) {
            if (!listed)
                return endRebuild(began);
            const auto rows = std::make_shared<TableRows>(std::move(*listed));
            PeekRequest inView;
            int left = m_inView.second;
            rows->visitRows(std::max(0, std::min(m_inView.first, rows->count() - left)), [&](const JobRow& row, int) {
                row.isSweep() ? inView.sweeps.push_back(row.sweep()) : inView.jobs.push_back(row.job());
                return --left > 0;
            });
            m_session.load(this, inView, [=, this](const Status&) {
                emit rowsAboutToMove();
                moveTo(std::move(*rows));
                m_filtersShown = filters;
                emit rowsHaveMoved();
                endRebuild(began);
            });
        });
}

void JobTableModel::endRebuild(Duration began) {
    m_rebuilding = false;
    if (std::exchange(m_rebuildAgain, false))
        rebuild();
    emit rebuilt((steadyClock() - began).count());
}

// A reset would lose the current row. So the table grows if it must, the rows move into place, and then it shrinks.
void JobTableModel::moveTo(TableRows wanted) {
    if (wanted.count() > m_rowCount) {
        beginInsertRows({}, m_rowCount, wanted.count() - 1);
        m_rowCount = wanted.count();
        endInsertRows();
    }

    emit layoutAboutToBeChanged({}, VerticalSortHint);
    const QModelIndexList before = persistentIndexList();
    RowSet sought;
    for (const QModelIndex& old : before) {
        if (old.row() < m_rows.count())
            sought.insert(m_rows.at(old.row()));
    }
    std::map<std::string, int> places;
    wanted.visitRows(0, [&](const JobRow& row, int number) {
        if (sought.contains(row))
            places.emplace(row.id(), number);
        return places.size() < sought.size();
    });
    QModelIndexList after;
    for (const QModelIndex& old : before) {
        const auto place = old.row() < m_rows.count() ? places.find(m_rows.at(old.row()).id()) : places.end();
        after.append(place == places.end() ? QModelIndex() : index(place->second, old.column()));
    }
    m_rows = std::move(wanted);
    changePersistentIndexList(before, after);
    emit layoutChanged({}, VerticalSortHint);

    if (m_rowCount > m_rows.count()) {
        beginRemoveRows({}, m_rows.count(), m_rowCount - 1);
        m_rowCount = m_rows.count();
        endRemoveRows();
    }
}

} // namespace pitwall
