#pragma once

// The queue's records as clients see them. These throw ErrorException.

#include "core/protocol/submission_messages.h"
#include "core/queue/job_queue.h"

namespace pitwall {

JobList viewJobs(JobQueue& queue, const std::vector<JobId>& jobs);
JobList viewPage(JobQueue& queue, const ListRequest& page);
QueueSummary viewQueue(JobQueue& queue);
/// What a job or a sweep was submitted as.
JobSpec viewSpec(JobQueue& queue, const std::string& id);
SavedSpecs viewSavedSpecs(Store& store);

} // namespace pitwall
