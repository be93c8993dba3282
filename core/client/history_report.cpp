#include "core/client/history_report.h"

#include "core/protocol/machine_messages.h"

#include <set>

namespace pitwall {

Result<HistoryReport> historyReport(Client& client, TimePoint from, TimePoint to, std::optional<Duration> step,
                                    const std::vector<JobId>& jobs) {
    constexpr std::int64_t usualSteps = 3600;
    return tryCall([&] {
        Machine machine = client.call(MachineRequest{.withReadings = true}).orThrow();
        HistoryRequest request{.from = from, .to = to, .withSpans = true};
        const auto ask = [&](const std::string& subject, const auto& metrics) {
            for (const Metric metric : metrics)
                request.series.push_back({subject, metric});
        };
        ask(std::string(hostSubject), processMetrics);
        const auto isSampled = [](const Device& device) {
            return device.source == ReadingSource::Sampler || device.source == ReadingSource::Pod ||
                   device.source == ReadingSource::Prometheus;
        };
        for (const Device& device : machine.devices) {
            if (device.isMetered() && !isSampled(device))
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

        Timeline timeline = client.call(request).orThrow();

        // A cluster's cards may be thousands, of which only some have been read. They get a request of their own.
        std::set<std::string> sampled;
        for (const Span& span : timeline.spans) {
            if (span.job || span.health == Health::Healthy)
                sampled.insert(span.subject);
        }
        request = {timeline.from, timeline.to, (timeline.to - timeline.from) / timeline.step};
        for (const Device& device : machine.devices) {
            const bool fits =
                std::ssize(request.series) + std::ssize(clusterMetrics) <= HistoryRequest::maxValues / request.steps;
            if (fits && device.host && device.isGpu() &&
                (isSampled(device) || (!device.isMetered() && sampled.contains(device.id))))
                ask(device.id, clusterMetrics);
        }
        if (!request.series.empty())
            std::ranges::move(client.call(request).orThrow().series, std::back_inserter(timeline.series));

        HistoryReport report{.pitwallVersion = PITWALL_VERSION,
                             .exportedAt = wallClock(),
                             .hostName = machine.hostName,
                             .simulated = machine.simulated,
                             .devices = std::move(machine.devices),
                             .events = client.call(EventsRequest{}).orThrow().events,
                             .timeline = std::move(timeline)};
        std::erase_if(report.events, [&](const Event& event) {
            return event.time > to || (!event.ongoing && event.endedAt.value_or(event.time) < from);
        });
        return report;
    });
}

} // namespace pitwall
