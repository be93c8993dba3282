#pragma once

#include "core/health/failure_cause.h"
#include "core/process/attempt_record.h"
#include "core/scheduler/events.h"
#include "core/store/records.h"

namespace pitwall {

/// Writes how an attempt ended into the job's progress, and returns the state that this means. A record that has not
/// reached its end means that the supervisor or the machine died. `signs` needs only what the record and the log do not
/// hold.
JobState recordOutcome(JobRecord& job, const AttemptRecord& record, const std::string& logPath, FailureSigns signs);

/// Gives a failed attempt the cause that its exit, its log and `signs` point to.
void explainExit(JobProgress& progress, const std::string& logPath, FailureSigns signs);

Ending endingFor(JobState state);

} // namespace pitwall
