#pragma once

// Runs side by side, in the window and on the command line alike.

#include "core/model/job.h"

namespace pitwall {

struct RunResult {
    Job job;
    /// Its parameters and the options of its command, as far as they differ between the runs.
    Bindings differences;

    /// "lr=3e-4 batch=128", or else its name.
    std::string title() const;

    static void describe(auto& self, auto&& key) {
        key("id", self.job.id);
        key("name", self.job.name);
        key("state", self.job.state);
        key("params", self.job.parameters);
        key("differences", self.differences);
        key("metrics", self.job.training.metrics);
        key("progress", self.job.training.progress);
        key("code", self.job.code);
        key("cause", self.job.progress.cause);
        key("cause_kind", self.job.progress.causeKind);
        key("simulated", self.job.simulated);
    }
};

struct Results {
    std::vector<RunResult> runs;
    /// The names of the runs' differences.
    std::vector<std::string> parameters;
    /// The main one first.
    std::vector<std::string> metrics;
    Objective objective;

    /// In the order of their ids, or with an objective the best first.
    static Results of(std::vector<Job> jobs);

    /// By a metric or a parameter. Runs with no number for it come last either way.
    void sortBy(const std::string& column, bool descending);
    /// Of those that have not failed or been killed.
    std::optional<JobId> best() const;
    /// "24 runs: 6 running, 7 succeeded, 5 stopped early, 6 queued".
    std::string countsText() const;
    bool codeDiffers() const;
    /// "code frozen at 3f2a91c", or which runs had which code. Empty if nothing is known.
    std::string codeText() const;
    std::string csv() const;
};

/// Its parameters, and each `--option value` and `name=value` of its command.
Bindings settingsOf(const Job& job);

} // namespace pitwall
