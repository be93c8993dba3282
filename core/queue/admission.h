#pragma once

// Turns requests into stored jobs, or refuses them with the reason. These throw ErrorException.

#include "core/protocol/submission_messages.h"
#include "core/queue/job_queue.h"

namespace pitwall {

inline constexpr std::int64_t maxUnfinishedJobs = 1'000'000;

Submitted submit(JobQueue& queue, const SubmitRequest& request);
Submitted rerun(JobQueue& queue, const RerunRequest& request);
/// Has each cluster look at its part of the request. `done` gets the first refusal, or else a warning for each cluster
/// that did not answer.
void consultClusters(JobQueue& queue, const SubmitRequest& request,
                     std::function<void(Result<std::vector<std::string>>)> done);
std::vector<Preview> preview(JobQueue& queue, const PreviewRequest& request);

} // namespace pitwall
