#include "core/client/run_metrics.h"

#include "core/base/csv.h"
#include "core/protocol/metric_messages.h"

namespace pitwall {

Result<Results> fetchResults(Client& client, const Selection& ids) {
    return tryCall([&] {
        const std::vector<JobId> named = client.call(ReadMetricsRequest{ids}).orThrow().jobs;
        std::vector<Job> jobs;
        for (auto next = named.begin(); next != named.end();) {
            const auto first = std::exchange(next, next + std::min<std::ptrdiff_t>(named.end() - next, maxJobsPerPage));
            std::ranges::move(client.call(ShowRequest{selectionOf({first, next})}).orThrow().jobs,
                              std::back_inserter(jobs));
        }
        return Results::of(std::move(jobs));
    });
}

Result<PointsByMetric> fetchPoints(Client& client, const Job& job) {
    return tryCall([&] {
        PointsByMetric all;
        for (const auto& [name, latest] : job.training.metrics) {
            std::vector<ExportedPoint>& points = all[name];
            for (PointsRequest request{job.id, name};; request.fromStep = points.back().step + 1) {
                const PointList page = client.call(request).orThrow();
                for (std::size_t index = 0; index < page.steps.size(); ++index) {
                    const Duration time(page.times.at(index));
                    points.push_back({page.steps[index], page.values.at(index),
                                      time.count() == 0 ? std::nullopt : std::optional(TimePoint(time))});
                }
                if (page.steps.size() < PointsRequest::pageSize)
                    break;
            }
        }
        return all;
    });
}

std::string csvOf(const PointsByMetric& metrics) {
    std::string text = csvRow({"metric", "step", "value", "time"});
    for (const auto& [name, points] : metrics) {
        for (const ExportedPoint& point : points)
            text += csvRow({name, std::to_string(point.step), point.value.exactText(),
                            point.time ? formatTimestamp(*point.time) : ""});
    }
    return text;
}

} // namespace pitwall
