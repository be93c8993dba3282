#pragma once

#include "core/bench/bench_report.h"
#include "core/client/client.h"
#include "core/model/machine.h"
#include "core/model/submitter.h"
#include "core/protocol/health_messages.h"

#include <stop_token>

namespace pitwall {

/// What every benchmark runs with. Benchmarks block, and throw ErrorException when they are refused or cancelled.
struct BenchContext {
    Client& client;
    StatePaths paths;
    Submitter submitter;
    std::stop_token stop;
    /// Takes a sentence, and the share that is done if that is known.
    std::function<void(const std::string&, std::optional<double>)> progress;

    void throwIfCancelled() const;
};

/// A report with the set-up filled in, less the devices. `directory` is where the commit is looked for.
BenchReport beginReport(BenchKind kind, const Machine& machine, const BenchContext& context,
                        const std::string& directory);

} // namespace pitwall
