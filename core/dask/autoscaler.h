#pragma once

#include "core/store/journal.h"
#include "core/system/background_task.h"

namespace pitwall {

class JobQueue;

/// Keeps the right number of workers beside each Dask scheduler, and takes them down with it. All that it knows comes
/// from the unfinished jobs, so a new engine carries on where the last one left off.
class DaskAutoscaler {
public:
    DaskAutoscaler(EventLoop& loop, JobQueue& queue) : m_loop(loop), m_queue(queue), m_timer(loop) {}

    /// For every job that has a role.
    void add(const JobRecord& job);
    /// Throws ErrorException.
    void scale(const std::string& name, DaskSize size);
    std::vector<DaskStatus> statuses() const;

private:
    struct Group {
        std::optional<JobId> scheduler;
        std::shared_ptr<const Batch> batch;
        std::vector<JobId> workers;
        DaskStatus status;
        Duration busyAt = steadyClock();
        Duration nextCount{};
        Duration countInterval{};
        Duration resizedAt{};
        int failures = 0;
        bool counting = false;
        std::optional<BackgroundTask> counter;
    };

    void tend();
    void forgetFinishedWorkers(Group& group);
    void resize(Group& group);
    void count(const std::string& id, Group& group);
    void takeCounts(const std::string& id, const Result<DaskCounts>& counts);
    DaskSize sizeOf(const Group& group) const;

    EventLoop& m_loop;
    JobQueue& m_queue;
    Timer m_timer;
    /// By the id of their role.
    std::map<std::string, Group> m_groups;
};

} // namespace pitwall
