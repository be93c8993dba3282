#pragma once

#include "core/bench/bench_context.h"
#include "core/model/job_spec.h"

namespace pitwall {

/// As the user typed them. Blank is the default.
struct JobBenchmarkOptions {
    FieldText rounds;
    FieldText concurrency;
    FieldText seed;
    /// A JSON file with a list of objects, each the parameters of a run. Without it the dataset is the spec's grid.
    FieldText dataset;
    bool skipsWarmUp = false;
    bool comparesSettings = false;
};

struct JobBenchmark {
    static constexpr int usualRounds = 10;

    /// Checks the options. An error names the one at fault.
    static Result<JobBenchmark> plan(JobSpec spec, const JobBenchmarkOptions& options,
                                     std::optional<JobId> inheritFrom = {});
    BenchReport run(const BenchContext& context) const;

    JobSpec spec;
    std::optional<JobId> inheritFrom;
    int rounds = usualRounds;
    int concurrency = 1;
    int seed = 0;
    bool warmsUp = true;
    std::optional<std::string> dataset;
    /// Each item gets all of the rounds and a result of its own, in place of being drawn into one.
    bool comparesSettings = false;
};

/// Works out the score and the measurements from the report's rounds.
void scoreRounds(BenchReport& report);

} // namespace pitwall
