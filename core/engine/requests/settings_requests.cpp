#include "core/engine/requests/requests.h"
#include "core/protocol/cluster_messages.h"

namespace pitwall {

void serveSettings(Router& router, Configuration& configuration, Retention& retention, DaskAutoscaler& dask,
                   DeviceMonitor& monitor, Subscriptions& subscriptions) {
    router.on<ConfigureRequest>([&](const ConfigureRequest& request, const Reply<Settings>& reply) {
        monitor.afterFreshSample([&, request, reply] {
            reply.unlessDone([&] {
                configuration.change(request);
                if (request.keepJobs)
                    retention.applySetting();
                const auto answer = [&, reply] {
                    subscriptions.publishMachine();
                    reply(configuration.settings());
                };
                // The driver has been let go or taken back only once a sample says so.
                request.releaseDriver ? monitor.afterFreshSample(answer) : answer();
            });
        });
    });

    router.on<TargetRequest>([&](const TargetRequest& request, const Reply<Done>& reply) {
        configuration.change(request);
        subscriptions.publishMachine();
        reply(Done{});
    });

    router.on<ScaleDaskRequest>([&](const ScaleDaskRequest& request, const Reply<Done>& reply) {
        dask.scale(request.name, request.size);
        subscriptions.publishMachine();
        reply(Done{});
    });
}

} // namespace pitwall
