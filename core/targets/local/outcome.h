#pragma once

#include "core/process/run_record.h"
#include "core/store/records.h"

namespace pitwall {

/// Writes how an attempt ended into the job's progress, and returns the state that this means. A record that has not
/// reached its end means that the supervisor or the machine died.
JobState recordOutcome(JobRecord& job, const RunRecord& record, const std::string& logPath);

} // namespace pitwall
