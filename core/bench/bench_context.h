#pragma once

#include "core/bench/bench_report.h"
#include "core/client/client.h"
#include "core/model/machine.h"
#include "core/model/submitter.h"
#include "core/protocol/health_messages.h"

#include <stop_token>

namespace pitwall {

/// What every benchmark runs with. Benchmarks block, and throw ErrorException when they are refused or cancelled.
class BenchContext {
public:
    using ProgressReceiver = std::function<void(const std::string&, std::optional<double>)>;

    BenchContext(Client& engine, StatePaths statePaths, Submitter inherited, std::stop_token cancellation,
                 ProgressReceiver receiver)
        : client(engine), paths(std::move(statePaths)), submitter(std::move(inherited)), stop(std::move(cancellation)),
          m_receiver(std::move(receiver)) {}

    /// Takes a sentence, and the share that is done if that is known.
    void progress(const std::string& text, std::optional<double> share) const { m_receiver(text, share); }
    void throwIfCancelled() const;

    Client& client;
    StatePaths paths;
    Submitter submitter;
    std::stop_token stop;

private:
    ProgressReceiver m_receiver;
};

/// A report with the set-up filled in, less the devices. `directory` is where the commit is looked for.
BenchReport beginReport(BenchKind kind, const Machine& machine, const BenchContext& context,
                        const std::string& directory);

} // namespace pitwall
