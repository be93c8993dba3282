#pragma once

#include "core/devices/host/host_sampler.h"
#include "core/devices/provider.h"
#include "core/devices/tpu/tpu_chips.h"
#include "core/process/device_locks.h"
#include "core/scheduler/resource_pool.h"
#include "core/system/event_loop.h"
#include "core/system/state_paths.h"
#include "core/targets/cloud_tpu/node_provider.h"

namespace pitwall {

/// A job that has processes.
struct RunningJob {
    JobId id{};
    DeviceIds devices;
    std::optional<Bytes> declaredGpuMemory;
    std::optional<int> pid;
    /// Its processes are these and their descendants.
    std::vector<int> roots;
    /// The root that is not the job's own.
    std::optional<int> supervisor;
};

/// Samples the devices on request, and works out whose each process is.
class DeviceMonitor {
public:
    DeviceMonitor(EventLoop& loop, const StatePaths& paths);

    /// Runs `task` after a sample that begins after this call. Requests that come together share one.
    void afterFreshSample(Task task);
    /// Call it at a steady pace, as CPU use is averaged between calls.
    HostReadings& readHost() { return m_host = m_hostSampler.read(); }
    bool kernelKilledLately() const { return m_hostSampler.kernelKilledLately(); }
    const DeviceSample& sample() const { return m_sample; }
    NodeProvider& nodes() { return m_nodes; }
    /// Takes up what the targets last said, without asking this machine's devices again.
    void refreshNodes();

    const DriverStatus& driver() const { return m_sample.driver; }
    const HostReadings& host() const { return m_host; }
    Inventory inventory(const Settings& settings) const;

    std::function<std::vector<RunningJob>()> runningJobs;
    /// Runs before the tasks that waited for the sample, and may add to it.
    std::function<void(DeviceSample&)> onSample;

private:
    void begin();
    void receive(DeviceSample sample);
    void attributeProcesses();
    void timeIdleness();

    std::unique_ptr<DeviceProvider> m_provider;
    std::optional<TpuChips> m_chips;
    NodeProvider m_nodes;
    std::optional<DeviceLocks> m_locks;
    HostSampler m_hostSampler;
    HostReadings m_host = m_hostSampler.read();
    DeviceSample m_sample;
    DeviceSet m_lockedByOthers;
    std::map<std::pair<std::string, int>, Duration> m_idleSince;

    bool m_sampling = false;
    std::vector<Task> m_waitingForThis;
    std::vector<Task> m_waitingForNext;
};

} // namespace pitwall
