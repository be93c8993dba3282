#pragma once

#include <algorithm>
#include <chrono>
#include <fmt/format.h>
#include <functional>
#include <vector>

namespace pitwall::test {

using Measure = std::function<double()>;

inline double millisecondsOf(const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

/// Prints the medians of several rounds. The two sides take turns, so that both meet the same noise.
inline void compare(std::string_view what, std::string_view unit, const Measure& subject, const Measure& baseline,
                    std::string_view target) {
    constexpr int rounds = 7;
    std::vector<double> ours;
    std::vector<double> theirs;
    for (int round = 0; round < rounds; ++round) {
        ours.push_back(subject());
        theirs.push_back(baseline());
    }
    std::ranges::sort(ours);
    std::ranges::sort(theirs);
    fmt::print("{:56} {:8.2f} against {:7.2f} {:3} {:7.3f}×  (target: {})\n", what, ours[rounds / 2],
               theirs[rounds / 2], unit, ours[rounds / 2] / theirs[rounds / 2], target);
    (void)std::fflush(stdout);
}

} // namespace pitwall::test
