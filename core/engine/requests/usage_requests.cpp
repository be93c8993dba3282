#include "core/engine/requests/requests.h"

namespace pitwall {

void serveUsage(Router& router, UsageKeeper& usage, const JobQueue& queue, Backends& backends) {
    router.on<UsageRequest>(
        [&](const UsageRequest& request, const Reply<UsageReport>& reply) {
            backends.lookAtQueues([=, &usage] { reply.unlessDone([&] { usage.report(request, reply); }); });
        },
        Router::Pace::Bulky);

    router.on<SampleRequest>([&](const SampleRequest& request, const Reply<Done>& reply) {
        onceJobsAreKnown(queue, backends, {request.id}, false, reply, [=, &queue, &backends] {
            const auto jobs = queue.resolve({request.id}, true);
            if (jobs.size() > 1)
                return reply(badInput(fmt::format("{} names {} jobs; name one of them", request.id, jobs.size())));
            if (!isForeign(jobs.front()))
                return reply(
                    badInput("a job that Pitwall started is watched already, unless its target has --no-sampler"));
            backends.of(jobs.front())->startSampler(jobs.front(), reply);
        });
    });
}

} // namespace pitwall
