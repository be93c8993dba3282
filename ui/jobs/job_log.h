#pragma once

// A LogView as it is used for a job.

#include "core/model/job.h"
#include "ui/jobs/log_view.h"

namespace pitwall {

class Session;

/// Its links lead to the ports of the job that is `shown` when they are clicked.
LogView* newJobLog(Session& session, std::function<std::optional<JobId>()> shown);

/// Call it as the job changes. While the view is in sight, that keeps a cluster's log coming.
void showJobLog(LogView& view, Session& session, const Job& job);

} // namespace pitwall
