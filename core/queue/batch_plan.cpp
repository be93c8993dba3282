#include "core/queue/batch_plan.h"

#include "core/client/client.h"
#include "core/display/job_notes.h"
#include "core/input/job_warnings.h"
#include "core/model/sweep.h"
#include "core/workload/cost_expression.h"

namespace pitwall {

PlannedJobs planJobsOf(const JobSpec& spec, std::int64_t count) {
    CostExpression expression(spec.workload);
    PlannedJobs planned{.warnings = warningsFor(spec)};
    planned.jobs.reserve(static_cast<std::size_t>(count));
    std::int64_t faults = 0;
    std::string firstFault;
    for (std::int64_t position = 0; position < count; ++position) {
        const Workload workload =
            spec.workload ? expression.evaluate(SweepPoint(spec, position).bindings()) : Workload();
        if (workload.fault && faults++ == 0)
            firstFault = *workload.fault;
        planned.jobs.push_back({.position = position, .workload = workload.cost});
    }
    if (faults > 0)
        planned.warnings.push_back(workloadWarning(firstFault, count > 1 ? std::optional(faults) : std::nullopt));
    return planned;
}

Preview previewOf(const BatchPlan& plan) {
    Preview preview{.request = withoutVariableValues(plan.batch.spec),
                    .runCount = plan.batch.jobCount,
                    .warnings = plan.warnings,
                    .native = plan.native,
                    .correctedCommand = correctedCommand(plan.batch.spec),
                    .displaces = plan.displaces,
                    .behind = plan.behind};
    if (!plan.displaces.empty())
        preview.warnings.push_back(preemptionWarning(selectionOf(plan.displaces)));
    for (const JobRecord& job : plan.jobs) {
        const SweepPoint run(plan.batch.spec, job.position);
        preview.runs.push_back({run.name(), run.shownCommand(), run.bindings(), job.workload});
    }
    return preview;
}

} // namespace pitwall
