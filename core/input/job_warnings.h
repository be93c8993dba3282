#pragma once

#include "core/model/job_spec.h"

namespace pitwall {

/// Things that are allowed but probably not meant.
std::vector<std::string> warningsFor(const JobSpec& spec);

} // namespace pitwall
