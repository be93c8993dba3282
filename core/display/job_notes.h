#pragma once

#include "core/model/sweep_progress.h"

namespace pitwall {

/// The one thing worth knowing beside a job's state: why it waits, what is left, or how it ended.
std::string noteOn(const Job& job);
/// "72 % · 14 min left · val_loss 0.248", or as much of that as is known.
std::string trainingText(const Job& job, bool withTimeLeft = false);
/// "12 of 60 done, 2 failed. About 48 min left." `lastJob` is the whole of the sweep's `last`.
std::string noteOn(const SweepProgress& sweep, const std::optional<Job>& lastJob);

/// The sentence that follows a waiting reason when this process is in the way.
std::string ignoreAdvice(int pid);
/// With no `blockingPids`, and so with no advice about them: for where that command would not help.
Job withoutIgnoreAdvice(Job job);

/// What another machine's engine wrote, with "job 4" as "job lab:4". Here, 4 is some other job.
std::string withIdsOn(std::string_view target, std::string text);
/// "It would pre-empt job 4, …".
std::string preemptionWarning(const std::vector<std::string>& victims);

/// How long a job has run: as `formatDuration`, but to the second while it is short.
std::string elapsedText(Duration elapsed);

} // namespace pitwall
