#pragma once

#include "core/process/attempt_record.h"
#include "core/process/cgroup.h"
#include "core/process/device_locks.h"
#include "core/process/limit_watch.h"

#include <set>

namespace pitwall {

/// One attempt, from its start until its last process is gone. This process must be a subreaper with no other work,
/// so that everything which the job leaves behind becomes its child.
class SupervisedJob {
public:
    using Observer = std::function<void(const AttemptRecord&)>;

    /// `service` is the state folder. The observer hears of each change after it has been written down.
    SupervisedJob(LaunchOrder order, std::string service, Observer observer);

    /// A later call can only bring the deadline forward.
    void stop(StopReason reason, Duration grace);
    /// Call it when a child changes state, and when the time that it last returned has passed.
    std::optional<Duration> advance();

    const AttemptRecord& record() const { return m_record; }
    const std::string& recordPath() const { return m_order.recordPath; }
    bool isOver() const { return m_record.phase >= RunPhase::Ended; }
    /// Makes the record survive a power cut.
    void syncRecord();

private:
    bool lockDevices();
    Status start();
    bool reap();
    ProcessTable tree(bool* sparedServices = nullptr) const;
    void enforceLimits(Duration now);
    void beginStopping(Duration grace);
    void pressStop(const ProcessTable& processes, Duration now);
    void finish();
    void publish(RunPhase phase);
    bool leaderIsRunning() const { return m_record.pid && !m_record.exitCode && !m_record.signal; }

    LaunchOrder m_order;
    std::string m_service;
    Observer m_observer;
    AttemptRecord m_record;
    Fd m_recordFile;
    std::optional<DeviceLocks> m_locks;
    std::optional<JobCgroup> m_cgroup;
    std::optional<LimitWatch> m_limitWatch;

    Duration m_startedAt = steadyClock();
    std::optional<Duration> m_leaderEndedAt;
    std::optional<Duration> m_killAt;
    std::set<int> m_askedToEnd;
};

} // namespace pitwall
