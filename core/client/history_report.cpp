#include "core/client/history_report.h"

#include "core/protocol/machine_messages.h"

namespace pitwall {

Result<HistoryReport> historyReport(Client& client, TimePoint from, TimePoint to, std::optional<Duration> step,
                                    const std::vector<JobId>& jobs) {
    constexpr std::int64_t usualSteps = 3600;
    return tryCall([&] {
        Machine machine = client.call(MachineRequest{}).orThrow();
        HistoryRequest request{.from = from, .to = to, .withSpans = true};
        const auto ask = [&](const std::string& subject, const auto& metrics) {
            for (const Metric metric : metrics)
                request.series.push_back({subject, metric});
        };
        ask(std::string(hostSubject), processMetrics);
        for (const Device& device : machine.devices) {
            if (device.isMetered())
                ask(device.id, metricsOf(device.readings));
        }
        for (const JobId job : jobs)
            ask(subjectOf(job), processMetrics);
        request.steps = step ? (to - from + *step - Duration(1)) / *step
                             : std::min(usualSteps, HistoryRequest::maxValues / std::ssize(request.series));
        // A step that is fine enough for the usual metrics is not refused because a card has more.
        if (request.steps > HistoryRequest::maxValues / std::ssize(request.series))
            std::erase_if(request.series,
                          [](const SeriesKey& key) { return std::ranges::count(activityMetrics, key.metric) > 0; });

        HistoryReport report{.pitwallVersion = PITWALL_VERSION,
                             .exportedAt = wallClock(),
                             .hostName = machine.hostName,
                             .simulated = machine.simulated,
                             .devices = std::move(machine.devices),
                             .events = client.call(EventsRequest{}).orThrow().events,
                             .timeline = client.call(request).orThrow()};
        std::erase_if(report.events, [&](const Event& event) {
            return event.time > to || (!event.ongoing && event.endedAt.value_or(event.time) < from);
        });
        return report;
    });
}

} // namespace pitwall
