#pragma once

#include "core/model/job.h"

namespace pitwall {

/// Options of `run` that ask for less, where a job that succeeded used far less than it asked for. `nodes` is how many
/// it asked for. Nothing is said of a resource that was read for too little of the run.
std::vector<std::string> suggestOptions(const Job& job, int nodes);

} // namespace pitwall
