#include "ui/models/job_table_model.h"

#include "ui/session/session.h"
#include "ui/widgets/controls.h"

#include <QDateTime>

#include <QDate>
#include <QModelIndexList>
#include <unordered_map>

namespace pitwall {
namespace {

/// How many finished rows the overview keeps below the unfinished ones.
constexpr std::ptrdiff_t recentRows = 50;

constexpr std::int64_t sweepKeyBase = -(std::int64_t{1} << 60);

bool isSweep(std::int64_t key) {
    return key < sweepKeyBase;
}

std::int64_t keyOf(BatchId sweep) {
    return sweepKeyBase - numberOf(sweep);
}

/// Our own jobs in the order of their ids, after those from elsewhere in the order of their submission.
std::int64_t orderOf(const Job& job) {
    return isForeign(job.id) ? sweepKeyBase + job.submittedAt.time_since_epoch().count() : numberOf(job.id);
}

/// Running first, then the queue in its order, then what has finished, latest first. Here our own lead.
std::pair<std::int64_t, std::int64_t> urgency(JobState state, const Job& job, std::optional<TimePoint> finishedAt) {
    if (isFinished(state))
        return {3, -finishedAt.value_or(TimePoint()).time_since_epoch().count()};
    return {isActive(state)             ? 0
            : state == JobState::Queued ? 1
                                        : 2,
            orderOf(job) - (isForeign(job.id) ? 2 * sweepKeyBase : 0)};
}

/// The time of day for today, and the date for earlier days.
QString briefTime(TimePoint time) {
    const QDateTime local = QDateTime::fromMSecsSinceEpoch(time.time_since_epoch().count());
    return local.toString(local.date() == QDate::currentDate() ? "HH:mm" : "yyyy-MM-dd");
}

} // namespace

JobTableModel::JobTableModel(const Session& session, JobScope scope, QObject* parent)
    : QAbstractTableModel(parent), m_session(session), m_scope(scope) {}

int JobTableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int JobTableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

const Job& JobTableModel::representative(RowKey key) const {
    return isSweep(key) ? *m_sweeps.at(key).first : *m_session.job(JobId{key});
}

JobTableModel::Subject JobTableModel::subjectAt(int row) const {
    const RowKey key = m_rows.at(static_cast<std::size_t>(row));
    return isSweep(key) ? Subject{.sweep = &m_sweeps.at(key).progress} : Subject{.job = &representative(key)};
}

std::vector<JobId> JobTableModel::jobsAt(int row) const {
    const RowKey key = m_rows.at(static_cast<std::size_t>(row));
    std::vector<JobId> jobs;
    for (const RowKey member : isSweep(key) ? m_sweeps.at(key).shown : std::vector{key})
        jobs.push_back(JobId{member});
    return jobs;
}

QString JobTableModel::text(RowKey key, int column) const {
    const Job& job = representative(key);
    const SweepProgress* sweep = isSweep(key) ? &m_sweeps.at(key).progress : nullptr;
    switch (column) {
    case Id:
        return toQt(sweep ? toString(job.sweep.value()) : toString(job.id));
    case Name:
        return toQt(sweep ? job.sweepName.value_or("") : job.name);
    case State:
        return asSentence(toQt(nameOf(sweep ? sweep->state() : job.state))).chopped(1);
    case Devices:
        return toQt(sweep && job.usesDevices() ? deviceNumbers(sweep->devices, m_session.devices())
                                               : placementText(job, m_session.devices()));
    case Time: {
        const TimePoint now = m_session.outage() && m_session.machine() ? m_session.machine()->time : wallClock();
        const auto elapsed = sweep ? sweep->elapsed(now) : job.elapsed(now);
        return elapsed ? toQt(formatDuration(*elapsed)) : QString();
    }
    case Submitted:
        return briefTime(job.submittedAt);
    default:
        return toQt(sweep ? sweep->note() : job.note());
    }
}

QVariant JobTableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole))
        return {};
    const QString shown = text(m_rows.at(static_cast<std::size_t>(index.row())), index.column());
    return role == Qt::DisplayRole ? shown
                                   : plainTooltip(index.column() == Name || index.column() == Note ? shown : QString());
}

QVariant JobTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole)
        return {};
    return QStringList{tr("ID"), tr("Name"), tr("State"), tr("Devices"), tr("Time"), tr("Submitted"), tr("Note")}.value(
        section);
}

void JobTableModel::sort(int column, Qt::SortOrder order) {
    m_sortColumn = column;
    m_sortOrder = order;
    rebuild();
}

void JobTableModel::setScope(JobScope scope) {
    m_scope = scope;
    rebuild();
}

void JobTableModel::setFilter(const QString& text) {
    m_filterWords = split(lowercased(text.toStdString()), ' ');
    std::erase(m_filterWords, "");
    rebuild();
}

bool JobTableModel::isExpanded(int row) const {
    return m_expanded.contains(m_rows.at(static_cast<std::size_t>(row)));
}

void JobTableModel::setExpanded(int row, bool expanded) {
    const RowKey key = m_rows.at(static_cast<std::size_t>(row));
    if (isSweep(key) && (expanded ? m_expanded.insert(key).second : m_expanded.erase(key) > 0))
        rebuild();
}

int JobTableModel::revealRow(JobId id) {
    if (const Job* job = m_session.job(id); job && job->sweep)
        m_expanded.insert(keyOf(*job->sweep));
    rebuild();
    const auto found = std::ranges::find(m_rows, numberOf(id));
    return found == m_rows.end() ? -1 : static_cast<int>(found - m_rows.begin());
}

bool JobTableModel::accepts(const Job& job) const {
    // Thousands of other people's jobs would bury the user's own.
    if (m_scope == JobScope::Current && !job.own && m_filterWords.empty())
        return false;
    const bool succeeded = job.state == JobState::Succeeded;
    if ((m_scope == JobScope::Unfinished && isFinished(job.state)) || (m_scope == JobScope::Succeeded && !succeeded) ||
        (m_scope == JobScope::Unsuccessful && (succeeded || !isFinished(job.state))))
        return false;
    if (m_filterWords.empty())
        return true;
    const std::string haystack = lowercased(
        join({toString(job.id), job.sweep ? toString(*job.sweep) : "", job.name, std::string(nameOf(job.state)),
              join(job.command, " "), job.directory, job.progress.cause.value_or(""), job.target,
              job.owner.value_or(""), job.idOnTarget.value_or("")},
             " "));
    return std::ranges::all_of(m_filterWords,
                               [&](const std::string& word) { return haystack.find(word) != std::string::npos; });
}

void JobTableModel::sortRows(std::vector<RowKey>& rows) const {
    struct Ranked {
        std::pair<std::int64_t, std::int64_t> number;
        QString text;
        std::int64_t order;
        RowKey key;
    };
    const TimePoint now = wallClock();
    std::vector<Ranked> ranked;
    ranked.reserve(rows.size());
    for (const RowKey key : rows) {
        const Job& job = representative(key);
        const SweepProgress* sweep = isSweep(key) ? &m_sweeps.at(key).progress : nullptr;
        Ranked& entry = ranked.emplace_back(Ranked{.order = orderOf(job), .key = key});
        if (m_sortColumn == State)
            entry.number = sweep ? urgency(sweep->state(), job, sweep->finishedAt)
                                 : urgency(job.state, job, job.progress.finishedAt);
        else if (m_sortColumn == Time)
            entry.number.first = (sweep ? sweep->elapsed(now) : job.elapsed(now)).value_or(Duration(-1)).count();
        else if (m_sortColumn != Id && m_sortColumn != Submitted)
            entry.text = text(key, m_sortColumn).toCaseFolded();
    }
    std::ranges::sort(ranked, {},
                      [](const Ranked& entry) { return std::tie(entry.number, entry.text, entry.order, entry.key); });
    std::ranges::transform(ranked, rows.begin(), &Ranked::key);
    if (m_sortOrder == Qt::DescendingOrder)
        std::ranges::reverse(rows);
}

std::vector<JobTableModel::RowKey> JobTableModel::wantedRows() {

    std::vector<RowKey> top;
    for (const auto& [id, job] : m_session.jobs()) {
        if (m_session.isLeaving(id))
            continue;
        Sweep* sweep = job.sweep ? &m_sweeps[keyOf(*job.sweep)] : nullptr;
        if (sweep) {
            sweep->progress.add(job);
            sweep->first = sweep->first ? sweep->first : &job;
        }
        if (!accepts(job))
            continue;
        if (!sweep || sweep->shown.empty())
            top.push_back(sweep ? keyOf(*job.sweep) : numberOf(id));
        if (sweep)
            sweep->shown.push_back(numberOf(id));
    }

    if (m_scope == JobScope::Current && m_filterWords.empty()) {
        const auto finishedAt = [this](RowKey key) {
            const SweepProgress* sweep = isSweep(key) ? &m_sweeps.at(key).progress : nullptr;
            const auto time = sweep ? (sweep->finished == sweep->total ? sweep->finishedAt : std::nullopt)
                                    : representative(key).progress.finishedAt;
            return time.value_or(TimePoint::max());
        };
        const auto finished =
            std::partition(top.begin(), top.end(), [&](RowKey key) { return finishedAt(key) == TimePoint::max(); });
        if (top.end() - finished > recentRows) {
            std::ranges::nth_element(finished, finished + recentRows, top.end(), std::greater(), finishedAt);
            top.erase(finished + recentRows, top.end());
        }
    }

    sortRows(top);
    std::vector<RowKey> rows;
    for (const RowKey key : top) {
        rows.push_back(key);
        if (m_expanded.contains(key)) {
            auto members = m_sweeps.at(key).shown;
            sortRows(members);
            rows.insert(rows.end(), members.begin(), members.end());
        }
    }
    return rows;
}

// A reset would lose the selection. So new rows are added at the end, all are moved into place with those that are
// leaving last, and then those are removed.
void JobTableModel::moveTo(std::vector<RowKey> wanted) {
    const int wantedCount = static_cast<int>(wanted.size());
    std::unordered_map<RowKey, int> places;
    places.reserve(wanted.size());
    for (const RowKey key : wanted)
        places.emplace(key, places.size());
    std::vector<bool> present(wanted.size());
    for (const RowKey key : m_rows) {
        if (const auto [place, leaving] = places.emplace(key, wanted.size()); leaving)
            wanted.push_back(key);
        else
            present[static_cast<std::size_t>(place->second)] = true;
    }

    if (wanted.size() > m_rows.size()) {
        beginInsertRows({}, rowCount(), static_cast<int>(wanted.size()) - 1);
        for (std::size_t index = 0; index < present.size(); ++index) {
            if (!present[index])
                m_rows.push_back(wanted[index]);
        }
        endInsertRows();
    }
    emit layoutAboutToBeChanged({}, VerticalSortHint);
    const QModelIndexList before = persistentIndexList();
    QModelIndexList after;
    for (const QModelIndex& old : before)
        after.append(index(places.at(m_rows[static_cast<std::size_t>(old.row())]), old.column()));
    m_rows = std::move(wanted);
    changePersistentIndexList(before, after);
    emit layoutChanged({}, VerticalSortHint);

    if (rowCount() > wantedCount) {
        beginRemoveRows({}, wantedCount, rowCount() - 1);
        m_rows.resize(static_cast<std::size_t>(wantedCount));
        endRemoveRows();
    }
}

void JobTableModel::rebuild() {
    auto former = std::exchange(m_sweeps, {});
    auto wanted = wantedRows();
    // The row of a sweep that has been cleared is still asked about while it is being removed.
    m_sweeps.merge(former);
    if (wanted != m_rows)
        moveTo(std::move(wanted));
    std::erase_if(m_sweeps, [this](const auto& entry) { return m_session.isLeaving(entry.second.first->id); });
    repaintRows();
}

void JobTableModel::repaintRows() {
    if (!m_rows.empty())
        emit dataChanged(index(0, 0), index(rowCount() - 1, ColumnCount - 1));
}

} // namespace pitwall
