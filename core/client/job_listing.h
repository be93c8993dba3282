#pragma once

#include "core/client/client.h"
#include "core/system/file.h"

#include <set>

namespace pitwall {

struct ListQuery {
    JobFilter filter;
    /// Keeps the newest rows.
    std::optional<std::size_t> limit;
    /// A sweep is one row, which sums up all of its runs if the filter admits any.
    bool foldsSweeps = false;
    /// Other people's jobs on the clusters too.
    bool includesOthers = true;
    /// With no limit, a finished job may then come as these cells alone, which is far quicker. The id must be first.
    std::optional<std::vector<int>> columns;
};

using ListedRow = std::variant<Job, FoldedSweep>;

struct Listing {
    std::vector<ListedRow> rows;
    /// The text of each `LinesPart`. The jobs that are in these are not among the rows.
    std::vector<std::string> lines;

    bool isEmpty() const { return rows.empty() && lines.empty(); }
};

const Job& firstJobOf(const ListedRow& row);

/// Oldest first, and then the jobs that were started elsewhere. For an engine that ignores filters it fetches every
/// job, and does the same work here.
Result<Listing> listJobs(Client& client, const ListQuery& query);
/// The same order as a JSON list, a page at a time, so that its length costs no memory. With no `selection` it has
/// every job that the filter admits. Each new line begins with `indent`. Throws ErrorException.
void writeJobs(Client& client, const JobFilter& filter, const std::set<JobId>& selection, std::string_view indent,
               const TextSink& sink);

/// Of rows that are not folded.
std::vector<Job> jobsIn(std::vector<ListedRow> rows);

} // namespace pitwall
