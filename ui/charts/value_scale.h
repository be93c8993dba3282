#pragma once

#include <vector>

namespace pitwall {

/// An axis that covers a range of values, with round numbers to mark.
struct ValueScale {
    double low = 0;
    double high = 1;
    bool isLogarithmic = false;
    std::vector<double> ticks;

    /// A logarithmic one needs `lowest` above zero.
    static ValueScale covering(double lowest, double highest, bool isLogarithmic, int mostTicks);

    /// From 0 at `low` to 1 at `high`.
    double shareOf(double value) const;
};

} // namespace pitwall
