#pragma once

// What a table of jobs shows, and in which order. Nothing here touches the window, so it may run on any thread.

#include "core/model/device.h"
#include "core/model/sweep_progress.h"
#include "core/protocol/submission_messages.h"
#include "ui/session/job_entry.h"

#include <set>

namespace pitwall {

enum class JobScope { Current, All, Unfinished, Succeeded, Unsuccessful };

struct JobColumns {
    enum Column { Id, Name, State, Devices, Time, Submitted, Note, ColumnCount };
};

struct JobQuery {
    JobScope scope = JobScope::All;
    /// In lower case. Each must appear in the job's id, name, state, command, directory, cause, target or owner.
    std::vector<std::string> words;
    int sortColumn = JobColumns::State;
    bool descending = false;
    std::set<BatchId> expanded;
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

/// What a cell's text depends on, besides its row.
struct CellContext {
    const std::vector<Device>& devices;
    TimePoint now;
    /// For a sweep's note: the whole of its progress's `last`.
    std::optional<Job> lastJob;
};

/// `sweep` is null for the row of the job alone.
std::string cellText(const Job& job, const SweepProgress* sweep, int column, const CellContext& context);

} // namespace pitwall
