#pragma once

#include "core/monitor/health_monitor.h"
#include "core/monitor/job_meter.h"
#include "core/protocol/health_messages.h"
#include "core/store/history_store.h"

namespace pitwall {

/// Writes down each second: the history of devices, host and jobs, and what each job has used. Jobs run as usual
/// when the history cannot be kept.
class Recorder {
public:
    Recorder(StatePaths paths, Journal& journal, HealthMonitor& health);

    void record(TimePoint time, const std::vector<Device>& devices, const HostReadings& host,
                const std::vector<RunningJob>& jobs, std::vector<Span> spans);
    /// Call it while the job still has the attempt's progress.
    void attemptEnded(JobId job);
    /// Without this the history is saved once a minute.
    void saveSoon() { m_saveIsDue = true; }
    void save();

    /// Throws ErrorException.
    Timeline read(const HistoryRequest& request, const std::vector<RunningJob>& jobs);
    /// Nothing unless the job is running and has been measured.
    std::optional<JobUsage> usageOf(JobId job) const;
    std::optional<std::string> problem() const;

private:
    void followJobs(const std::vector<Device>& devices, const std::vector<RunningJob>& jobs, Duration interval,
                    Measurements& measurements);
    void noteClockChange(TimePoint time, Duration interval);
    void saveUsage();
    std::vector<Span> spansOf(JobId job) const;

    StatePaths m_paths;
    Journal& m_journal;
    HealthMonitor& m_health;
    std::optional<HistoryStore> m_history;
    std::optional<std::string> m_problem;
    JobMeter m_meter;
    std::map<JobId, JobUsage> m_usage;
    std::optional<Moment> m_last;
    Duration m_usageSavedAt = steadyClock();
    bool m_saveIsDue = false;
};

} // namespace pitwall
