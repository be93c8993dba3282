#pragma once

#include "app/cli/command.h"
#include "core/protocol/submission_messages.h"

namespace pitwall::cli {

/// Prints what a cluster would get, or for this machine the request with its runs.
void printDryRun(Client& client, SubmitRequest request);
/// For `awaitStart`: says why the job waits, whenever that changes.
std::function<void(const Job&)> waitingReporter();

/// Prints the new ids, and any warnings.
void reportSubmission(const Submitted& submitted, bool json);

} // namespace pitwall::cli
