#pragma once

#include "core/model/job_filter.h"
#include "core/model/job_rows.h"

// The part of the protocol that is about jobs once they are queued.

namespace pitwall {

inline constexpr int maxJobsPerPage = 2000;

/// Ids of jobs or sweeps, as the user gave them.
using Selection = std::vector<std::string>;

struct JobList {
    static constexpr std::string_view kind = "jobs";
    std::vector<Job> jobs;
    /// In a notice: jobs that have been cleared, or that their cluster no longer lists.
    std::vector<JobId> gone;
    /// Newest first. Its absence from the answer to a filter tells that the engine has ignored that.
    std::optional<std::vector<FoldedSweep>> sweeps;

    static void describe(auto& self, auto&& key) {
        key("jobs", self.jobs);
        key("gone", self.gone);
        key("sweeps", self.sweeps);
    }
};

/// A page of jobs, newest first. It has `limit` rows unless it is the last.
struct ListRequest {
    static constexpr std::string_view kind = "list";
    using Reply = JobList;
    std::optional<JobId> before;
    int limit = maxJobsPerPage;
    std::optional<JobFilter> filter;
    /// With a filter: a sweep is one row, which sums up all of its runs if the filter admits any.
    std::optional<bool> foldsSweeps;
    /// The page ends above this id. An earlier engine ignores it.
    std::optional<JobId> after;
    /// With an empty filter: the engine may send finished jobs as these cells alone, in `LinesPart` notices before
    /// the answer. Those do not count towards the limit.
    std::optional<std::vector<int>> columns;

    static void describe(auto& self, auto&& key) {
        key("before", self.before);
        key("limit", self.limit);
        key("filter", self.filter);
        key("fold", self.foldsSweeps);
        key("after", self.after);
        key("columns", self.columns);
    }
};

struct LinesPart {
    static constexpr std::string_view kind = "lines_part";

    /// A job to a line, newest first, with a tab between two cells.
    std::string text;

    static void describe(auto& self, auto&& key) { key("text", self.text); }
};

/// The rows of a table, in `RowsPart` notices before the answer.
struct RowsRequest {
    static constexpr std::string_view kind = "rows";
    using Reply = Done;

    JobQuery query;

    static void describe(auto& self, auto&& key) { JobQuery::describe(self.query, key); }
};

struct RowsPart {
    static constexpr std::string_view kind = "rows_part";

    /// See `JobRow::code`.
    std::vector<std::int64_t> rows;

    static void describe(auto& self, auto&& key) { key("rows", self.rows); }
};

/// At most a page each of jobs and of folded sweeps, as they are known now. It is no fault if one is gone.
struct PeekRequest {
    static constexpr std::string_view kind = "peek";
    using Reply = JobList;

    std::vector<JobId> jobs;
    std::vector<BatchId> sweeps;

    static void describe(auto& self, auto&& key) {
        key("jobs", self.jobs);
        key("sweeps", self.sweeps);
    }
};

/// At most a page of jobs.
struct ShowRequest {
    static constexpr std::string_view kind = "show";
    using Reply = JobList;
    Selection ids;

    static void describe(auto& self, auto&& key) { key("ids", self.ids); }
};

struct Affected {
    std::vector<JobId> jobs;

    static void describe(auto& self, auto&& key) { key("jobs", self.jobs); }
};

enum class JobAction { Kill, Hold, Release };

constexpr auto enumNames(JobAction) {
    return std::to_array<std::string_view>({"kill", "hold", "release"});
}

/// Answered once the change is on disk, with the jobs that it applied to. One unknown id refuses it whole.
struct ControlRequest {
    static constexpr std::string_view kind = "control";
    using Reply = Affected;
    JobAction action = JobAction::Kill;
    Selection ids;
    Duration grace = defaultGrace;
    /// A job that has a grace of its own gets that instead.
    bool prefersOwnGrace = false;

    static ControlRequest kill(Selection ids, std::optional<Duration> grace) {
        return {JobAction::Kill, std::move(ids), grace.value_or(defaultGrace), !grace};
    }

    static void describe(auto& self, auto&& key) {
        key("action", self.action);
        key("ids", self.ids);
        key("grace_s", self.grace);
        key("prefers_own_grace", self.prefersOwnGrace);
    }
};

/// For the main program of each job that runs. Answered with those jobs.
struct SignalRequest {
    static constexpr std::string_view kind = "signal";
    using Reply = Affected;
    Selection ids;
    /// By its name, as numbers differ between machines.
    std::string signal;

    static void describe(auto& self, auto&& key) {
        key("ids", self.ids);
        key("signal", self.signal);
    }
};

struct WaitOutcome {
    /// The jobs that did not succeed, which includes those left held by a halted sweep.
    std::vector<JobId> unsuccessful;

    static void describe(auto& self, auto&& key) { key("unsuccessful", self.unsuccessful); }
};

/// Answered when the jobs have finished.
struct WaitRequest {
    static constexpr std::string_view kind = "wait";
    using Reply = WaitOutcome;
    Selection ids;

    static void describe(auto& self, auto&& key) { key("ids", self.ids); }
};

/// Deletes finished jobs and their logs: those that are named, or with none all that finished before `before`. A job
/// stays while its sweep, or a job that comes after it, is unfinished.
struct ClearRequest {
    static constexpr std::string_view kind = "clear";
    using Reply = Affected;

    Selection ids;
    std::optional<TimePoint> before;

    static void describe(auto& self, auto&& key) {
        key("ids", self.ids);
        key("before", self.before);
    }
};

struct UnfinishedRequest {
    static constexpr std::string_view kind = "unfinished";
    using Reply = Affected;

    static void describe(auto&, auto&&) {}
};

} // namespace pitwall
