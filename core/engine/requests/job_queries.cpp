#include "core/engine/requests/requests.h"
#include "core/protocol/cluster_messages.h"

namespace pitwall {

void serveJobQueries(Router& router, JobLists& lists, JobViews& views, const JobQueue& queue, Backends& backends,
                     Subscriptions& subscriptions) {
    router.on<ListRequest>(
        [&](const ListRequest& request, const Reply<JobList>& reply) {
            onceJobsAreKnown(backends, {}, true, reply, [=, &lists] { lists.page(request, reply); });
        },
        Router::Pace::Bulky);

    router.on<ShowRequest>(
        [&](const ShowRequest& request, const Reply<JobList>& reply) {
            onceJobsAreKnown(backends, request.ids, true, reply, [=, &lists, &queue] {
                auto jobs = queue.resolve(request.ids, true);
                jobs.resize(std::min<std::size_t>(jobs.size(), maxJobsPerPage));
                lists.show(std::move(jobs), reply);
            });
        },
        Router::Pace::Bulky);

    router.on<ForeignJobsRequest>([&](const ForeignJobsRequest&, const Reply<JobList>& reply) {
        backends.afterFirstAnswersOfQueues([=, &backends] { reply(JobList{backends.foreignJobs()}); });
    });

    router.on<SpecRequest>(
        [&](const SpecRequest& request, const Reply<JobSpec>& reply) { reply(views.spec(request.id)); });

    router.on<UnfinishedRequest>(
        [&](const UnfinishedRequest&, const Reply<Affected>& reply) { reply(Affected{queue.unfinishedJobs()}); },
        Router::Pace::Bulky);

    router.on<WaitRequest>(
        [&](const WaitRequest& request, const Reply<WaitOutcome>& reply) {
            onceJobsAreKnown(backends, request.ids, false, reply, [=, &subscriptions, &queue] {
                subscriptions.addWaiter(queue.resolve(request.ids, true), reply);
            });
        },
        Router::Pace::Patient);
}

} // namespace pitwall
