#pragma once

// Where a job's TensorBoard files are. All of this reads the file system.

#include "core/base/clock.h"

#include <set>
#include <vector>

namespace pitwall {

/// In and below the folder, as far as the limits on the search reach. Hidden folders and environments are left out.
std::vector<std::string> eventFilesBelow(const std::string& folder);
/// Those that the process has open for writing.
std::vector<std::string> eventFilesOpenIn(int pid);

/// PyTorch's writer closes its file after every write, so such a file is known only by its name:
/// events.out.tfevents.SECONDS.HOST.PID.N.
bool isWrittenBy(std::string_view path, const std::set<int>& pids, TimePoint since, TimePoint until);

} // namespace pitwall
