#pragma once

// The user's patch for pods. kubectl reads and merges it, with no server. These throw ErrorException.

#include "core/targets/cluster/api_json.h"

namespace pitwall {

/// As a patch for a Pod, though it may be written for a Job. One that touches Pitwall's bookkeeping is refused.
Json readPodPatch(const ClusterDriver::Context& context, const std::string& text);

/// Changes the pod template of each Job among the objects.
void applyPodPatch(const ClusterDriver::Context& context, const std::string& text, OrderedJson& objects);

} // namespace pitwall
