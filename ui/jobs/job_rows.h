#pragma once

// What a table of jobs shows, and in which order. Nothing here touches the window, so it may run on any thread.

#include "core/display/job_cells.h"
#include "ui/session/job_entry.h"

#include <set>

namespace pitwall {

enum class JobScope { Current, All, Unfinished, Succeeded, Unsuccessful, Starred };

struct JobQuery {
    JobScope scope = JobScope::All;
    /// In lower case. Each must appear in the job's id, name, state, command, directory, cause, target, owner or note.
    std::vector<std::string> words;
    int sortColumn = JobColumns::State;
    bool descending = false;
    std::set<BatchId> expanded;
    std::optional<std::string> target;
    /// Of the current jobs, other people's too.
    bool includesOthers = false;
};

struct JobRow {
    struct Sweep {
        SweepProgress progress;
        /// Its jobs that the query lets through.
        JobEntries shown;
    };

    /// For a sweep, the first job shown.
    std::shared_ptr<const JobEntry> job;
    /// Null if the row is one job.
    std::shared_ptr<const Sweep> sweep;

    /// Whether it is a sweep, and its number. It stays the same while the job or sweep changes.
    using Identity = std::pair<bool, std::int64_t>;
    Identity identity() const;
};

/// A sweep is one row, followed by its runs if it is expanded.
std::vector<JobRow> selectRows(const JobEntries& jobs, const JobQuery& query, const std::vector<Device>& devices);

} // namespace pitwall
