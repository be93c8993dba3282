#pragma once

#include "core/targets/local/local_queue.h"

// Whether a job suits the place that it names. These throw ErrorException.

namespace pitwall {

/// For a job that runs on this machine, or on a Cloud TPU node.
void checkOwnPlacement(LocalQueue& queue, const JobSpec& spec);
/// Returns warnings.
std::vector<std::string> checkClusterPlacement(const ClusterDesk& desk, const JobSpec& spec,
                                               const Submitter& submitter);

/// What the cluster would get for the first `runs` runs, before they have ids.
Submission trialSubmission(ClusterDesk& desk, const JobSpec& spec, const Submitter& submitter, std::int64_t runs);

} // namespace pitwall
