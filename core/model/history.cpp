#include "core/model/history.h"

#include <algorithm>

namespace pitwall {
namespace {

// Samples come a second apart, so a longer silence means that one was missed.
constexpr Duration longestStep(1900);

} // namespace

void LoadHistory::add(const LoadSample& sample) {
    for (auto& [name, points] : m_series) {
        // Points ahead of the sample are from before the clock was set back.
        points.erase(std::ranges::lower_bound(points, sample.time, {}, &LoadPoint::time), points.end());
        points.erase(points.begin(), std::ranges::lower_bound(points, sample.time - span, {}, &LoadPoint::time));
    }
    for (const auto& [name, percent] : sample.percent)
        m_series[name].push_back({sample.time, percent});
    std::erase_if(m_series, [](const auto& series) { return series.second.empty(); });
}

std::vector<std::vector<LoadPoint>> LoadHistory::stretches(const std::string& series, TimePoint from,
                                                           TimePoint to) const {
    std::vector<std::vector<LoadPoint>> found;
    const auto points = m_series.find(series);
    if (points == m_series.end())
        return found;
    for (const LoadPoint& point : points->second) {
        if (point.time < from || point.time > to)
            continue;
        if (found.empty() || point.time - found.back().back().time > longestStep)
            found.emplace_back();
        found.back().push_back(point);
    }
    return found;
}

std::vector<LoadSample> LoadHistory::samples() const {
    std::map<TimePoint, std::map<std::string, double>> byTime;
    for (const auto& [name, points] : m_series) {
        for (const LoadPoint& point : points)
            byTime[point.time][name] = point.percent;
    }
    std::vector<LoadSample> all;
    all.reserve(byTime.size());
    for (auto& [time, percent] : byTime)
        all.push_back({time, std::move(percent)});
    return all;
}

} // namespace pitwall
