#pragma once

// The cells of the table of jobs, in the window and on the command line alike.

#include "core/model/device.h"
#include "core/model/job_rows.h"
#include "core/model/sweep_progress.h"

namespace pitwall {

/// What a cell's text depends on, besides its row.
struct CellContext {
    const std::vector<Device>& devices;
    TimePoint now;
    /// For a sweep's note: the whole of its progress's `last`.
    std::optional<Job> lastJob;
};

/// For the row of a sweep, `job` is any of its runs. `sweep` is null for the row of the job alone.
std::string cellText(const Job& job, const SweepProgress* sweep, int column, const CellContext& context);

} // namespace pitwall
