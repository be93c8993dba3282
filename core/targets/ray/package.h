#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// Ray drops files' modes when it unpacks, so the archive has this list of its programs, each ending in a NUL.
inline constexpr const char* programList = ".pitwall-programs";

/// The regular files below the job's directory or its frozen copy, and in a Git checkout those that Git does not
/// ignore. They are refused above Ray's limit of 100 MiB.
std::vector<std::string> filesToPack(const ClusterDriver::Context& context, const JobSpec& spec);

/// What Ray takes for a working directory. The same files give the same bytes, whenever they were written.
std::string zipArchiveOf(const std::string& directory, const std::vector<std::string>& files);

} // namespace pitwall
