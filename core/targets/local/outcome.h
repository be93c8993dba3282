#pragma once

#include "core/process/attempt_record.h"
#include "core/store/records.h"
#include "core/targets/attempt_sink.h"

namespace pitwall {

/// How an attempt ended, as far as its supervisor's record tells. A record that has not reached its end means that the
/// supervisor or the machine died. A failure that has no cause yet is for `explainExit`.
AttemptEnd outcomeOf(const JobRecord& job, const AttemptRecord& record);

} // namespace pitwall
