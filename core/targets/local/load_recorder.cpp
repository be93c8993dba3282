#include "core/targets/local/load_recorder.h"

#include "core/process/process_table.h"

#include <cmath>

namespace pitwall {

LoadSample LoadRecorder::record(const std::vector<Device>& devices, const std::vector<RunningJob>& jobs) {
    LoadSample sample{.time = wallClock()};
    for (const Device& device : devices) {
        if (device.readings.utilizationPercent)
            sample.percent[device.id] = *device.readings.utilizationPercent;
    }

    const Duration now = steadyClock();
    const double interval = toSeconds(now - std::exchange(m_lastRecord, now));
    const auto earlier = std::exchange(m_cpuTimes, {});
    std::optional<ProcessTable> table;
    for (const RunningJob& job : jobs) {
        if (!job.devices.empty() || job.roots.size() != 1)
            continue;
        if (!table)
            table = readAllProcesses();
        // The root's own time counts the orphans that it has reaped.
        Duration& total = m_cpuTimes[job.id] = readProcess(job.roots.front()).value_or(ProcessInfo()).cpuTime;
        for (const ProcessInfo& process : descendantsOf(job.roots.front(), *table))
            total += process.cpuTime;
        if (const auto before = earlier.find(job.id);
            before != earlier.end() && total >= before->second && interval > 0)
            sample.percent[cpuSeries(job.id)] = std::round(100 * toSeconds(total - before->second) / interval);
    }
    m_history.add(sample);
    return sample;
}

} // namespace pitwall
