#include "core/engine/requests/requests.h"

namespace pitwall {

void serveMetrics(Router& router, RunTracker& runs, const JobQueue& queue) {
    router.on<ReadMetricsRequest>([&](const ReadMetricsRequest& request, const Reply<Affected>& reply) {
        const Affected named{queue.resolve(request.ids)};
        if (named.jobs.size() > ReadMetricsRequest::mostJobs)
            return reply(badInput(fmt::format("the limit is {} runs at a time", ReadMetricsRequest::mostJobs)));
        runs.open(named.jobs, std::nullopt, [=] { reply(named); });
    });

    router.on<PointsRequest>(
        [&](const PointsRequest& request, const Reply<PointList>& reply) { runs.points(request, reply); },
        Router::Pace::Bulky);

    router.on<CurvesRequest>(
        [&](const CurvesRequest& request, const Reply<Curves>& reply) { runs.curves(request, reply); },
        Router::Pace::Bulky);
}

} // namespace pitwall
