#pragma once

#include "core/process/process_table.h"
#include "core/protocol/health_messages.h"
#include "core/system/event_loop.h"

#include <list>

namespace pitwall {

/// Ends the user's own processes that sit on a GPU outside any job.
class StrayProcesses {
public:
    using Receiver = std::function<void(const Status&)>;

    explicit StrayProcesses(EventLoop& loop) : m_loop(loop) {}

    /// `devices` must be freshly read. `done` is called once, when the process is gone or it is clear that it stays.
    void end(const EndProcessRequest& request, const std::vector<Device>& devices, Receiver done);

private:
    void watch(std::list<Timer>::iterator timer, const ProcessInfo& process, Duration killAt, const Receiver& done);

    EventLoop& m_loop;
    std::list<Timer> m_timers;
};

} // namespace pitwall
