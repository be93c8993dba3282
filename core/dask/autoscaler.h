#pragma once

#include "core/dask/plan.h"
#include "core/queue/admission.h"
#include "core/queue/configuration.h"

namespace pitwall {

/// Keeps the right number of workers beside each Dask scheduler, and takes them down with it. All that it knows comes
/// from the unfinished jobs, so a new engine carries on where the last one left off.
class DaskAutoscaler {
public:
    DaskAutoscaler(EventLoop& loop, const StatePaths& paths, const Journal& journal, JobQueue& queue,
                   Admission& admission, Backends& backends, Configuration& configuration);

    /// For every job that joins the queue.
    void add(const JobRecord& job);
    /// These two throw ErrorException. The first is a rule for Admission.
    void checkLaunch(const BatchPlan& plan) const;
    void scale(const std::string& name, DaskSize size);
    std::vector<DaskStatus> statuses() const;

private:
    struct Group {
        std::optional<JobId> scheduler;
        std::shared_ptr<const Batch> batch;
        std::vector<JobId> workers;
        /// Those that have been asked to leave, and when each is killed if it has not.
        std::map<JobId, Duration> retiring;
        /// Empty for a scheduler that only its target can reach.
        std::string webUrl;
        DaskStatus status;
        Duration busyAt = steadyClock();
        Duration nextCount{};
        Duration resizedAt{};
        /// Until then the answer to a submission of workers is awaited.
        Duration growingUntil{};
        int failures = 0;
        bool counting = false;
    };

    void tend();
    void forgetFinishedWorkers(Group& group);
    void resize(const std::string& id, Group& group);
    void retire(const std::string& id, Group& group, int staying);
    void endRetirements(Group& group, bool atOnce);
    void fetchPage(const Group& group, const std::string& path, Receiver<std::string> done);
    void findScheduler(const std::string& id, Group& group);
    void count(const std::string& id, const DaskEndpoint& endpoint);
    void takeCounts(const std::string& id, const Result<DaskCounts>& counts);
    DaskSize sizeOf(const Group& group) const;
    /// Null if it has been taken down while an answer was awaited.
    Group* groupOf(const std::string& id);

    const StatePaths& m_paths;
    const Journal& m_journal;
    JobQueue& m_queue;
    Admission& m_admission;
    Backends& m_backends;
    Configuration& m_configuration;
    /// By the id of their role.
    std::map<std::string, Group> m_groups;
    Timer m_timer;
    WorkLane m_lane;
};

} // namespace pitwall
