#include "core/engine/requests/requests.h"
#include "core/protocol/cluster_messages.h"

namespace pitwall {
namespace {

constexpr Duration patienceForMetrics(500);

} // namespace

void serveJobQueries(Router& router, JobLists& lists, JobViews& views, RunTracker& runs, const JobQueue& queue,
                     Backends& backends, Subscriptions& subscriptions) {
    router.on<ListRequest>(
        [&](const ListRequest& request, const Reply<JobList>& reply) {
            onceJobsAreKnown(queue, backends, {}, true, reply,
                             [=, &lists, &views, outlet = router.outletTo(reply.client())] {
                                 views.afterCatchingUp([=, &lists] { lists.page(request, outlet, reply); });
                             });
        },
        Router::Pace::Bulky);

    router.on<ShowRequest>(
        [&](const ShowRequest& request, const Reply<JobList>& reply) {
            onceJobsAreKnown(queue, backends, request.ids, true, reply, [=, &lists, &views, &runs, &queue, &backends] {
                auto jobs = queue.resolve(request.ids, true);
                jobs.resize(std::min<std::size_t>(jobs.size(), maxJobsPerPage));
                for (const JobId job : jobs) {
                    if (Backend* backend = backends.of(job))
                        backend->show(job);
                }
                // A job that is looked at alone gets its metrics, even if it is older than they are.
                const auto opened = jobs.size() == 1 ? jobs : std::vector<JobId>();
                runs.open(opened, patienceForMetrics,
                          [=, &lists, &views] { views.afterCatchingUp([=, &lists] { lists.show(jobs, {}, reply); }); });
            });
        },
        Router::Pace::Bulky);

    router.on<PeekRequest>(
        [&](const PeekRequest& request, const Reply<JobList>& reply) {
            if (std::max(request.jobs.size(), request.sweeps.size()) > maxJobsPerPage)
                return reply(
                    badInput(fmt::format("at most {} jobs and sweeps can be asked for at once", maxJobsPerPage)));
            lists.show(request.jobs, request.sweeps, reply);
        },
        Router::Pace::Bulky);
    router.on<RowsRequest>([&](const RowsRequest& request, const Reply<Done>& reply) {
        lists.rows(request.query, router.outletTo(reply.client()), reply);
    });
    router.on<ForeignJobsRequest>([&](const ForeignJobsRequest&, const Reply<JobList>& reply) {
        backends.lookAtQueues([=, &backends] { reply(JobList{backends.foreignJobs()}); });
    });

    router.on<SpecRequest>(
        [&](const SpecRequest& request, const Reply<JobSpec>& reply) { reply(views.spec(request.id)); });

    router.on<UnfinishedRequest>(
        [&](const UnfinishedRequest&, const Reply<Affected>& reply) { reply(Affected{queue.unfinishedJobs()}); },
        Router::Pace::Bulky);

    router.on<WaitRequest>(
        [&](const WaitRequest& request, const Reply<WaitOutcome>& reply) {
            onceJobsAreKnown(queue, backends, request.ids, false, reply, [=, &subscriptions, &queue] {
                subscriptions.addWaiter(queue.resolve(request.ids, true), reply);
            });
        },
        Router::Pace::Patient);
}

} // namespace pitwall
