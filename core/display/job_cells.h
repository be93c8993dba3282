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
    /// "GPU 0" in place of a bare 0, which would read as none.
    bool namesDeviceKinds = false;
    /// Under its sweep's row a run needs only the part of its name that sets it apart.
    bool isUnderSweep = false;
    /// The job in the row above waits for the same reason.
    bool sharesReason = false;
};

/// For the row of a sweep, `job` is any of its runs. `sweep` is null for the row of the job alone.
std::string cellText(const Job& job, const SweepProgress* sweep, int column, const CellContext& context);

} // namespace pitwall
