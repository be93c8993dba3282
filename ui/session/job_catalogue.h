#pragma once

#include "ui/session/job_entry.h"

namespace pitwall {

/// The jobs that the window knows of.
class JobCatalogue {
public:
    /// In the order of their ids.
    const JobEntries& all() const { return m_entries; }
    /// Null if it is not known.
    const JobEntry* find(JobId id) const;

    /// Adds them, or replaces those with the same ids.
    /// The ids from `first` to just before `end`.
    std::vector<JobId> idsIn(JobId first, JobId end) const;
    void put(JobEntries entries);
    void remove(std::vector<JobId> ids);

private:
    JobEntries m_entries;
};

} // namespace pitwall
