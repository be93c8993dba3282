#include "ui/jobs/job_table_model.h"

#include "ui/kit/controls.h"
#include "ui/session/session.h"

namespace pitwall {
namespace {

/// Up to this many jobs are sorted and filtered within a frame.
constexpr std::size_t mostInOneGo = 2000;

} // namespace

JobTableModel::JobTableModel(const Session& session, JobScope scope, QObject* parent)
    : QAbstractTableModel(parent), m_session(session), m_query{scope} {}

int JobTableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int JobTableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

const JobEntry& JobTableModel::jobAt(int row) const {
    const JobEntry* latest = m_session.jobs().find(rowAt(row).job->id);
    return latest ? *latest : *rowAt(row).job;
}

const SweepProgress* JobTableModel::sweepAt(int row) const {
    return rowAt(row).sweep ? &rowAt(row).sweep->progress : nullptr;
}

std::span<const JobEntries::value_type> JobTableModel::shownJobsAt(int row) const {
    return rowAt(row).sweep ? std::span(rowAt(row).sweep->shown) : std::span(&rowAt(row).job, 1);
}

int JobTableModel::rowOf(JobId job) const {
    const auto found = std::ranges::find(m_rows, std::pair(false, numberOf(job)), &JobRow::identity);
    return found == m_rows.end() ? -1 : static_cast<int>(found - m_rows.begin());
}

QVariant JobTableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole))
        return {};
    const SweepProgress* sweep = sweepAt(index.row());
    const CellContext context{m_session.devices(),
                              m_session.outage() && m_session.machine() ? m_session.machine()->time : wallClock(),
                              sweep && sweep->last ? m_session.job(sweep->last->id) : std::nullopt};
    QString shown = toQt(cellText(jobAt(index.row()).whole(), sweep, index.column(), context));
    // Under its sweep's row a run needs only what sets it apart.
    if (index.column() == Name && role == Qt::DisplayRole && !sweep && jobAt(index.row()).sweep) {
        if (const QString common = toQt(jobAt(index.row()).whole().sweepName.value_or("")) + ' ';
            shown.startsWith(common) && (shown.contains('=') || shown.contains(" -")))
            shown.remove(0, common.size());
    }
    // A bare 0 would read as none.
    if (index.column() == Devices && !shown.isEmpty() && shown.front().isDigit() &&
        std::ranges::none_of(shown, [](QChar each) { return each.isLetter(); }))
        shown.prepend("GPU ");
    if (index.column() == State)
        shown.front() = shown.front().toUpper();
    return role == Qt::DisplayRole ? shown
                                   : plainTooltip(index.column() == Name || index.column() == Note ? shown : QString());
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

bool JobTableModel::showsWholeSweeps() const {
    return m_query.words.empty() && (m_query.scope == JobScope::Current || m_query.scope == JobScope::All);
}

void JobTableModel::setExpanded(BatchId sweep, bool expanded) {
    if (expanded ? m_query.expanded.insert(sweep).second : m_query.expanded.erase(sweep) > 0)
        rebuild();
}

void JobTableModel::rebuild() {
    if (std::exchange(m_rebuilding, true)) {
        m_rebuildAgain = true;
        return;
    }
    auto work = [jobs = m_session.jobs().all(), query = m_query,
                 devices = m_query.sortColumn == Devices ? m_session.devices() : std::vector<Device>()] {
        return selectRows(jobs, query, devices);
    };
    const auto show = [this, began = steadyClock(), filters = m_filtersSet](Result<std::vector<JobRow>> rows) {
        emit rowsAboutToMove();
        if (rows)
            moveTo(std::move(*rows));
        m_filtersShown = filters;
        emit rowsHaveMoved();
        m_rebuilding = false;
        if (std::exchange(m_rebuildAgain, false))
            rebuild();
        emit rebuilt((steadyClock() - began).count());
    };
    if (m_session.jobs().all().size() <= mostInOneGo)
        show(work());
    else
        m_worker.run(this, std::move(work), show);
}

// A reset would lose the current row. So the table grows if it must, the rows move into place, and then it shrinks.
void JobTableModel::moveTo(std::vector<JobRow> wanted) {
    const int wantedCount = static_cast<int>(wanted.size());
    // The rows past this are only fillers, and may repeat earlier ones.
    const int formerCount = rowCount();
    if (wantedCount > rowCount()) {
        beginInsertRows({}, rowCount(), wantedCount - 1);
        m_rows.insert(m_rows.end(), wanted.begin() + rowCount(), wanted.end());
        endInsertRows();
    }

    emit layoutAboutToBeChanged({}, VerticalSortHint);
    const QModelIndexList before = persistentIndexList();
    std::map<JobRow::Identity, int> places;
    for (const QModelIndex& old : before)
        places.emplace(rowAt(old.row()).identity(), -1);
    for (std::size_t row = 0, found = 0; row < wanted.size() && found < places.size(); ++row) {
        if (const auto place = places.find(wanted[row].identity()); place != places.end()) {
            place->second = static_cast<int>(row);
            ++found;
        }
    }
    QModelIndexList after;
    for (const QModelIndex& old : before)
        after.append(index(old.row() < formerCount ? places.at(rowAt(old.row()).identity()) : -1, old.column()));
    std::ranges::move(wanted, m_rows.begin());
    changePersistentIndexList(before, after);
    emit layoutChanged({}, VerticalSortHint);

    if (rowCount() > wantedCount) {
        beginRemoveRows({}, wantedCount, rowCount() - 1);
        m_rows.resize(wanted.size());
        endRemoveRows();
    }
}

} // namespace pitwall
