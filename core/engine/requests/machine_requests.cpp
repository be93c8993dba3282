#include "core/engine/requests/requests.h"

namespace pitwall {

void serveMachine(Router& router, MachineSource machine, JobViews& views, DeviceMonitor& monitor, Backends& backends,
                  Subscriptions& subscriptions) {
    router.on<MachineRequest>(
        [machine, &views, &monitor, &backends](const MachineRequest& request, const Reply<Machine>& reply) {
            const Task answer = [=, &views, &monitor, &backends] {
                views.afterEstimates(
                    [=, &monitor, &backends] { answerFromFreshReading(monitor, backends, reply, machine); });
            };
            request.withReadings ? backends.lookAtReadings(answer) : answer();
        });

    router.on<WatchRequest>([&](const WatchRequest& request, const Reply<Done>& reply) {
        reply(Done{});
        subscriptions.addWatcher(reply.client(), request.takesChanges);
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
            backends.lookAtReadings([=, &monitor] { monitor.afterFreshSample([=] { render(answer); }); });
        },
        Router::Pace::Bulky);
}

} // namespace pitwall
