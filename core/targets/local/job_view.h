#pragma once

// The queue's records as clients see them. These throw ErrorException.

#include "core/targets/local/local_queue.h"

namespace pitwall {

JobList viewJobs(LocalQueue& queue, const std::vector<JobId>& jobs);
JobList viewPage(LocalQueue& queue, const ListRequest& page);
QueueSummary viewQueue(LocalQueue& queue);
/// What a job or a sweep was submitted as.
JobSpec viewSpec(LocalQueue& queue, const std::string& id);
Library viewLibrary(Store& store);

} // namespace pitwall
