#pragma once

#include "core/protocol/submission_messages.h"
#include "core/store/records.h"

namespace pitwall {

/// A batch on its way through admission. It and its jobs have no ids yet.
struct BatchPlan {
    Batch batch;
    std::shared_ptr<const Submitter> submitter;
    std::vector<JobRecord> jobs;
    std::vector<std::string> warnings;
    std::optional<std::string> native;
    /// For a rerun: the batch that it repeats, and the job that each of `jobs` does.
    std::optional<BatchId> repeatedBatch;
    std::vector<JobId> repeatedJobs;
    /// An edit or a rerun names the targets that it named before, so one that is unknown has been removed.
    bool keepsTargets = false;
    /// Why each that is left out of a choice of targets cannot honour it.
    std::vector<std::string> refusals;
    /// See Preview.
    std::vector<JobId> displaces;
    std::optional<JobId> behind;
};

/// The first jobs of a spec's grid, each with its cost.
struct PlannedJobs {
    std::vector<JobRecord> jobs;
    std::vector<std::string> warnings;
};
/// It evaluates the user's expression for each, which can take seconds.
PlannedJobs planJobsOf(const JobSpec& spec, std::int64_t count);

Preview previewOf(const BatchPlan& plan);

} // namespace pitwall
