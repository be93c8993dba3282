#pragma once

#include "core/model/job.h"

namespace pitwall {

struct Cause {
    CauseKind kind;
    std::string sentence;
};

/// Why a process that ended by itself failed, from its status and the last rows of its log. It guesses nothing:
/// without a line that it knows, the cause is the status.
Cause explainFailure(std::optional<int> exitCode, std::optional<int> signal, const std::vector<std::string>& lastRows);

} // namespace pitwall
