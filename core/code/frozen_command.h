#pragma once

#include "core/base/environment.h"
#include "core/model/code_state.h"

namespace pitwall {

/// Has the job find the copy's code where it names the original's by a full path: in its arguments, and on Python's
/// path. Other full paths, such as those of its outputs, stay.
void pointAtSnapshot(const CodeSnapshot& snapshot, std::vector<std::string>& arguments, Environment& environment);

} // namespace pitwall
