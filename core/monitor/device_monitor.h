#pragma once

#include "core/devices/host/host_sampler.h"
#include "core/devices/provider.h"
#include "core/monitor/running_job.h"
#include "core/process/device_locks.h"
#include "core/scheduler/resource_pool.h"
#include "core/system/state_paths.h"

namespace pitwall {

/// Samples every provider's devices on request, and works out whose each process is.
class DeviceMonitor {
public:
    /// It sees each new sample before the tasks that waited for it, and writes its verdicts into it.
    using Judge = std::function<void(DeviceSamples&)>;

    DeviceMonitor(EventLoop& loop, const StatePaths& paths, RunningJobSource runningJobs, Judge judge);

    void add(std::shared_ptr<DeviceProvider> provider);
    /// Only for a provider that answers `sample` at once.
    void remove(const DeviceProvider& provider);
    /// For news that a provider has come by at its own pace. Follow it with `reassess`.
    void keep(const DeviceProvider& provider, DeviceSample sample);
    /// Has the last samples judged again, without asking the providers.
    void reassess();
    /// It takes effect with the next sample. Without a time the drivers are taken back.
    void releaseDrivers(std::optional<TimePoint> until);

    /// Runs `task` after a sample that begins after this call. Requests that come together share one.
    void afterFreshSample(Task task);
    /// Runs `task` at once, unless it is still unknown which GPUs there are.
    void afterFirstSample(Task task);
    /// Call it at a steady pace, as CPU use is averaged between calls. `judge` may write into the readings.
    void readHost(std::function<void(HostReadings&)> judge);

    const DeviceSamples& samples() const { return m_samples; }
    const Device* find(std::string_view id) const;
    DriverStatus driver() const;
    std::vector<DriverStatus> drivers() const;
    const HostReadings& host() const { return m_host; }
    bool kernelKilledLately() const { return m_hostSampler.kernelKilledLately(); }
    Inventory inventory(const Settings& settings) const;

    /// What a job is told of its devices, and of those that it must leave alone.
    Grant grant(const GrantRequest& request) const;
    /// Asks the provider that lists the process whether it is the one with that pid here.
    void confirmHolder(int pid, Receiver<Done> done);

private:
    void begin();
    void attribute(DeviceSample sample, DeviceProvider::SampleReceiver done);
    void finish();
    void timeIdleness();

    RunningJobSource m_runningJobs;
    Judge m_judge;
    std::vector<std::shared_ptr<DeviceProvider>> m_providers;
    /// One for each provider.
    DeviceSamples m_samples;
    DeviceLocks m_locks;
    DeviceSet m_lockedByOthers;
    HostSampler m_hostSampler;
    HostReadings m_host = m_hostSampler.read();
    std::map<std::pair<std::string, int>, Duration> m_idleSince;
    std::map<std::string, TimePoint> m_cardIdleSince;

    bool m_sampling = false;
    /// They wait here for each other, so that nobody sees a sample that has not been judged.
    std::map<const DeviceProvider*, DeviceSample> m_arrived;
    std::vector<Task> m_waitingForThis;
    std::vector<Task> m_waitingForNext;
    Timer m_finish;
    WorkLane m_hostLane;
    WorkLane m_processLane;
};

} // namespace pitwall
