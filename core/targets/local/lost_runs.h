#pragma once

#include "core/process/process_table.h"
#include "core/scheduler/resource_pool.h"
#include "core/store/store.h"
#include "core/system/state_paths.h"

namespace pitwall {

/// Attempts that still run although their jobs are lost to a damaged record. Their devices go to no other job.
class LostRuns {
public:
    LostRuns(const StatePaths& paths, Store& store);

    /// It also forgets the attempts that have ended.
    Inventory withheldFrom(Inventory inventory);

private:
    struct Run {
        JobId job{};
        std::string recordPath;
        /// The job's first process and its supervisor, or the one that is left.
        ProcessTable processes;
        /// Absent if it could be on any.
        std::optional<DeviceIds> devices;
    };

    std::vector<Run> m_runs;
};

} // namespace pitwall
