#include "ui/charts/value_scale.h"

#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

constexpr double largestDrawn = 1e300;

/// 1, 2 or 5 times a power of ten.
double roundStep(double least) {
    const double power = std::pow(10, std::floor(std::log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

std::vector<double> evenTicks(double low, double high, int most) {
    const double step = roundStep((high - low) / most);
    std::vector<double> ticks;
    for (int index = 0; index <= most && (std::ceil(low / step) + index) * step <= high; ++index)
        ticks.push_back((std::ceil(low / step) + index) * step);
    return ticks;
}

std::vector<double> logarithmicTicks(double low, double high, int most) {
    const double decades = std::log10(high) - std::log10(low);
    if (decades < 0.7)
        return evenTicks(low, high, most);
    const auto multiples = decades * 3 <= most   ? std::vector{1, 2, 5}
                           : decades * 2 <= most ? std::vector{1, 3}
                                                 : std::vector{1};
    const int stride = static_cast<int>(std::ceil(decades / most));
    std::vector<double> ticks;
    for (int power = static_cast<int>(std::floor(std::log10(low))); power <= std::log10(high); power += stride) {
        for (const int multiple : multiples) {
            if (const double tick = multiple * std::pow(10, power); tick >= low && tick <= high)
                ticks.push_back(tick);
        }
    }
    return ticks;
}

} // namespace

ValueScale ValueScale::covering(double lowest, double highest, bool isLogarithmic, int mostTicks) {
    ValueScale scale{std::clamp(lowest, isLogarithmic ? 1 / largestDrawn : -largestDrawn, largestDrawn), 0,
                     isLogarithmic};
    scale.high = std::clamp(highest, scale.low, largestDrawn);
    if (scale.high - scale.low <= std::abs(scale.low) * 1e-12 + 1e-290) {
        const double room = std::abs(scale.low) < 1e-280 && !isLogarithmic ? 1 : std::abs(scale.low) / 2;
        scale.low -= room;
        scale.high += room;
    }
    scale.ticks = (isLogarithmic ? logarithmicTicks : evenTicks)(scale.low, scale.high, std::max(mostTicks, 2));
    return scale;
}

double ValueScale::shareOf(double value) const {
    if (isLogarithmic)
        return value <= 0 ? -1 : (std::log(value) - std::log(low)) / (std::log(high) - std::log(low));
    return (value - low) / (high - low);
}

} // namespace pitwall
