#pragma once

#include "core/base/ids.h"
#include "core/base/quantity.h"

#include <functional>

namespace pitwall {

/// A job that has processes on this machine.
struct RunningJob {
    JobId id{};
    std::vector<std::string> devices;
    std::optional<Bytes> declaredGpuMemory;
    std::optional<int> pid;
    /// Its processes are these and their descendants.
    std::vector<int> roots;
    /// The root that is not the job's own.
    std::optional<int> supervisor;
};

using RunningJobSource = std::function<std::vector<RunningJob>()>;

} // namespace pitwall
