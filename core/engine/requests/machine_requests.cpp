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

void servePrometheus(Router& router, std::function<void(Receiver<std::string>)> render, DeviceMonitor& monitor,
                     Backends& backends) {
    router.on<PrometheusRequest>(
        [render = std::move(render), &monitor, &backends](const PrometheusRequest&,
                                                          const Reply<PrometheusReply>& reply) {
            const auto answer = [reply](const Result<std::string>& text) {
                text ? reply(PrometheusReply{*text}) : reply(text.error());
            };
            backends.look([=, &monitor] { monitor.afterFreshSample([=] { render(answer); }); });
        },
        Router::Pace::Bulky);
}

} // namespace pitwall
