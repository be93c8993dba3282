#pragma once

#include "core/process/attempt_record.h"
#include "core/process/cgroup.h"
#include "core/process/device_locks.h"
#include "core/process/job_output.h"
#include "core/process/limit_watch.h"
#include "core/process/main_program.h"

namespace pitwall {

/// One attempt, from its start until its last process is gone. This process must be a subreaper with no other work,
/// so that everything which the job leaves behind becomes its child.
class SupervisedJob {
public:
    using Observer = std::function<void(const AttemptRecord&)>;

    /// `service` is the state folder. The observer hears of each change after it has been written down.
    SupervisedJob(LaunchOrder order, std::string service, JobOutput& output, Observer observer);

    /// A later call can only bring the deadline forward.
    void stop(StopReason reason, Duration grace);
    void signal(int number);
    void setTimeLimit(std::optional<Duration> limit) { m_order.timeLimit = limit; }
    /// Its processes are the job's, so the devices are not handed on while they last.
    void openTerminal(const TerminalOrder& order);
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
    ProcessTable tree(bool* sparedServices = nullptr, bool withGuests = true) const;
    /// Returns the time until it must be called again.
    std::optional<Duration> enforceLimits(Duration now);
    void beginStopping(const ProcessTable& processes, Duration grace);
    void endLeftovers(const ProcessTable& processes);
    void closeTerminals();
    void finish();
    void publish(RunPhase phase);
    /// The process that was started, while it runs.
    std::optional<int> leader() const { return m_leaderEndedAt ? std::nullopt : m_record.pid; }
    bool isWorking() const { return leader() || m_order.stopping.waitsForBackground; }

    LaunchOrder m_order;
    std::string m_service;
    JobOutput& m_output;
    Observer m_observer;
    AttemptRecord m_record;
    Fd m_recordFile;
    std::optional<DeviceLocks> m_locks;
    std::optional<JobCgroup> m_cgroup;
    std::optional<LimitWatch> m_limitWatch;

    Duration m_startedAt = steadyClock();
    std::optional<Duration> m_leaderEndedAt;
    Duration m_nextLook{};
    std::optional<int> m_backgroundFailure;
    std::optional<GracefulStop> m_stop;
    /// The holders of terminals that were opened inside it. Each is a child that has not been reaped.
    std::set<int> m_guests;
};

} // namespace pitwall
