#pragma once

#include "core/monitor/recorder.h"
#include "core/queue/code_tracker.h"
#include "core/queue/run_tracker.h"

namespace pitwall {

/// The queue's records as clients see them. Its methods throw ErrorException.
class JobViews {
public:
    JobViews(const StatePaths& paths, Store& store, const Journal& journal, JobQueue& queue, Backends& backends,
             const HealthMonitor& health, const Recorder& recorder, RunTracker& runs, CodeTracker& code)
        : m_paths(paths), m_store(store), m_journal(journal), m_queue(queue), m_backends(backends), m_health(health),
          m_recorder(recorder), m_runs(runs), m_code(code) {}

    enum class Attempts { Always, IfRetried };

    /// Runs `task` once the estimates that the views show are as fresh as they will get.
    void afterEstimates(Task task) { m_queue.afterForecast(std::move(task)); }
    /// Runs `task` once the code and the metrics of the jobs that have just started or ended are known.
    void afterCatchingUp(Task task) {
        m_code.afterLook([this, task = std::move(task)] { m_runs.afterEndsAreRead(task); });
    }
    std::optional<Job> job(JobId id, Attempts attempts = Attempts::Always);
    /// What its row alone says, if that is what `job` would say. It is far cheaper.
    std::optional<JobOutline> outline(const JobStub& stub) const;
    /// As a job, or as one that is gone.
    void addTo(JobList& list, JobId id);
    QueueSummary summary();
    /// What a job or a sweep was submitted as.
    JobSpec spec(const std::string& id);

private:
    void addTraining(Job& job, const JobRecord& record) const;
    Job view(const JobRecord& record, const Forecast& forecast) const;

    const StatePaths& m_paths;
    Store& m_store;
    const Journal& m_journal;
    JobQueue& m_queue;
    Backends& m_backends;
    const HealthMonitor& m_health;
    const Recorder& m_recorder;
    RunTracker& m_runs;
    CodeTracker& m_code;
};

} // namespace pitwall
