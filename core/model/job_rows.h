#pragma once

#include "core/model/job.h"

namespace pitwall {

/// A saved layout goes by these numbers.
struct JobColumns {
    enum Column {
        Id,
        Name,
        State,
        Devices,
        Time,
        Submitted,
        Note,
        Owner,
        Gpus,
        Partition,
        TimeLimit,
        IdOnTarget,
        ColumnCount
    };
};

/// `Current` is what is unfinished or has finished lately, and `Trained` what has progress or metrics.
enum class JobScope { Current, All, Unfinished, Succeeded, Unsuccessful, Starred, Sweeps, Trained };

constexpr auto enumNames(JobScope) {
    return std::to_array<std::string_view>(
        {"current", "all", "unfinished", "succeeded", "unsuccessful", "starred", "sweeps", "trained"});
}

/// It must appear in a job's id, name, state, command, directory, cause, target, owner or note, or be one of its
/// parameters with the whole value.
struct FilterWord {
    /// In lower case.
    std::string text;
    /// For a date: a job that was submitted or has finished between these matches too.
    std::optional<TimePoint> from;
    std::optional<TimePoint> until;

    static void describe(auto& self, auto&& key) {
        key("text", self.text);
        key("from", self.from);
        key("until", self.until);
    }
};

/// What a table of jobs shows, and in which order.
struct JobQuery {
    JobScope scope = JobScope::All;
    std::vector<FilterWord> words;
    int sortColumn = JobColumns::Id;
    bool descending = true;
    bool foldsSweeps = true;
    std::vector<BatchId> expanded;
    std::optional<std::string> target;
    /// Of the current jobs, other people's too.
    bool includesOthers = false;
    /// For a query that is newest first.
    std::optional<std::int64_t> limit;

    /// Words reach the whole history.
    bool isOfRecentJobs() const { return scope == JobScope::Current && words.empty(); }

    static void describe(auto& self, auto&& key) {
        key("scope", self.scope);
        key("words", self.words);
        key("sort", self.sortColumn);
        key("descending", self.descending);
        key("fold", self.foldsSweeps);
        key("expanded", self.expanded);
        key("target", self.target);
        key("others", self.includesOthers);
        key("limit", self.limit);
    }
};

/// All that a table keeps of each row. The runs that a query admits follow their sweep, also if that is folded.
struct JobRow {
    enum class Kind { Job, Run, FoldedSweep, UnfoldedSweep };

    /// Of the job or the sweep.
    std::int64_t number = 0;
    Kind kind = Kind::Job;
    JobState state = JobState::Queued;
    bool replaced = false;
    bool own = true;

    bool operator==(const JobRow&) const = default;
    bool isSweep() const { return kind >= Kind::FoldedSweep; }
    JobId job() const { return JobId{number}; }
    BatchId sweep() const { return BatchId{number}; }
    std::string id() const { return isSweep() ? toString(sweep()) : toString(job()); }

    /// As it travels: the number above a byte that holds the rest.
    std::int64_t code() const {
        return number * 256 + static_cast<int>(kind) * 64 + replaced * 32 + own * 16 + static_cast<int>(state);
    }

    static JobRow from(std::int64_t code) {
        const auto state = static_cast<JobState>(code & 15);
        return {code >> 8, static_cast<Kind>(code >> 6 & 3), state > JobState::Lost ? JobState::Unknown : state,
                (code & 32) != 0, (code & 16) != 0};
    }
};

/// Rows as differences from their neighbours: two bytes each in the order of their ids, and about four in any other.
class JobRows {
public:
    void append(const JobRow& row);
    std::size_t size() const { return m_size; }
    /// A blank one past the end.
    JobRow at(std::size_t index) const;

    /// From that index on, while `visit` returns true. It gets the row and its index.
    template <class Visitor>
    void visitFrom(std::size_t first, Visitor visit) const {
        for (std::size_t index = first; index < m_size;) {
            const auto codes = block(index / rowsPerBlock);
            do {
                if (!visit(JobRow::from(codes[index % rowsPerBlock]), index))
                    return;
            } while (++index % rowsPerBlock != 0 && index < m_size);
        }
    }

private:
    static constexpr std::size_t rowsPerBlock = 64;

    std::array<std::int64_t, rowsPerBlock> block(std::size_t number) const;

    std::string m_bytes;
    std::vector<std::size_t> m_blockStarts;
    std::size_t m_size = 0;
    std::int64_t m_lastNumber = 0;
};

} // namespace pitwall
