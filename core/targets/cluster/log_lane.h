#pragma once

#include "core/targets/cluster/driver_lane.h"
#include "core/targets/cluster/remote_jobs.h"

namespace pitwall {

/// Brings a cluster's logs here. They take turns of some tens of megabytes, so that a long one holds up no other.
class LogLane {
public:
    /// `onKillFreed` runs when a kill no longer has to wait for a log.
    LogLane(EventLoop& loop, const TargetType& type, const ClusterDriver::Context& context, RemoteJobs& jobs,
            Task onKillFreed)
        : m_jobs(jobs), m_onKillFreed(std::move(onKillFreed)), m_lane(loop, type, context) {}

    /// Copies the log of one of our jobs. If the cluster has called the job finished, that concludes it. A copy that
    /// fails waits for another call.
    void collect(JobId job, bool isUrgent);
    /// For somebody who looks at a log. It goes before those that wait to be collected.
    void copyNow(const LogCopy& copy, Receiver<Done> done);
    bool isIdle() const { return m_lane.backlog() == 0; }

private:
    void copyNext();
    void copyRunning(JobId job, const LogCopy& copy);
    void copyFinished(JobId job, const LogCopy& copy, const Job& outcome);

    RemoteJobs& m_jobs;
    Task m_onKillFreed;
    DriverLane m_lane;
    std::deque<JobId> m_turns;
    /// Those that have a turn or are being copied.
    std::set<JobId> m_collecting;
    bool m_isBusy = false;
    std::map<JobId, int> m_failures;
};

} // namespace pitwall
