#include "core/model/curve.h"

#include <cmath>

namespace pitwall {

CurveBucket CurveBucket::of(const MetricPoint& point) {
    const bool isFinite = std::isfinite(point.value);
    const double value = isFinite ? point.value : NAN;
    return {point.step, point.time, value, value, value, isFinite ? 1 : 0};
}

void CurveBucket::add(const CurveBucket& later) {
    step = later.step;
    time = later.time;
    if (later.finitePoints == 0)
        return;
    const double share =
        static_cast<double>(later.finitePoints) / static_cast<double>(finitePoints + later.finitePoints);
    mean = finitePoints == 0 ? later.mean : mean * (1 - share) + later.mean * share;
    lowest = std::fmin(lowest, later.lowest);
    highest = std::fmax(highest, later.highest);
    finitePoints += later.finitePoints;
}

std::vector<CurveBucket> coarsened(std::vector<CurveBucket> buckets, std::size_t most) {
    if (buckets.size() <= most)
        return buckets;
    const std::size_t width = (buckets.size() + most - 1) / most;
    for (std::size_t index = 1; index < buckets.size(); ++index) {
        if (index % width == 0)
            buckets[index / width] = buckets[index];
        else
            buckets[index / width].add(buckets[index]);
    }
    buckets.resize((buckets.size() + width - 1) / width);
    return buckets;
}

} // namespace pitwall
