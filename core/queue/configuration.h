#pragma once

#include "core/monitor/device_monitor.h"
#include "core/queue/job_queue.h"

namespace pitwall {

/// Changes to the settings, which are on disk and in force when a method returns. They throw ErrorException.
class Configuration {
public:
    Configuration(Settings& settings, Store& store, const Journal& journal, JobQueue& queue, Backends& backends,
                  DeviceMonitor& monitor)
        : m_settings(settings), m_store(store), m_journal(journal), m_queue(queue), m_backends(backends),
          m_monitor(monitor) {}

    const Settings& settings() const { return m_settings; }
    void set(Settings settings);
    void change(const ConfigureRequest& request);
    void change(const TargetRequest& request);

private:
    /// Returns the jobs that must be killed first.
    std::vector<JobId> vacate(const TargetRequest& request, const Target* old) const;

    Settings& m_settings;
    Store& m_store;
    const Journal& m_journal;
    JobQueue& m_queue;
    Backends& m_backends;
    DeviceMonitor& m_monitor;
};

} // namespace pitwall
