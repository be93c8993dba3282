#pragma once

#include "core/model/job_rows.h"

#include <functional>
#include <set>

namespace pitwall {

/// In lower case. A day, a month, "today" and "yesterday" also stand for those times.
std::vector<FilterWord> filterWords(std::string_view text);

/// The rows that the engine has listed, numbered as a table shows them: without the runs of folded sweeps.
class TableRows {
public:
    explicit TableRows(JobRows listed = {});

    int count() const { return m_count; }
    JobRow at(int row) const { return m_listed.at(indexOf(row)); }
    /// Its sweep's, if the job is a run of one that is folded. Negative if it is not listed.
    int rowOf(JobId job) const;

    /// From that row on, while `visit` returns true. It gets the row and its number.
    template <class Visitor>
    void visitRows(int first, Visitor visit) const {
        visitListed(indexOf(first),
                    [&](const JobRow& row, std::size_t, bool isHidden) { return isHidden || visit(row, first++); });
    }
    /// The jobs that these rows stand for, each once: their own, and the listed runs of their sweeps. `visit` is
    /// also told the sweep if it is among the rows. The ranges must be sorted.
    void visitJobs(const std::vector<std::pair<int, int>>& ranges,
                   const std::function<void(const JobRow&, std::optional<BatchId>)>& visit) const;

private:
    /// `visit` gets the row, its index, and whether it is a run of a folded sweep.
    template <class Visitor>
    void visitListed(std::size_t first, Visitor visit) const {
        bool isFolded = false;
        m_listed.visitFrom(first, [&](const JobRow& row, std::size_t index) {
            if (row.kind != JobRow::Kind::Run)
                isFolded = row.kind == JobRow::Kind::FoldedSweep;
            return visit(row, index, isFolded && row.kind == JobRow::Kind::Run);
        });
    }
    std::size_t indexOf(int row) const;

    JobRows m_listed;
    /// The row after each folded sweep, and its index in the list.
    std::vector<std::pair<int, std::size_t>> m_afterFolds;
    int m_count = 0;
};

/// Jobs and sweeps, with a bit for each of our own jobs, as there may be a million.
class RowSet {
public:
    void insert(const JobRow& row);
    bool contains(const JobRow& row) const;
    std::size_t size() const { return m_size; }

private:
    std::vector<bool> m_ownJobs;
    std::set<std::pair<bool, std::int64_t>> m_others;
    std::size_t m_size = 0;
};

} // namespace pitwall
