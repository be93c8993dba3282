#pragma once

#include "app/cli/command.h"
#include "core/protocol/submission_messages.h"

namespace pitwall::cli {

/// Prints what a cluster would get, or for this machine the request with its runs.
void printDryRun(Client& client, SubmitRequest request);
/// Prints the new ids, and any warnings.
void reportSubmission(const Submitted& submitted, bool json);

} // namespace pitwall::cli
