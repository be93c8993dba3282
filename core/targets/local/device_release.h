#pragma once

#include "core/monitor/device_monitor.h"
#include "core/targets/attempt_sink.h"
#include "core/targets/local/run_hooks.h"

namespace pitwall {

/// The hooks of a job on this machine's own devices: it keeps them until the driver has taken its memory back.
class DeviceRelease : public RunHooks {
public:
    DeviceRelease(EventLoop& loop, DeviceMonitor& monitor, AttemptSink& sink)
        : m_loop(loop), m_monitor(monitor), m_sink(sink) {}

    void afterExit(const JobRecord& job, const AttemptRecord& record, Released done) override;

private:
    void awaitMemory(const JobRecord& job, Duration deadline, Released done);
    std::optional<bool> memoryHasReturned(const JobRecord& job) const;

    EventLoop& m_loop;
    DeviceMonitor& m_monitor;
    AttemptSink& m_sink;
    std::map<JobId, Timer> m_pauses;
};

} // namespace pitwall
