#pragma once

#include "core/bench/bench_context.h"

namespace pitwall {

/// As the user typed them.
struct DeviceBenchmarkOptions {
    /// Numbers or UUIDs. Without them, every GPU that takes jobs.
    FieldText gpus;
    FieldText burnIn;
};

/// Runs the CUDA program as a job, and judges what it reports.
struct DeviceBenchmark {
    static constexpr Duration usualBurnIn = std::chrono::seconds(30);

    /// Refuses without real GPUs or without the program.
    static Result<DeviceBenchmark> plan(const DeviceBenchmarkOptions& options, const Machine& machine);
    BenchReport run(const BenchContext& context) const;

    std::vector<std::string> devices;
    Duration burnIn = usualBurnIn;
};

/// A sentence for each device that is well behind the others of its model.
std::vector<std::string> findLaggards(const BenchReport& report);

} // namespace pitwall
