#pragma once

#include "core/store/journal.h"

namespace pitwall {

/// Records the commit and the edits of the tree in which each job starts, unless the job is frozen. Jobs that start
/// close together share one look, and a slow tree is looked at less often.
class CodeTracker {
public:
    CodeTracker(EventLoop& loop, Store& store, Journal& journal, Environment environment);

    void jobStarts(const JobRecord& job);
    CodeState codeOf(const JobRecord& job);
    /// Runs `task` once the jobs that have started so far have their code, or after a moment if that takes long.
    void afterLook(Task task);
    /// A look that hangs does not count.
    bool isBusy() const;

private:
    using JobsByFolder = std::map<std::string, std::vector<JobId>>;

    void lookSoon();
    void look();
    void take(const JobsByFolder& jobs, const std::map<std::string, CodeState>& found);
    void release();

    Store& m_store;
    Journal& m_journal;
    Environment m_environment;
    JobsByFolder m_waiting;
    /// Since when.
    std::optional<Duration> m_looking;
    Duration m_nextLook{};
    /// Those that wait for the look that is under way, and for the one after it.
    std::vector<Task> m_afterThis;
    std::vector<Task> m_afterNext;
    Timer m_pause;
    Timer m_patience;
    WorkLane m_lane;
};

} // namespace pitwall
