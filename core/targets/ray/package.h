#pragma once

#include "core/targets/cluster/driver.h"

namespace pitwall {

/// Ray drops files' modes when it unpacks, so the archive has this list of its programs, each ending in a NUL.
inline constexpr const char* programList = ".pitwall-programs";

/// A directory as the zip archive that Ray takes for a working directory. In a Git checkout it holds what Git does not
/// ignore. It is refused above Ray's limit of 100 MiB.
std::string packageOf(const ClusterDriver::Context& context, const std::string& directory);

} // namespace pitwall
