#include "core/model/timeline.h"
#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace pitwall {

std::string_view titleOf(Metric metric) {
    constexpr auto titles =
        std::to_array<std::string_view>({"Utilisation", "Memory", "Temperature", "Power", "Clock", "Memory clock",
                                         "CPU", "SM activity", "Tensor activity", "PCIe traffic", "NVLink traffic"});
    return titles[static_cast<std::size_t>(metric)];
}

std::string formatMetric(Metric metric, double value) {
    constexpr auto units =
        std::to_array<std::string_view>({"%", "", "°C", "W", "MHz", "MHz", "%", "%", "%", "/s", "/s"});
    const std::string_view unit = units[static_cast<std::size_t>(metric)];
    return isInBytes(metric) ? formatBytes(std::llround(value)).append(unit) : fmt::format("{:.0f} {}", value, unit);
}

std::optional<double> readingOf(const Readings& readings, Metric metric) {
    const Activity& activity = readings.activity;
    const std::array<std::optional<double>, enumNames(Metric{}).size()> values{readings.utilizationPercent,
                                                                               readings.memoryUsedBytes,
                                                                               readings.temperatureCelsius,
                                                                               readings.powerWatts,
                                                                               readings.smClockMhz,
                                                                               readings.memoryClockMhz,
                                                                               std::nullopt,
                                                                               activity.smPercent,
                                                                               activity.tensorPercent,
                                                                               activity.pcieBytesPerSecond,
                                                                               activity.nvlinkBytesPerSecond};
    return values[static_cast<std::size_t>(metric)];
}

std::vector<Metric> metricsOf(const Readings& readings) {
    std::vector<Metric> metrics(deviceMetrics.begin(), deviceMetrics.end());
    std::ranges::copy_if(activityMetrics, std::back_inserter(metrics),
                         [&](Metric metric) { return readingOf(readings, metric).has_value(); });
    return metrics;
}

std::vector<std::pair<std::size_t, std::size_t>> Series::stretches() const {
    std::vector<std::pair<std::size_t, std::size_t>> runs;
    for (std::size_t index = 0; index < mean.size(); ++index) {
        if (mean[index] && (index == 0 || !mean[index - 1]))
            runs.emplace_back(index, index);
        if (mean[index])
            ++runs.back().second;
    }
    return runs;
}

const Series* Timeline::find(const SeriesKey& key) const {
    const auto found = std::ranges::find(series, key, &Series::key);
    return found == series.end() ? nullptr : &*found;
}

} // namespace pitwall
