#pragma once

#include "core/model/event.h"
#include "core/model/job.h"

namespace pitwall {

/// What is known of a job that ended by itself and did not succeed.
struct FailureSigns {
    std::optional<int> exitCode;
    std::optional<int> signal;
    std::vector<std::string> lastRows;
    /// What happened to its devices while it ran.
    std::vector<Event> incidents;
    /// The kernel ended some process for lack of memory in the job's last seconds.
    bool kernelKilled = false;
};

struct Cause {
    CauseKind kind;
    std::string sentence;
    std::vector<std::string> evidence;
    /// Where more can be said than of any cause of its kind.
    std::optional<std::string> nextStep;
};

/// It guesses nothing: without a sign that it knows, the cause is the exit status.
Cause explainFailure(const FailureSigns& signs);
/// The exception that a log ends in, if nothing seems to have caught it.
std::optional<std::string> uncaughtErrorIn(const std::vector<std::string>& lastRows);

} // namespace pitwall
