#pragma once

#include "core/clusters/cluster.h"

namespace pitwall {

/// A directory as the zip archive that Ray takes for a working directory. In a Git checkout it holds what Git does not
/// ignore. It is refused above Ray's limit of 100 MiB.
std::string packageOf(const Cluster::Context& context, const std::string& directory);

} // namespace pitwall
