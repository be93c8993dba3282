#pragma once

#include "core/dask/autoscaler.h"
#include "core/engine/notifier.h"
#include "core/engine/prometheus_exporter.h"
#include "core/engine/server/router.h"
#include "core/engine/server/subscriptions.h"
#include "core/queue/job_editor.h"
#include "core/queue/job_lists.h"
#include "core/queue/port_forwards.h"
#include "core/queue/reclaimer.h"
#include "core/queue/retention.h"
#include "core/queue/target_chooser.h"
#include "core/queue/usage_keeper.h"
#include "core/targets/local/job_runner.h"
#include "core/targets/local/lost_runs.h"
#include "core/targets/local/stray_processes.h"

namespace pitwall {

/// Builds the engine's parts, and passes on what each has to tell the others. No part knows of one that stands above
/// it, and none is handed out.
class Services final : private JobQueue::Listener {
public:
    /// Takes over whatever the last engine left. `onJobsChanged` is called after each write of changed jobs.
    Services(EventLoop& loop, const StatePaths& paths, Server& server, Task onJobsChanged);

    void serve(Router& router);
    void clientLeft(ClientId client) { m_subscriptions.remove(client); }
    /// Call it once a second. It reads the devices, records them, and tells the watchers.
    void tick();

    /// Whether jobs or settings call for an engine; and whether this one has anything left to do.
    bool needsEngine() const { return m_queue.hasWork() || m_settings.keepsEngine(); }
    bool isBusy() const {
        return needsEngine() || m_journal.problem() || m_notifier.isBusy() || m_runs.isBusy() || m_code.isBusy() ||
               m_forwards.isBusy();
    }
    bool hasWork() const { return m_queue.hasWork(); }

    /// For while the engine kills its jobs in order to stop.
    void refuseJobs(bool refuses);

    /// These throw ErrorException.
    void reportNewDatabase(const std::string& damage, const std::string& keptAs);
    void killAll() { m_queue.killAndSave(m_queue.unfinishedJobs()); }
    /// For when the event loop has stopped. With `forGood`, no engine is to follow.
    void finish(bool forGood);

private:
    void jobAdded(const JobRecord& job) override;
    void jobDispatched(const JobRecord& job) override { m_code.jobStarts(job); }
    void jobStarted(const JobRecord& job) override { m_runs.follow(job, true); }
    void attemptEnded(const JobRecord& job) override;
    void jobFinished(const JobRecord& job) override { m_notifier.announceFinished(job); }
    void takeEvent(const Event& event, bool isNew);

    BackendContext backendContext();
    void refreshInventory();
    void takeDamage(const Damage& damage);
    void record(TimePoint time);
    /// Without the devices that targets hand out, and with them.
    Machine ownMachine();
    Machine machine();

    EventLoop& m_loop;
    const StatePaths& m_paths;
    Store m_store;
    Settings m_settings;
    Journal m_journal;
    StoreLane<ReadingStore> m_readings{m_loop, m_paths.readings()};
    UsageLedger m_ledger{m_loop, m_paths.usage()};
    Backends m_backends;
    JobQueue m_queue;
    HealthMonitor m_health;
    DeviceMonitor m_monitor;
    Recorder m_recorder;
    JobRunner m_runner;
    LostRuns m_lostRuns{m_paths, m_store};
    StrayProcesses m_strays;
    Configuration m_configuration;
    Admission m_admission;
    RunTracker m_runs{m_loop, m_paths, m_settings, m_store, m_journal, m_queue, m_backends, m_health};
    CodeTracker m_code{m_loop, m_store, m_journal, m_paths.serviceEnvironment()};
    JobEditor m_editor{m_loop, m_store, m_journal, m_queue, m_backends, m_admission};
    TargetChooser m_chooser{m_loop, m_journal, m_queue, m_backends};
    Reclaimer m_reclaimer{m_settings, m_store, m_journal, m_queue, m_backends, m_runs, m_health, m_recorder};
    PortForwards m_forwards{m_loop, m_journal, m_queue, m_backends};
    Retention m_retention;
    JobViews m_views;
    JobSummaries m_summaries{m_loop, m_store, m_journal, m_views};
    JobLists m_lists{
        m_loop, m_store, m_journal, m_backends, m_views, m_summaries, [this] { return machine().devices; }};
    DaskAutoscaler m_dask;
    Notifier m_notifier;
    Subscriptions m_subscriptions;
    PrometheusExporter m_prometheus;

    UsageKeeper m_usage{m_paths, m_store, m_journal, m_backends, m_ledger};
    bool m_tickAwaitsSample = false;
    std::optional<std::string> m_logoutWarning;
    bool m_logoutWasMentioned = false;
    Duration m_nextLogoutCheck{};
    WorkLane m_reads;
    /// Last, since the backends must go before the parts that they use.
    Backends::Opening m_openBackends;
};

} // namespace pitwall
