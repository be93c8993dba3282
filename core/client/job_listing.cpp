#include "core/client/job_listing.h"

#include "core/protocol/cluster_messages.h"

#include <algorithm>

namespace pitwall {
namespace {

JobId firstIdOf(const ListedRow& row) {
    return firstJobOf(row).id;
}

TimePoint submissionOf(const ListedRow& row) {
    return firstJobOf(row).submittedAt;
}

std::vector<ListedRow> selectHere(Client& client, const ListQuery& query) {
    std::vector<Job> jobs;
    for (ListRequest request;; request.before = jobs.back().id) {
        JobList page = client.call(request).orThrow();
        std::ranges::move(page.jobs, std::back_inserter(jobs));
        if (page.jobs.size() < maxJobsPerPage)
            break;
    }
    std::ranges::reverse(jobs);

    std::vector<ListedRow> rows;
    for (auto first = jobs.begin(), end = first; first != jobs.end(); first = end) {
        const bool folds = query.foldsSweeps && first->sweep;
        end = std::find_if(first + 1, jobs.end(), [&](const Job& job) { return !folds || job.sweep != first->sweep; });
        if (std::none_of(first, end, [&](const Job& job) { return query.filter.admits(job); }))
            continue;
        if (!folds) {
            rows.emplace_back(std::move(*first));
            continue;
        }
        SweepProgress progress;
        std::for_each(first, end, [&](const Job& job) { progress.add(job); });
        const auto last = progress.last ? std::ranges::find(first, end, progress.last->id, &Job::id) : end;
        rows.emplace_back(FoldedSweep::of(*first, progress, last == end ? std::nullopt : std::optional(*last)));
    }
    return rows;
}

JobList fetchPage(Client& client, ListRequest request, std::vector<std::string>& lines) {
    const std::size_t before = lines.size();
    const auto take = [&](const Frame& notice) {
        if (auto part = notice.as<LinesPart>())
            lines.push_back(std::move(part->text));
    };
    if (auto page = request.columns && client.attach() ? client.callConnected(request, take) : std::nullopt)
        return std::move(*page);
    // Only a page that comes in one piece can be asked for again.
    lines.resize(before);
    request.columns.reset();
    return client.call(request).orThrow();
}

Listing ownRows(Client& client, const ListQuery& query) {
    Listing listing;
    std::vector<ListedRow>& rows = listing.rows;
    ListRequest request{.filter = query.filter,
                        .foldsSweeps = query.foldsSweeps,
                        .columns = query.limit ? std::nullopt : query.columns};
    for (const std::size_t limit = query.limit.value_or(SIZE_MAX); rows.size() < limit;) {
        request.limit = static_cast<int>(std::min<std::size_t>(limit - rows.size(), maxJobsPerPage));
        JobList page = fetchPage(client, request, listing.lines);
        if (!page.sweeps)
            return {selectHere(client, query)};
        const auto before = std::ssize(rows);
        std::ranges::move(page.jobs, std::back_inserter(rows));
        std::ranges::move(*page.sweeps, std::back_inserter(rows));
        std::ranges::inplace_merge(rows.begin() + before, rows.begin() + before + std::ssize(page.jobs), rows.end(),
                                   std::greater(), firstIdOf);
        if (std::ssize(rows) - before < request.limit)
            break;
        request.before = firstIdOf(rows.back());
    }
    std::ranges::reverse(rows);
    return listing;
}

/// Each list keeps its order.
void keepNewest(std::vector<ListedRow>& own, std::vector<ListedRow>& foreign, std::size_t limit) {
    std::vector<std::pair<TimePoint, JobId>> ages;
    for (const ListedRow& row : foreign)
        ages.emplace_back(submissionOf(row), firstIdOf(row));
    std::ranges::sort(ages);
    auto oldestOwn = own.begin();
    auto oldestForeign = ages.begin();
    for (std::size_t count = own.size() + foreign.size(); count > limit; --count) {
        if (oldestOwn == own.end() || (oldestForeign != ages.end() && oldestForeign->first < submissionOf(*oldestOwn)))
            ++oldestForeign;
        else
            ++oldestOwn;
    }
    own.erase(own.begin(), oldestOwn);
    std::erase_if(foreign, [&](const ListedRow& row) {
        return oldestForeign == ages.end() || std::pair(submissionOf(row), firstIdOf(row)) < *oldestForeign;
    });
}

} // namespace

const Job& firstJobOf(const ListedRow& row) {
    const auto* sweep = std::get_if<FoldedSweep>(&row);
    return sweep ? sweep->first : std::get<Job>(row);
}

Result<Listing> listJobs(Client& client, const ListQuery& query) {
    return tryCall([&] {
        Listing listing = ownRows(client, query);
        std::vector<ListedRow>& rows = listing.rows;
        std::vector<ListedRow> foreign;
        for (Job& job : client.call(ForeignJobsRequest{}).orThrow().jobs) {
            if ((job.own || query.includesOthers) && query.filter.admits(job))
                foreign.emplace_back(std::move(job));
        }
        if (query.limit)
            keepNewest(rows, foreign, *query.limit);
        std::ranges::move(foreign, std::back_inserter(rows));
        return listing;
    });
}

void writeJobs(Client& client, const JobFilter& filter, const std::set<JobId>& selection, std::string_view indent,
               const TextSink& sink) {
    constexpr int pageSize = 1000;
    bool isEmpty = true;
    const auto write = [&](const std::vector<Job>& jobs) {
        const std::string newLine = fmt::format("\n{}  ", indent);
        std::string text;
        for (const Job& job : jobs) {
            // An earlier engine leaves the filter to us.
            if (!filter.admits(job) || (!selection.empty() && !selection.contains(job.id)))
                continue;
            text += std::exchange(isEmpty, false) ? '[' : ',';
            for (const std::string& line : split(displayJson(job), '\n'))
                text.append(newLine).append(line);
        }
        sink(text);
    };
    const auto newest = client.call(ListRequest{.limit = 1}).orThrow().jobs;
    for (std::int64_t after = 0; !newest.empty() && after < numberOf(newest.front().id); after += pageSize) {
        const JobId before{after + pageSize + 1};
        if (const auto next = selection.upper_bound(JobId{after});
            !selection.empty() && (next == selection.end() || *next >= before))
            continue;
        auto jobs = client.call(ListRequest{before, pageSize, filter, false, JobId{after}}).orThrow().jobs;
        std::erase_if(jobs, [&](const Job& job) { return numberOf(job.id) <= after; });
        std::ranges::reverse(jobs);
        write(jobs);
    }
    write(client.call(ForeignJobsRequest{}).orThrow().jobs);
    sink(isEmpty ? "[]" : fmt::format("\n{}]", indent));
}

std::vector<Job> jobsIn(std::vector<ListedRow> rows) {
    std::vector<Job> jobs;
    jobs.reserve(rows.size());
    for (ListedRow& row : rows)
        jobs.push_back(std::get<Job>(std::move(row)));
    return jobs;
}

} // namespace pitwall
