#include "core/model/timeline.h"
#include <algorithm>
#include <cmath>
#include <fmt/format.h>

namespace pitwall {

std::string_view titleOf(Metric metric) {
    constexpr auto titles = std::to_array<std::string_view>(
        {"Utilisation", "Memory", "Temperature", "Power", "Clock", "Memory clock", "CPU"});
    return titles[static_cast<std::size_t>(metric)];
}

std::string formatMetric(Metric metric, double value) {
    constexpr auto units = std::to_array<std::string_view>({"%", "", "°C", "W", "MHz", "MHz", "%"});
    return metric == Metric::Memory ? formatBytes(std::llround(value))
                                    : fmt::format("{:.0f} {}", value, units[static_cast<std::size_t>(metric)]);
}

std::optional<double> readingOf(const Readings& readings, Metric metric) {
    const std::array<std::optional<double>, enumNames(Metric{}).size()> values{
        readings.utilizationPercent, readings.memoryUsedBytes, readings.temperatureCelsius,
        readings.powerWatts,         readings.smClockMhz,      readings.memoryClockMhz};
    return values[static_cast<std::size_t>(metric)];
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
