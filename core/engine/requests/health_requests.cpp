#include "core/engine/requests/requests.h"
#include "core/targets/local/stray_processes.h"

namespace pitwall {

void serveHealth(Router& router, HealthMonitor& health, Recorder& recorder, StrayProcesses& strays,
                 Configuration& configuration, DeviceMonitor& monitor, Backends& backends, Subscriptions& subscriptions,
                 Journal& journal) {
    router.on<EventsRequest>([&](const EventsRequest&, const Reply<EventList>& reply) {
        answerFromFreshReading(monitor, backends, reply, [&health] { return EventList{health.events()}; });
    });

    router.on<AcknowledgeRequest>([&](const AcknowledgeRequest& request, const Reply<EventList>& reply) {
        answerWhenSaved(journal, reply, EventList{health.acknowledge(request.ids)});
    });

    router.on<ReturnRequest>([&](const ReturnRequest& request, const Reply<Done>& reply) {
        if (configuration.settings().driverReleasedUntil)
            configuration.change(ConfigureRequest{.releaseDriver = Duration()});
        monitor.afterFreshSample([&, request, reply] {
            reply.unlessDone([&] {
                health.returnToService(request.devices, monitor.samples());
                // The next sample carries the new verdict to the scheduler.
                monitor.afterFreshSample([&, reply] {
                    subscriptions.publishMachine();
                    answerWhenSaved(journal, reply, Done{});
                });
            });
        });
    });

    router.on<CorruptionRequest>([&](const CorruptionRequest& request, const Reply<Done>& reply) {
        const Device* device = monitor.find(request.device);
        if (!device)
            return reply(badInput(fmt::format("there is no device '{}'", abbreviated(request.device, 60))));
        if (const Device* peer = monitor.find(request.peer.value_or("")))
            health.reportBrokenPath(*device, *peer, request.evidence);
        else
            health.reportCorruption(*device, request.evidence);
        monitor.afterFreshSample([&, reply] { answerWhenSaved(journal, reply, Done{}); });
    });

    router.on<EndProcessRequest>(
        [&](const EndProcessRequest& request, const Reply<Done>& reply) { strays.end(request, reply); });

    router.on<HistoryRequest>(
        [&](const HistoryRequest& request, const Reply<Timeline>& reply) {
            recorder.read(request, [=, &backends](Result<Timeline> ours) {
                ours ? backends.completeHistory(request, std::move(*ours), reply) : reply(ours.error());
            });
        },
        Router::Pace::Bulky);
}

} // namespace pitwall
