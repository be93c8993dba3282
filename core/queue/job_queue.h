#pragma once

#include "core/dask/autoscaler.h"
#include "core/monitor/recorder.h"
#include "core/protocol/job_messages.h"
#include "core/scheduler/forecast.h"
#include "core/targets/backends.h"
#include "core/targets/local/job_runner.h"

#include <deque>

namespace pitwall {

/// This machine's queue: it carries the scheduler's decisions out, and brings back what happens.
/// Its methods throw ErrorException for bad input or a failing store.
class JobQueue {
public:
    /// Takes over whatever the last engine left.
    JobQueue(EventLoop& loop, const StatePaths& paths);

    /// Schedules records that the store already has. They come in the order of their ids.
    void enqueue(std::vector<JobRecord> jobs);
    /// Returns the jobs that it applied to.
    std::vector<JobId> control(JobAction action, const std::vector<JobId>& jobs, Duration grace);
    /// For a step that must not go ahead unless the kills are on disk. It throws if they are not.
    void killAndSave(const std::vector<JobId>& jobs);
    void setSettings(Settings settings);
    /// Call it once a second. `done` runs when the devices have been read and the second recorded.
    void observe(Task done);

    /// The jobs that the ids name, oldest first. Those that were started elsewhere are refused unless `foreignToo`.
    std::vector<JobId> resolve(const Selection& ids, bool foreignToo = false);
    /// Of any job, also one that was started elsewhere.
    std::optional<JobState> stateOf(JobId job) const;
    std::vector<TargetStatus> targets();
    std::vector<JobId> unfinishedJobs() const;
    bool hasWork() const { return m_scheduler.hasWork(); }
    /// Worked out again only when that is cheap beside the time that has passed.
    const Forecast& forecast();
    /// Those that this queue hands out.
    std::vector<Device> devices() const;
    /// Loads what is known of a family's speed.
    void recall(const std::string& family);
    void takeScore(const ScoreRequest& score);

    const StatePaths& paths() const { return m_paths; }
    const Settings& settings() const { return m_settings; }
    const Scheduler& scheduler() const { return m_scheduler; }
    Store& store() { return m_store; }
    Journal& journal() { return m_journal; }
    DeviceMonitor& monitor() { return m_monitor; }
    JobRunner& runner() { return m_runner; }
    Backends& clusters() { return m_clusters; }
    DaskAutoscaler& dask() { return m_dask; }
    HealthMonitor& health() { return m_health; }
    Recorder& recorder() { return m_recorder; }

    /// A job that had started has reached its final state.
    std::function<void(const JobRecord&)> onJobFinished;

private:
    std::string familyForEstimates(const Batch& batch);
    JobsAdded describeBatch(const Batch& batch);
    void dispatch(SchedulerEvent event, Duration grace = defaultGrace);
    void carryOut(const Action& action, Duration grace);
    void abortJobsOnDeadNodes();
    void attemptEnded(const JobEnded& ended);
    void drop(const DropJob& action);
    void requeue(const QueueJob& action);
    void refreshInventory();

    StatePaths m_paths;
    Store m_store;
    Settings m_settings;
    Scheduler m_scheduler;
    Journal m_journal;
    DeviceMonitor m_monitor;
    HealthMonitor m_health;
    Recorder m_recorder;
    JobRunner m_runner;
    Backends m_clusters;
    DaskAutoscaler m_dask;

    /// Those that came up while earlier ones were being carried out.
    std::deque<std::pair<SchedulerEvent, Duration>> m_events;
    bool m_dispatching = false;
    Forecast m_forecast;
    bool m_forecastIsStale = true;
    Duration m_nextForecast{};
};

} // namespace pitwall
