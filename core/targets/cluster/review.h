#pragma once

// Whether a spec suits a cluster, as far as can be told without asking it.

#include "core/targets/backend.h"
#include "core/targets/cluster/driver.h"

namespace pitwall {

/// It looks at the job's folder, and throws ErrorException.
Checked review(const TargetType& type, const ClusterDriver::Context& context, const Site& site,
               const Candidate& candidate);

/// What the cluster would get for the first `runs` runs, before they have ids.
RemoteBatch trialBatch(const TargetType& type, const ClusterDriver::Context& context, const Site& site,
                       const Candidate& candidate, std::int64_t runs);

} // namespace pitwall
