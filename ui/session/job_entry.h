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
    const std::string& target() const { return m_origin->first; }
    /// "you" for the user's own, and empty if it is not known.
    const std::string& owner() const { return m_origin->second; }

    TimePoint submittedAt;
    std::optional<BatchId> sweep;
    std::optional<Bytes> suggestedGpuMemoryBytes;
    bool own = true;
    bool replaced = false;
    bool isFrozen = false;
    /// It has progress or metrics.
    bool trains = false;
    bool starred = false;

private:
    /// Shared by all the entries with those two.
    const std::pair<std::string, std::string>* m_origin;
    std::string m_packed;
};

/// An entry never changes, so another thread may read a copy of such a list.
using JobEntries = std::vector<std::shared_ptr<const JobEntry>>;

} // namespace pitwall
