#pragma once

#include "core/bench/bench_context.h"

namespace pitwall {

/// As the user typed them, with the meanings that they have in Ray's test_scheduling.py.
struct SchedulerBenchmarkOptions {
    FieldText actors;
    FieldText actorsPerNode;
    FieldText tasks;
    FieldText cpusPerTask;
    FieldText taskSeconds;
    FieldText repeat;
};

/// Actors submit tasks to an engine of its own, which is the real one on a fresh state folder beside the user's.
struct SchedulerBenchmark {
    /// Checks the options and fills in the defaults. An error names the one at fault.
    static Result<SchedulerBenchmark> plan(const SchedulerBenchmarkOptions& options, const Machine& machine);
    BenchReport run(const BenchContext& context) const;

    /// The options' part of the result.
    SchedulerResult terms;
    int repeat = 1;
};

/// Fills the report from the repeats. Its top-level figures are those of the one with the median runtime.
void summarizeScheduling(std::vector<SchedulerResult> repeats, BenchReport& report);

} // namespace pitwall
