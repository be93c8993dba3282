#pragma once

#include "core/monitor/health_monitor.h"
#include "core/monitor/history_writer.h"
#include "core/monitor/job_meter.h"
#include "core/system/state_paths.h"

namespace pitwall {

/// What is known at one moment.
struct Observation {
    TimePoint time;
    HostReadings host;
    /// Those that the scheduler hands out.
    std::vector<Device> devices;
};

/// Writes down each second: the history of devices, host and jobs, and what each job has used. Jobs run as usual
/// when the history cannot be kept.
class Recorder {
public:
    Recorder(EventLoop& loop, StatePaths paths, Journal& journal, HealthMonitor& health, RunningJobSource runningJobs);

    /// It adds what the running jobs use. `done` runs once the second can be read back.
    void record(Observation observation, Task done);
    /// Call it while the job still has the attempt's progress.
    void attemptEnded(JobId job);
    /// Without this the history is saved once a minute.
    void saveSoon() { m_saveIsDue = true; }
    /// It blocks, and is for when the event loop has stopped.
    void finish();

    void read(const HistoryRequest& request, Receiver<Timeline> done);
    /// Nothing unless the job is running and has been measured.
    std::optional<JobUsage> usageOf(JobId job) const;
    /// Whether it used more than a tenth of a CPU at the last reading.
    bool isComputing(JobId job) const { return m_computing.contains(job); }
    std::optional<std::string> problem() const { return m_history.problem(); }

private:
    struct Metering {
        JobMeter meter;
        std::vector<RunningJob> jobs;
        std::map<JobId, JobMeter::Reading> readings;
        /// How long each log has been silent.
        std::map<JobId, Duration> silences;
    };

    void write(const Observation& observation, const Metering& metering);
    void followJobs(const std::vector<Device>& devices, const Metering& metering, Duration interval,
                    Measurements& measurements);
    void noteClockChange(TimePoint time, Duration interval);
    void saveUsage();
    std::vector<Span> spansOf(JobId job) const;

    StatePaths m_paths;
    Journal& m_journal;
    HealthMonitor& m_health;
    RunningJobSource m_runningJobs;
    HistoryWriter m_history;
    JobMeter m_meter;
    std::map<JobId, JobUsage> m_usage;
    std::set<JobId> m_computing;
    std::optional<Moment> m_last;
    Duration m_usageSavedAt = steadyClock();
    bool m_saveIsDue = false;
    WorkLane m_meteringLane;
};

} // namespace pitwall
