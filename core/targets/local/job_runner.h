#pragma once

#include "core/monitor/device_monitor.h"
#include "core/process/survivors.h"
#include "core/targets/backend.h"
#include "core/targets/local/launch_order.h"
#include "core/targets/local/presync.h"
#include "core/targets/local/run_hooks.h"
#include "core/targets/local/start_trouble.h"
#include "core/targets/local/supervisor_pool.h"

namespace pitwall {

/// Takes each attempt whose processes are on this machine from its start to the moment when its devices are free.
class JobRunner {
public:
    /// `onTrouble` hears that `assess` has more to say.
    JobRunner(const BackendContext& context, DeviceMonitor& monitor, Task onTrouble);

    /// Stores the intent, and starts the job once that is on disk.
    void start(JobId job, const DeviceIds& devices, RunHooks& hooks);
    /// See Backend::adopt.
    std::optional<AdoptedRun> adopt(JobId job, RunHooks& hooks);
    void stop(JobId job, Duration grace);
    Status signal(JobId job, int number);
    /// For all of them, or for none.
    Status setTimeLimit(const std::vector<JobId>& jobs, std::optional<Duration> limit);
    Result<TerminalAccess> openTerminal(const TerminalRequest& request);
    /// Ends an attempt as a failure, which may be retried, unless it is already ending.
    void abort(JobId job, const std::string& nodeFailure);

    /// For an engine that is leaving. Call the first before the last sync, and the second if no engine is to follow.
    void revokePresync() { m_presync.revokeAll(); }
    void sayFarewell() { m_supervisors.sayFarewell(); }

    /// See StartTrouble.
    JobCap assess(bool anyQueued) { return m_trouble.assess(countRunning(), anyQueued); }
    /// Call it once a second.
    void checkSupervisors();
    /// If one of these jobs is the submitter, takes out of its environment what placed that job.
    void removePlacement(Submitter& submitter);

    std::vector<RunningJob> runningJobs() const;
    const Result<std::string>& cgroupRoot() const { return m_cgroupRoot; }

private:
    struct Attempt {
        Attempt(EventLoop& loop, RunHooks& itsHooks) : hooks(itsHooks), timer(loop), lane(loop) {}

        RunHooks& hooks;
        AttemptRecord record;
        /// A supervisor has the order, or may have it.
        bool launched = false;
        /// No process is left.
        bool over = false;
        /// Its supervisor has died, and `survivors` are its processes as of the last look.
        bool orphaned = false;
        std::optional<Survivors> survivors;
        /// For the next look at the survivors.
        std::vector<int> dueSignals;
        std::optional<Duration> stopSentAt;
        bool supervisorWasNamed = false;
        Timer timer;
        WorkLane lane;
    };

    void launch(JobId job, Launch launch);
    void sendOrder(JobId job, const std::string& token, Result<LaunchOrder> order);
    bool isStillWanted(JobId job, const std::string& token) const;
    void update(JobId job, const AttemptRecord& record);
    void recoverFromRecord(JobId job);
    void watchSurvivors(JobId job);
    void takeSurvivors(JobId job, Survivors survivors);
    void awaitDevices(JobId job);
    void conclude(JobId job, std::optional<bool> memoryReturned);
    void giveBack(JobId job);
    void postpone(JobId job, const std::string& problem);
    void checkSupervisorOf(JobId job);
    std::size_t countRunning() const;
    void end(JobId job, AttemptEnd end);

    const JobRecord& recordOf(JobId job) const { return *m_context.journal.live(job); }
    const AttemptHandle& handleOf(JobId job) const { return recordOf(job).detail().run.value(); }
    std::optional<AttemptRecord> readRecord(JobId job) const;

    BackendContext m_context;
    DeviceMonitor& m_monitor;
    Result<std::string> m_cgroupRoot;
    SupervisorPool m_supervisors;
    Presync m_presync;
    StartTrouble m_trouble;
    Task m_onTrouble;
    std::map<JobId, Attempt> m_attempts;
    JobId m_lastChecked{};
    /// The last one read, which a sweep's next job needs too.
    std::pair<std::int64_t, Submitter> m_submitter;
};

} // namespace pitwall
