#pragma once

// What the backends share in saying how an attempt ended.

#include "core/health/failure_cause.h"
#include "core/targets/attempt_sink.h"

namespace pitwall {

Ending endingFor(JobState state);
/// For an attempt that ends now, with no exit of its own.
AttemptEnd endedBy(JobProgress progress, JobState state, CauseKind kind, std::string cause);

/// Gives a failed attempt the cause that its exit, the end of its log and `signs` point to. It reads the log.
void explainExit(JobProgress& progress, const std::string& logPath, FailureSigns signs);
/// For a script, whose status is that of its last command: adds a warning if an earlier one seems to have crashed, or
/// was left running.
void questionSuccess(JobProgress& progress, const std::string& logPath);

} // namespace pitwall
