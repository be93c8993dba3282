#pragma once

#include "core/bench/bench_report.h"
#include "core/model/job_spec.h"

namespace pitwall {

// A job benchmark is a shell script, so that it needs nothing of Pitwall's wherever it runs.

struct RoundPlan {
    /// The dataset's items that were drawn, each as a job of its own.
    std::map<std::int64_t, JobSpec> items;
    /// The items of each round.
    std::vector<std::vector<std::int64_t>> rounds;
    /// So many rounds at the start are untimed, and their failure does not end the benchmark.
    std::size_t warmUps = 0;
    /// What sets each item apart, if they are compared. Then no failure ends the benchmark.
    std::map<std::int64_t, std::string> settings;
};

/// The one job that runs every round with the resources of `spec`.
JobSpec jobForRounds(const JobSpec& spec, const RoundPlan& plan, const std::string& mark);

struct RoundOutcome {
    double seconds = 0;
    std::vector<int> exitCodes;
};

/// Reads the words that the script prints after each round.
std::optional<RoundOutcome> readRoundOutcome(const std::vector<std::string>& words);

} // namespace pitwall
