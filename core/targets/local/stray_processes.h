#pragma once

#include "core/monitor/device_monitor.h"
#include "core/process/process_table.h"
#include "core/protocol/health_messages.h"

#include <list>

namespace pitwall {

/// Ends the user's own processes that sit on a device outside any job.
class StrayProcesses {
public:
    StrayProcesses(EventLoop& loop, DeviceMonitor& monitor) : m_loop(loop), m_monitor(monitor) {}

    /// `done` is called once, when the process is gone or it is clear that it stays.
    void end(const EndProcessRequest& request, Receiver<Done> done);

private:
    void terminate(const ProcessInfo& process, Duration grace, const Receiver<Done>& done);
    void watch(std::list<Timer>::iterator timer, const ProcessInfo& process, Duration killAt,
               const Receiver<Done>& done);

    EventLoop& m_loop;
    DeviceMonitor& m_monitor;
    std::list<Timer> m_timers;
};

} // namespace pitwall
