#include "core/display/row_selector.h"

#include "core/display/job_notes.h"

#include <algorithm>

namespace pitwall {
namespace {

constexpr std::int64_t farApart = std::int64_t{1} << 60;

/// Our own jobs in the order of their ids, after those from elsewhere in the order of their submission.
std::int64_t orderOf(const JobSummary& job) {
    return isForeign(job.id) ? job.submittedAt.time_since_epoch().count() - farApart : numberOf(job.id);
}

/// Running first, then the queue in its order, then what has finished, latest first. Here our own lead.
std::string urgencyKey(JobState state, std::optional<TimePoint> finishedAt, std::int64_t order) {
    if (isFinished(state))
        return '3' + RecordSorter::keyOf(-finishedAt.value_or(TimePoint()).time_since_epoch().count());
    return (isActive(state)             ? '0'
            : state == JobState::Queued ? '1'
                                        : '2') +
           RecordSorter::keyOf(order < 0 ? order + 2 * farApart : order);
}

std::string durationKey(std::optional<Duration> time) {
    return time ? RecordSorter::keyOf(time->count()) : "";
}

JobRow rowOf(const JobSummary& job, JobRow::Kind kind) {
    return {numberOf(job.id), kind, job.state, job.replaced, job.own};
}

} // namespace

RowSelector::RowSelector(JobQuery query, std::vector<Device> devices, TimePoint now, std::set<BatchId> scattered)
    : m_query(std::move(query)), m_cells(std::move(devices), now), m_scattered(std::move(scattered)),
      m_sorter(m_query.descending) {
    std::ranges::sort(m_query.expanded);
}

bool RowSelector::needsDetails() const {
    using enum JobColumns::Column;
    const int column = m_query.sortColumn;
    return !m_query.words.empty() || m_query.target || m_query.scope == JobScope::Starred ||
           m_query.scope == JobScope::Trained ||
           (column != Id && column != State && column != Time && column != Submitted);
}

bool RowSelector::admits(const JobSummary& job) const {
    // Thousands of other people's jobs would bury the user's own.
    if ((!job.own && !wantsOthersJobs()) || (m_query.target && m_query.target != job.target))
        return false;
    const JobScope scope = m_query.scope;
    if ((scope == JobScope::Unfinished && isFinished(job.state)) ||
        (scope == JobScope::Succeeded && job.state != JobState::Succeeded) ||
        (scope == JobScope::Unsuccessful && !isUnsuccessful(job.state)) ||
        (scope == JobScope::Starred && !job.starred) || (scope == JobScope::Sweeps && !job.sweep) ||
        (scope == JobScope::Trained && !job.trains))
        return false;
    return std::ranges::all_of(m_query.words, [&](const FilterWord& word) { return job.matches(word); });
}

std::string RowSelector::keyOf(const JobSummary& job) {
    switch (m_query.sortColumn) {
    case JobColumns::Id:
    case JobColumns::Submitted:
        return RecordSorter::keyOf(orderOf(job));
    case JobColumns::State:
        return urgencyKey(job.state, job.finishedAt, orderOf(job));
    case JobColumns::Time:
        return durationKey(job.elapsed(m_cells.now()));
    case JobColumns::Gpus:
        return RecordSorter::keyOf(job.gpus);
    case JobColumns::TimeLimit:
        return durationKey(job.timeLimit);
    default:
        return lowercased(m_cells.text(job, m_query.sortColumn));
    }
}

std::string RowSelector::keyOf(const Sweep& sweep) const {
    const SweepProgress& progress = sweep.progress;
    switch (m_query.sortColumn) {
    case JobColumns::State:
        return urgencyKey(progress.state(), progress.finishedAt, sweep.order);
    case JobColumns::Time:
        return durationKey(progress.elapsed(m_cells.now()));
    case JobColumns::Devices:
        return lowercased(deviceNumbers(progress.devices, m_cells.devices()));
    case JobColumns::Note:
        return lowercased(noteOn(progress, std::nullopt));
    default:
        return sweep.key;
    }
}

void RowSelector::add(const JobSummary& job) {
    const auto sweep = m_query.foldsSweeps ? job.sweep : std::nullopt;
    if (const auto previous = std::exchange(m_latest, sweep);
        previous && previous != sweep && !m_scattered.contains(*previous))
        close(*previous);
    if (sweep)
        addRun(job, *sweep);
    else if (admits(job))
        addRow(keyOf(job), rowOf(job, JobRow::Kind::Job), isFinished(job.state) ? job.finishedAt : std::nullopt);
}

void RowSelector::addRun(const JobSummary& job, BatchId id) {
    auto open = m_open.find(id);
    if (open == m_open.end())
        open = m_open.emplace(id, Sweep{.runs = RecordSorter(m_query.descending)}).first;
    Sweep& sweep = open->second;
    if (!job.replaced)
        sweep.progress.add(job);
    if (isActive(job.state) && !job.deviceIds.empty())
        std::ranges::move(split(job.deviceIds, '\n'), std::back_inserter(sweep.progress.devices));
    if (!admits(job))
        return;
    const bool mayUnfold = !m_query.words.empty() || std::ranges::binary_search(m_query.expanded, id);
    // Those that have finished keep the sweep's own order.
    const bool keepsOrder = m_query.sortColumn == JobColumns::State && isFinished(job.state);
    const bool isByName = m_query.sortColumn == JobColumns::Name;
    std::string key = mayUnfold || !isByName ? keyOf(job) : "";
    sweep.runs.add(!mayUnfold ? "" : keepsOrder ? "3" : key, rowOf(job, JobRow::Kind::Run).code());
    ++sweep.runCount;
    sweep.order = orderOf(job);
    sweep.key = isByName ? lowercased(job.sweepName) : std::move(key);
}

void RowSelector::close(BatchId id) {
    Sweep sweep = std::move(m_open.extract(id).mapped());
    if (sweep.runCount == 0)
        return;
    const SweepProgress& progress = sweep.progress;
    // A sweep's row says nothing of which runs the words have found.
    const bool isUnfolded =
        std::ranges::binary_search(m_query.expanded, id) || (!m_query.words.empty() && sweep.runCount < progress.total);
    JobRow row{std::ssize(m_sweepRows), isUnfolded ? JobRow::Kind::UnfoldedSweep : JobRow::Kind::FoldedSweep,
               progress.state()};
    addRow(keyOf(sweep), row, progress.finished == progress.total ? progress.finishedAt : std::nullopt);
    row.number = numberOf(id);
    m_sweepRows.append(row);
    while (const auto run = sweep.runs.next())
        m_sweepRows.append(JobRow::from(*run));
}

void RowSelector::addRow(std::string key, const JobRow& row, std::optional<TimePoint> finishedAt) {
    ++m_rowCount;
    if (!finishedAt || !m_query.isOfRecentJobs())
        return m_sorter.add(std::move(key), row.code());
    m_recent.emplace(*finishedAt, std::pair(std::move(key), row));
    if (m_recent.size() > recentRows)
        m_recent.erase(m_recent.begin());
}

void RowSelector::finish() {
    while (!m_open.empty())
        close(m_open.rbegin()->first);
    for (auto recent = m_recent.rbegin(); recent != m_recent.rend(); ++recent)
        m_sorter.add(recent->second.first, recent->second.second.code());
}

std::optional<JobRow> RowSelector::next() {
    if (!std::exchange(m_isFinished, true))
        finish();
    if (m_unsent.empty()) {
        const auto code = m_query.limit && m_rowsGiven++ >= m_query.limit ? std::nullopt : m_sorter.next();
        const auto top = code ? std::optional(JobRow::from(*code)) : std::nullopt;
        if (!top || !top->isSweep())
            return top;
        m_sweepRows.visitFrom(static_cast<std::size_t>(top->number), [this](const JobRow& row, std::size_t) {
            const bool belongs = m_unsent.empty() || !row.isSweep();
            if (belongs)
                m_unsent.push_back(row);
            return belongs;
        });
        std::ranges::reverse(m_unsent);
    }
    const JobRow row = m_unsent.back();
    m_unsent.pop_back();
    return row;
}

} // namespace pitwall
