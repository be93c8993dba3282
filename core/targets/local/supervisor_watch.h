#pragma once

#include "core/process/attempt_record.h"

namespace pitwall {

/// Continues a supervisor that has been suspended, as it would hold up its job's output, limits and kill. Returns what
/// to tell the user, if anything. `stopUnansweredFor` is how long ago it was told to stop a job that still runs.
std::optional<std::string> checkSupervisor(const AttemptRecord& record, Duration stopUnansweredFor);

} // namespace pitwall
