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
};

/// It guesses nothing: without a sign that it knows, the cause is the exit status.
Cause explainFailure(const FailureSigns& signs);

} // namespace pitwall
