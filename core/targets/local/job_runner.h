#pragma once

#include "core/monitor/device_monitor.h"
#include "core/monitor/health_monitor.h"
#include "core/process/survivors.h"
#include "core/scheduler/events.h"
#include "core/targets/local/launch_order.h"
#include "core/targets/local/presync.h"
#include "core/targets/local/supervisor_pool.h"

namespace pitwall {

/// Takes each attempt from its start to the moment when its processes and GPU memory are gone.
class JobRunner {
public:
    JobRunner(EventLoop& loop, StatePaths paths, Store& store, Journal& journal, DeviceMonitor& monitor,
              HealthMonitor& health, const ResourcePool& pool);

    /// Stores the intent, and starts the job once that is on disk.
    void start(JobId job, const DeviceIds& devices);
    /// Takes over an attempt that an earlier engine began. Returns when it started, if that is known.
    std::optional<TimePoint> adopt(JobId job);
    void stop(JobId job, Duration grace);
    /// Ends an attempt as a failure, which may be retried, unless it is already ending.
    void abort(JobId job, const std::string& nodeFailure);
    Presync& clearance() { return m_clearance; }
    void sayFarewell() { m_supervisors.sayFarewell(); }

    std::vector<RunningJob> runningJobs() const;
    const Result<std::string>& cgroupRoot() const { return m_cgroupRoot; }

    /// The attempt is over and the job has its final state, unless the scheduler queues it again.
    std::function<void(const JobEnded&)> onEnded;

private:
    struct Attempt {
        AttemptRecord record;
        /// A supervisor has the order, or may have it.
        bool launched = false;
        /// No process is left.
        bool over = false;
        std::optional<Survivors> survivors;
        std::optional<Timer> timer;
        std::optional<BackgroundTask> workerKill;
    };

    void launch(JobId job, const Grant& grant);
    void update(JobId job, const AttemptRecord& record);
    void recoverFromRecord(JobId job);
    void watchSurvivors(JobId job);
    /// No process is left on this machine.
    void awaitDevices(JobId job);
    void clearWorkers(JobId job, int triesLeft);
    void awaitMemory(JobId job, Duration deadline);
    std::optional<bool> memoryHasReturned(JobId job) const;
    void conclude(JobId job, std::optional<bool> memoryReturned);
    void giveBack(JobId job);
    void end(JobId job, Ending ending);
    const AttemptHandle& handleOf(JobId job) const { return m_journal.live(job)->detail().run.value(); }

    EventLoop& m_loop;
    StatePaths m_paths;
    Store& m_store;
    Journal& m_journal;
    DeviceMonitor& m_monitor;
    HealthMonitor& m_health;
    const ResourcePool& m_pool;
    Result<std::string> m_cgroupRoot;
    SupervisorPool m_supervisors;
    Presync m_clearance{m_loop, m_journal};
    std::map<JobId, Attempt> m_attempts;
    /// The last one read, which a sweep's next job needs too.
    std::pair<std::int64_t, Submitter> m_submitter;
};

} // namespace pitwall
