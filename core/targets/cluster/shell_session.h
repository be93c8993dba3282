#pragma once

// A shell on a cluster that has no terminal to keep. The job only holds the devices, and the user's own srun or kubectl
// runs the session inside it. The two meet in a folder in the node's memory.

#include <string>
#include <vector>

namespace pitwall {

/// What the job runs. It ends with the session's status, or by itself if none is opened.
std::vector<std::string> placeholderCommand();

/// What the terminal runs inside that job: `command`, with the job's variables and in its directory.
std::vector<std::string> sessionCommand(const std::vector<std::string>& command);

} // namespace pitwall
