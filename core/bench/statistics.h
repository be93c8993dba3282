#pragma once

#include <vector>

namespace pitwall {

/// Interpolated between neighbours. `share` is from 0 to 1, and there must be a value.
double percentile(std::vector<double> values, double share);

/// The two-sided p-value of the Mann–Whitney test: how likely chance alone is to set two samples this far apart.
double chanceOfDifference(const std::vector<double>& first, const std::vector<double>& second);

} // namespace pitwall
