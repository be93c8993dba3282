#pragma once

#include "core/model/job_spec.h"

namespace pitwall {

/// A folder that Git would ignore but that is not there yet would be made in the copy, and a link to nothing cannot be
/// made into a folder. So this makes, in the original, those that the command or one of `files` mentions. It returns
/// their paths below the root.
std::vector<std::string> makeOutputFolders(const JobSpec& spec, const CodeSnapshot& snapshot,
                                           const std::string& directory, const std::vector<std::string>& files);

} // namespace pitwall
