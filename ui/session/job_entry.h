#pragma once

#include "core/model/job.h"

#include <memory>

namespace pitwall {

/// A job as the window keeps it: what a table needs of every job is at hand, and the rest is packed. It takes a third
/// of the memory of a `Job`, and a window may hold hundreds of thousands.
class JobEntry : public JobOutline {
public:
    explicit JobEntry(const Job& job);

    Job whole() const;

    TimePoint submittedAt;
    std::optional<BatchId> sweep;
    std::optional<Bytes> suggestedGpuMemoryBytes;
    bool own = true;
    bool replaced = false;
    bool isFrozen = false;
    /// It has progress or metrics.
    bool trains = false;

private:
    std::string m_packed;
};

/// An entry never changes, so another thread may read a copy of such a list.
using JobEntries = std::vector<std::shared_ptr<const JobEntry>>;

} // namespace pitwall
