#pragma once

#include "core/monitor/recorder.h"
#include "core/queue/job_queue.h"

namespace pitwall {

/// The queue's records as clients see them. Its methods throw ErrorException.
class JobViews {
public:
    JobViews(const StatePaths& paths, Store& store, const Journal& journal, JobQueue& queue, Backends& backends,
             const HealthMonitor& health, const Recorder& recorder)
        : m_paths(paths), m_store(store), m_journal(journal), m_queue(queue), m_backends(backends), m_health(health),
          m_recorder(recorder) {}

    enum class Attempts { Always, IfRetried };

    /// Runs `task` once the estimates that the views show are as fresh as they will get.
    void afterEstimates(Task task) { m_queue.afterForecast(std::move(task)); }
    /// `batch` is set to the job's. Holding that keeps it loaded for the next run of a sweep.
    std::optional<Job> job(JobId id, Attempts attempts, std::shared_ptr<const Batch>& batch);
    /// As a job, or as one that is gone.
    void addTo(JobList& list, JobId id, std::shared_ptr<const Batch>& batch);
    QueueSummary summary();
    /// What a job or a sweep was submitted as.
    JobSpec spec(const std::string& id);

private:
    Job view(const JobRecord& record, const Forecast& forecast) const;

    const StatePaths& m_paths;
    Store& m_store;
    const Journal& m_journal;
    JobQueue& m_queue;
    Backends& m_backends;
    const HealthMonitor& m_health;
    const Recorder& m_recorder;
};

} // namespace pitwall
