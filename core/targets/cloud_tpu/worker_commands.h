#pragma once

#include "core/base/environment.h"
#include "core/base/result.h"
#include "core/model/target.h"

#include <stop_token>

// How a job is given its node, and how it is run on that node's workers. `token` is the attempt's.

namespace pitwall {

/// The node must be ready.
Environment nodeVariables(const TpuNode& node, bool onWorkers);

/// Runs `command` on every worker, with only `variables` added to the worker's own, and shows its output.
std::vector<std::string> workerRunCommand(const Target& target, const TpuName& node, const std::string& token,
                                          const std::vector<std::string>& command, const Environment& variables,
                                          const std::optional<std::string>& directory);

/// Ends whatever that command started. It blocks, and succeeds once no worker has a process of it left.
Status killOnWorkers(const Target& target, const TpuName& node, const std::string& token, Duration grace,
                     const Environment& environment, const std::stop_token& stop);

} // namespace pitwall
