#pragma once

#include "core/model/history.h"
#include "core/targets/local/device_monitor.h"

namespace pitwall {

/// Keeps the recent load of each device, and of each job that has none.
class LoadRecorder {
public:
    LoadSample record(const std::vector<Device>& devices, const std::vector<RunningJob>& jobs);
    const LoadHistory& history() const { return m_history; }

private:
    LoadHistory m_history;
    std::map<JobId, Duration> m_cpuTimes;
    Duration m_lastRecord{};
};

} // namespace pitwall
