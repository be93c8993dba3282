#pragma once

// What a table of jobs shows, and in which order. Nothing here touches the window, so it may run on any thread.

#include "core/display/job_cells.h"
#include "ui/session/job_entry.h"

#include <set>

namespace pitwall {

enum class JobScope { Current, All, Unfinished, Succeeded, Unsuccessful, Starred };

struct JobQuery {
    JobScope scope = JobScope::All;
    /// As `filterWords` gives them. Each must appear in the job's id, name, state, command, directory, cause, target,
    /// owner, note or dates, or be one of its parameters with its whole value.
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

/// In lower case, with dates in place of "today" and "yesterday".
std::vector<std::string> filterWords(std::string_view text);

bool accepts(const JobQuery& query, const JobEntry& job);

/// A sweep is one row, followed by its runs if it is expanded.
std::vector<JobRow> selectRows(const JobEntries& jobs, const JobQuery& query, const std::vector<Device>& devices);

} // namespace pitwall
