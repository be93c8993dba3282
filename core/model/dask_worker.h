#pragma once

#include "core/model/job_spec.h"

namespace pitwall {

/// The job of one worker, given that of its cluster's scheduler.
inline JobSpec daskWorker(const JobSpec& scheduler) {
    JobSpec worker = scheduler;
    const DaskRole& role = scheduler.dask.value();
    worker.name = role.name + " worker";
    worker.command = role.workerCommand;
    worker.resources = role.workerResources;
    worker.after.clear();
    worker.held = false;
    worker.dask = {.name = role.name, .id = role.id, .isScheduler = false};
    return worker;
}

} // namespace pitwall
