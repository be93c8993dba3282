#pragma once

#include "core/client/client.h"
#include "core/display/results.h"

namespace pitwall {

/// With all that the jobs have written so far.
Result<Results> fetchResults(Client& client, const Selection& ids);

struct ExportedPoint {
    std::int64_t step = 0;
    MetricValue value;
    std::optional<TimePoint> time;

    static void describe(auto& self, auto&& key) {
        key("step", self.step);
        key("value", self.value);
        key("time", self.time);
    }
};
using PointsByMetric = std::map<std::string, std::vector<ExportedPoint>>;

/// Every point of the job's metrics.
Result<PointsByMetric> fetchPoints(Client& client, const Job& job);
/// A row for each point.
std::string csvOf(const PointsByMetric& metrics);

} // namespace pitwall
