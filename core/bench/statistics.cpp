#include "core/bench/statistics.h"

#include <algorithm>
#include <cmath>

namespace pitwall {

double percentile(std::vector<double> values, double share) {
    std::ranges::sort(values);
    const double position = share * static_cast<double>(values.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], position - std::floor(position));
}

double chanceOfDifference(const std::vector<double>& first, const std::vector<double>& second) {
    std::vector<double> sorted = second;
    std::ranges::sort(sorted);
    double wins = 0;
    for (const double value : first) {
        const auto [low, high] = std::equal_range(sorted.begin(), sorted.end(), value);
        wins += static_cast<double>(low - sorted.begin()) + static_cast<double>(high - low) / 2;
    }
    // The normal approximation, with a continuity correction. Leaving ties out of the variance errs towards "noise".
    const auto pairs = static_cast<double>(first.size() * second.size());
    const double deviation = std::sqrt(pairs * static_cast<double>(first.size() + second.size() + 1) / 12);
    return std::erfc(std::max(0.0, std::abs(wins - pairs / 2) - 0.5) / deviation / std::sqrt(2.0));
}

} // namespace pitwall
