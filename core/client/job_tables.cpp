#include "core/client/job_tables.h"

#include "core/display/row_selector.h"
#include "core/protocol/cluster_messages.h"
#include "core/protocol/machine_messages.h"

#include <algorithm>

namespace pitwall {
namespace {

/// Nothing if the engine does not know the request, or what it names.
template <class Request>
std::optional<typename Request::Reply> askIfKnown(Client& client, const Request& request,
                                                  const Client::NoticeReceiver& onNotice = {}) {
    auto reply = tryCall([&] { return askConnected(client, request, onNotice); });
    if (!reply && reply.error().kind == ErrorKind::BadInput)
        return std::nullopt;
    return std::move(reply).orThrow();
}

/// In the order that a RowSelector wants.
void visitEveryJob(Client& client, const std::function<void(const Job&)>& visit) {
    for (ListRequest request;;) {
        const auto page = askConnected(client, request).jobs;
        std::ranges::for_each(page, visit);
        if (page.size() < maxJobsPerPage)
            break;
        request.before = page.back().id;
    }
    const auto foreign = askConnected(client, ForeignJobsRequest{}).jobs;
    std::for_each(foreign.rbegin(), foreign.rend(), visit);
}

} // namespace

JobRows fetchRows(Client& client, const JobQuery& query) {
    JobRows rows;
    const auto take = [&](const Frame& notice) {
        for (const std::int64_t code : notice.as<RowsPart>().value_or(RowsPart()).rows)
            rows.append(JobRow::from(code));
    };
    if (askIfKnown(client, RowsRequest{query}, take))
        return rows;
    // Such an engine lets no rerun join its sweep.
    RowSelector selector(query, askConnected(client, MachineRequest{}).devices, wallClock(), {});
    visitEveryJob(client, [&](const Job& job) { selector.add(JobSummary::from(JobSummary::bytesOf(job)).value()); });
    while (const auto row = selector.next())
        rows.append(*row);
    return rows;
}

JobList peekAtJobs(Client& client, const PeekRequest& request) {
    if (request.jobs.empty() && request.sweeps.empty())
        return {};
    if (auto answer = askIfKnown(client, request))
        return std::move(*answer);
    // It refuses them all if one is gone.
    if (auto shown = request.sweeps.empty() ? askIfKnown(client, ShowRequest{selectionOf(request.jobs)}) : std::nullopt)
        return std::move(*shown);
    JobList list;
    const std::set jobs(request.jobs.begin(), request.jobs.end());
    std::map<BatchId, std::pair<Job, SweepProgress>> sweeps;
    visitEveryJob(client, [&](const Job& job) {
        if (jobs.contains(job.id))
            list.jobs.push_back(job);
        if (job.sweep && std::ranges::count(request.sweeps, job.sweep) > 0) {
            auto& [first, progress] = sweeps[*job.sweep];
            first = job;
            if (!job.replaced)
                progress.add(job);
        }
    });
    list.sweeps.emplace();
    for (auto& [id, sweep] : sweeps)
        list.sweeps->push_back(FoldedSweep::of(std::move(sweep.first), sweep.second, std::nullopt));
    return list;
}

JobList fetchJobs(Client& client, const JobQuery& query) {
    PeekRequest request;
    fetchRows(client, query).visitFrom(0, [&](const JobRow& row, std::size_t) {
        return request.jobs.push_back(row.job()), true;
    });
    return peekAtJobs(client, request);
}

} // namespace pitwall
