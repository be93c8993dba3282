#pragma once

#include "core/queue/job_queue.h"

// Whether a job suits the place that it names. These throw ErrorException.

namespace pitwall {

/// For a job that runs on this machine, or on a Cloud TPU node.
void checkOwnPlacement(JobQueue& queue, const JobSpec& spec);
/// Returns warnings.
std::vector<std::string> checkClusterPlacement(const ClusterBackend& desk, const JobSpec& spec,
                                               const Submitter& submitter);

/// What the cluster would get for the first `runs` runs, before they have ids.
RemoteBatch trialSubmission(ClusterBackend& desk, const JobSpec& spec, const Submitter& submitter, std::int64_t runs);

} // namespace pitwall
