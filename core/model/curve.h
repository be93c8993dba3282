#pragma once

#include "core/model/training.h"

#include <span>

namespace pitwall {

/// Neighbouring points of a metric, summed up. Its step and time are the last one's.
struct CurveBucket {
    std::int64_t step = 0;
    std::int64_t time = 0;
    /// Of the finite points, or NaN if there are none.
    double mean = 0;
    double lowest = 0;
    double highest = 0;
    std::int64_t finitePoints = 0;

    static CurveBucket of(const MetricPoint& point);
    void add(const CurveBucket& later);
};

/// Merges neighbours until there are no more than `most`. No spike is lost, as each keeps its extremes.
std::vector<CurveBucket> coarsened(std::vector<CurveBucket> buckets, std::size_t most);

} // namespace pitwall
