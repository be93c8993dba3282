#pragma once

#include "core/bench/bench_report.h"

namespace pitwall {

enum class Change { Same, Better, Worse, /** There are too few samples to tell. */ Unclear };
constexpr auto enumNames(Change) {
    return std::to_array<std::string_view>({"same", "better", "worse", "unclear"});
}

struct Difference {
    Measurement before;
    Measurement after;
    /// Of the median. Unknown when it was zero.
    std::optional<double> percent;
    Change change = Change::Unclear;

    /// "−12 %, worse".
    std::string text() const;

    static void describe(auto& self, auto&& key) {
        key("before", self.before);
        key("after", self.after);
        key("percent", self.percent);
        key("change", self.change);
    }
};

struct Comparison {
    bool regression = false;
    std::string verdict;
    /// How the set-ups differ, and what disturbed either run.
    std::vector<std::string> warnings;
    std::vector<Difference> differences;

    static void describe(auto& self, auto&& key) {
        key("regression", self.regression);
        key("verdict", self.verdict);
        key("warnings", self.warnings);
        key("differences", self.differences);
    }
};

inline constexpr double usualThresholdPercent = 3;

/// A comparison's warnings, less those about `after` alone.
std::vector<std::string> warningsAboutBaseline(const BenchReport& before, const BenchReport& after);
/// A change is real if it is above the threshold and the samples rule out chance.
Result<Comparison> compareReports(const BenchReport& before, const BenchReport& after,
                                  double thresholdPercent = usualThresholdPercent);

} // namespace pitwall
