#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>
#include <fmt/format.h>
#include <functional>
#include <vector>

namespace pitwall::test {

using Measure = std::function<double()>;

inline double millisecondsOn(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

inline double millisecondsOf(const std::function<void()>& work) {
    const double start = millisecondsOn(CLOCK_MONOTONIC);
    work();
    return millisecondsOn(CLOCK_MONOTONIC) - start;
}

inline void report(std::string_view what, double value, std::string_view unit, std::string_view target) {
    fmt::print("{:56} {:8.2f} {}  (target: {})\n", what, value, unit, target);
    (void)std::fflush(stdout);
}

inline double medianOf(std::vector<double> values) {
    std::ranges::sort(values);
    return values.at(values.size() / 2);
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
    fmt::print("{:56} {:8.2f} against {:7.2f} {:3} {:7.3f}×  (target: {})\n", what, medianOf(ours), medianOf(theirs),
               unit, medianOf(ours) / medianOf(theirs), target);
    (void)std::fflush(stdout);
}

} // namespace pitwall::test
