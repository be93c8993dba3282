#include "core/engine/requests/requests.h"
#include "core/protocol/cluster_messages.h"

namespace pitwall {

void serveSettings(Router& router, Configuration& configuration, Retention& retention, DaskAutoscaler& dask,
                   DeviceMonitor& monitor, Subscriptions& subscriptions) {
    router.on<ConfigureRequest>([&](const ConfigureRequest& request, const Reply<Settings>& reply) {
        monitor.afterFreshSample([&, request, reply] {
            reply.with([&] {
                configuration.change(request);
                subscriptions.publishMachine();
                if (request.keepJobs)
                    retention.applySetting();
                return configuration.settings();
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
