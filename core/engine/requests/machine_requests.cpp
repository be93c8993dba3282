#include "core/engine/requests/requests.h"

namespace pitwall {

void serveMachine(Router& router, MachineSource machine, JobViews& views, DeviceMonitor& monitor, Backends& backends,
                  Subscriptions& subscriptions) {
    router.on<MachineRequest>([machine, &views, &monitor, &backends](const MachineRequest&,
                                                                     const Reply<Machine>& reply) {
        views.afterEstimates([=, &monitor, &backends] { answerFromFreshReading(monitor, backends, reply, machine); });
    });

    router.on<WatchRequest>([&](const WatchRequest&, const Reply<Done>& reply) {
        reply(Done{});
        subscriptions.addWatcher(reply.client());
    });

    router.on<NodeChangeRequest>([&](const NodeChangeRequest& request, const Reply<Done>& reply) {
        backends.refresh(request);
        reply(Done{});
    });
}

} // namespace pitwall
