#pragma once

#include "core/client/client.h"

namespace pitwall {

struct ListQuery {
    JobFilter filter;
    /// Keeps the newest rows.
    std::optional<std::size_t> limit;
    /// A sweep is one row, which sums up all of its runs if the filter admits any.
    bool foldsSweeps = false;
    /// Other people's jobs on the clusters too.
    bool includesOthers = true;
};

using ListedRow = std::variant<Job, FoldedSweep>;

/// Oldest first, and then the jobs that were started elsewhere. For an engine that ignores filters it fetches every
/// job, and does the same work here.
Result<std::vector<ListedRow>> listJobs(Client& client, const ListQuery& query);
/// Of rows that are not folded.
std::vector<Job> jobsIn(std::vector<ListedRow> rows);

} // namespace pitwall
