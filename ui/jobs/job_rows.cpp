#include "ui/jobs/job_rows.h"

#include "core/base/json.h"
#include "core/base/text.h"

#include <QDate>

#include <algorithm>
#include <memory_resource>
#include <numeric>

namespace pitwall {
namespace {

/// How many finished rows the overview keeps below the unfinished ones.
constexpr std::ptrdiff_t recentRows = 50;
constexpr std::int64_t farApart = std::int64_t{1} << 60;

/// Our own jobs in the order of their ids, after those from elsewhere in the order of their submission.
std::int64_t orderOf(const JobEntry& job) {
    return isForeign(job.id) ? job.submittedAt.time_since_epoch().count() - farApart : numberOf(job.id);
}

/// Running first, then the queue in its order, then what has finished, latest first. Here our own lead.
std::pair<std::int64_t, std::int64_t> urgency(const JobRow& row) {
    const JobState state = row.sweep ? row.sweep->progress.state() : row.job->state;
    const auto finishedAt = row.sweep ? row.sweep->progress.finishedAt : row.job->finishedAt;
    if (isFinished(state))
        return {3, -finishedAt.value_or(TimePoint()).time_since_epoch().count()};
    return {isActive(state)             ? 0
            : state == JobState::Queued ? 1
                                        : 2,
            orderOf(*row.job) + (isForeign(row.job->id) ? 2 * farApart : 0)};
}

bool mentions(const Job& job, const std::vector<std::string>& words) {
    std::string text;
    const auto add = [&](const auto&... parts) { (text.append(parts).push_back(' '), ...); };
    add(toString(job.id), job.sweep ? toString(*job.sweep) : "", job.name, nameOf(job.state), job.directory,
        job.progress.cause.value_or(""), job.target, job.billing.owner.value_or(""), job.idOnTarget.value_or(""),
        job.note.value_or(""));
    for (const std::string& word : job.command)
        add(word);
    text = lowercased(text);
    return std::ranges::all_of(words, [&](const std::string& word) {
        // lr=2 must not find lr=2e-3.
        for (const auto& [name, value] : job.parameters) {
            if (const std::string start = lowercased(name) + '='; word.starts_with(start))
                return word == start || word == start + lowercased(value);
        }
        const auto isOnThatDay = [&](TimePoint time) { return formatLocalTime(time).starts_with(word); };
        const bool isDate = word.size() >= std::size("2026-1") && word[4] == '-';
        return text.find(word) != std::string::npos ||
               (isDate &&
                (isOnThatDay(job.submittedAt) || isOnThatDay(job.progress.finishedAt.value_or(job.submittedAt))));
    });
}

std::vector<JobRow> gather(const JobEntries& jobs, const JobQuery& query) {
    std::vector<JobRow> rows;
    rows.reserve(jobs.size());
    std::map<BatchId, std::shared_ptr<JobRow::Sweep>> sweeps;
    for (const auto& job : jobs) {
        const bool shown = accepts(query, *job);
        if (!job->sweep) {
            if (shown)
                rows.push_back({job});
            continue;
        }
        auto& sweep = sweeps[*job->sweep];
        if (!sweep)
            sweep = std::make_shared<JobRow::Sweep>();
        // Only a job that holds devices is worth unpacking.
        if (isActive(job->state))
            sweep->progress.add(job->whole());
        else if (!job->replaced)
            sweep->progress.add(*job);
        if (shown && sweep->shown.empty())
            rows.push_back({job, sweep});
        if (shown)
            sweep->shown.push_back(job);
    }
    return rows;
}

void keepRecent(std::vector<JobRow>& rows) {
    const auto finishedAt = [](const JobRow& row) {
        const SweepProgress* sweep = row.sweep ? &row.sweep->progress : nullptr;
        return (!sweep                            ? row.job->finishedAt
                : sweep->finished == sweep->total ? sweep->finishedAt
                                                  : std::nullopt)
            .value_or(TimePoint::max());
    };
    const auto kept = std::ranges::count(rows, TimePoint::max(), finishedAt) + recentRows;
    if (kept < std::ssize(rows)) {
        std::ranges::nth_element(rows, rows.begin() + kept, std::greater(), finishedAt);
        rows = {rows.begin(), rows.begin() + kept};
    }
}

/// Ties keep their order. The keys and places are sorted, not the rows, which takes less memory.
template <class Key>
void sortByKeys(std::vector<JobRow>& rows, const std::vector<Key>& keys) {
    std::vector<std::uint32_t> places(rows.size());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::stable_sort(places, {}, [&](std::uint32_t place) { return keys[place]; });
    for (std::uint32_t first = 0; first < places.size(); ++first) {
        std::uint32_t at = first;
        for (; places[at] != first; at = std::exchange(places[at], at))
            std::swap(rows[at], rows[places[at]]);
        places[at] = at;
    }
}

void sortRows(std::vector<JobRow>& rows, const JobQuery& query, const CellContext& context) {
    const auto sortBy = [&](auto keyOf) {
        std::vector<decltype(keyOf(rows.front()))> keys(rows.size());
        std::ranges::transform(rows, keys.begin(), keyOf);
        sortByKeys(rows, keys);
    };
    // This order settles the ties of the others.
    sortBy([](const JobRow& row) { return orderOf(*row.job); });
    if (query.sortColumn == JobColumns::State) {
        sortBy(urgency);
    } else if (query.sortColumn == JobColumns::Time) {
        sortBy([&](const JobRow& row) {
            return row.sweep ? row.sweep->progress.elapsed(context.now) : row.job->elapsed(context.now);
        });
    } else if (query.sortColumn == JobColumns::Gpus) {
        sortBy([](const JobRow& row) { return row.job->whole().gpuCount(); });
    } else if (query.sortColumn == JobColumns::TimeLimit) {
        sortBy([](const JobRow& row) { return row.job->whole().timeLimit; });
    } else if (query.sortColumn != JobColumns::Id && query.sortColumn != JobColumns::Submitted) {
        std::pmr::monotonic_buffer_resource texts;
        sortBy([&](const JobRow& row) {
            const std::string text = lowercased(
                cellText(row.job->whole(), row.sweep ? &row.sweep->progress : nullptr, query.sortColumn, context));
            auto* kept = static_cast<char*>(texts.allocate(text.size() + 1, 1));
            return std::string_view(kept, text.copy(kept, text.size()));
        });
    }
    if (query.descending)
        std::ranges::reverse(rows);
}

} // namespace

std::vector<std::string> filterWords(std::string_view text) {
    auto words = split(lowercased(text), ' ');
    std::erase(words, "");
    for (std::string& word : words) {
        if (word == "today" || word == "yesterday")
            word = QDate::currentDate().addDays(word == "today" ? 0 : -1).toString(Qt::ISODate).toStdString();
    }
    return words;
}

bool accepts(const JobQuery& query, const JobEntry& job) {
    // Thousands of other people's jobs would bury the user's own.
    if ((query.scope == JobScope::Current && !job.own && query.words.empty() && !query.includesOthers) ||
        (query.target && query.target != job.target()))
        return false;
    const bool succeeded = job.state == JobState::Succeeded;
    if ((query.scope == JobScope::Unfinished && isFinished(job.state)) ||
        (query.scope == JobScope::Succeeded && !succeeded) || (query.scope == JobScope::Starred && !job.starred) ||
        (query.scope == JobScope::Unsuccessful && (succeeded || !isFinished(job.state))))
        return false;
    return query.words.empty() || mentions(job.whole(), query.words);
}

JobRow::Identity JobRow::identity() const {
    return {sweep != nullptr, sweep ? numberOf(job->sweep.value()) : numberOf(job->id)};
}

std::vector<JobRow> selectRows(const JobEntries& jobs, const JobQuery& query, const std::vector<Device>& devices) {
    const CellContext context{devices, wallClock()};
    auto top = gather(jobs, query);
    if (query.scope == JobScope::Current && query.words.empty())
        keepRecent(top);
    sortRows(top, query, context);
    // A sweep's row says nothing of which runs the words have found.
    const auto isUnfolded = [&](const JobRow& row) {
        return row.sweep && (query.expanded.contains(row.job->sweep.value()) ||
                             (!query.words.empty() && std::ssize(row.sweep->shown) < row.sweep->progress.total));
    };
    if (std::ranges::none_of(top, isUnfolded))
        return top;

    std::vector<JobRow> rows;
    for (const JobRow& row : top) {
        rows.push_back(row);
        if (!isUnfolded(row))
            continue;
        std::vector<JobRow> runs;
        for (const auto& job : row.sweep->shown)
            runs.push_back({job});
        sortRows(runs, query, context);
        std::ranges::move(runs, std::back_inserter(rows));
    }
    return rows;
}

} // namespace pitwall
