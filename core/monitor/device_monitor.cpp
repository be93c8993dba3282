#include "core/monitor/device_monitor.h"

#include "core/monitor/inventory.h"
#include "core/process/process_table.h"

namespace pitwall {
namespace {

std::optional<JobId> jobOf(int pid, const std::map<int, JobId>& roots) {
    constexpr int deepestTree = 256;
    for (int depth = 0; depth < deepestTree && pid > 1; ++depth) {
        if (const auto root = roots.find(pid); root != roots.end())
            return root->second;
        pid = readProcess(pid).value_or(ProcessInfo()).parent;
    }
    return std::nullopt;
}

void forEachProcess(DeviceSample& sample, const std::function<void(const Device&, DeviceProcess&)>& visit) {
    for (SampledDevice& card : sample.cards) {
        if (!card.device.readings.processes)
            continue;
        for (DeviceProcess& process : *card.device.readings.processes)
            visit(card.device, process);
    }
}

} // namespace

DeviceMonitor::DeviceMonitor(EventLoop& loop, const StatePaths& paths, RunningJobSource runningJobs, Judge judge)
    : m_runningJobs(std::move(runningJobs)), m_judge(std::move(judge)), m_locks(paths.directory),
      m_hostSampler(paths.directory), m_finish(loop), m_hostLane(loop), m_processLane(loop) {}

void DeviceMonitor::add(std::shared_ptr<DeviceProvider> provider) {
    m_samples.push_back({.gpuVendor = provider->gpuVendor()});
    m_providers.push_back(std::move(provider));
}

void DeviceMonitor::remove(const DeviceProvider& provider) {
    const auto found = std::ranges::find(m_providers, &provider, &std::shared_ptr<DeviceProvider>::get);
    m_samples.erase(m_samples.begin() + (found - m_providers.begin()));
    m_arrived.erase(&provider);
    m_providers.erase(found);
}

void DeviceMonitor::keep(const DeviceProvider& provider, DeviceSample sample) {
    m_arrived.erase(&provider);
    // Two targets may list one node, which must still be one device.
    std::set<std::string_view> earlier;
    int firstIndex = 0;
    for (std::size_t index = 0; index < m_providers.size(); ++index) {
        if (m_providers[index].get() == &provider) {
            std::erase_if(sample.cards, [&](const SampledDevice& card) { return earlier.contains(card.device.id); });
            sample.gpuVendor = provider.gpuVendor();
            for (SampledDevice& card : sample.cards) {
                card.ordinal = card.device.index;
                card.device.index += card.device.isGpu() ? firstIndex : 0;
            }
            m_samples[index] = std::move(sample);
            return;
        }
        for (const SampledDevice& card : m_samples[index].cards) {
            earlier.insert(card.device.id);
            firstIndex = std::max(firstIndex, card.device.isGpu() ? card.device.index + 1 : 0);
        }
    }
}

void DeviceMonitor::afterFreshSample(Task task) {
    m_waitingForNext.push_back(std::move(task));
    begin();
}

void DeviceMonitor::afterFirstSample(Task task) {
    driver().state == DriverState::Starting ? afterFreshSample(std::move(task)) : task();
}

void DeviceMonitor::begin() {
    if (m_sampling || m_waitingForNext.empty())
        return;
    m_sampling = true;
    m_waitingForThis = std::exchange(m_waitingForNext, {});

    std::vector<Placement> placements;
    for (const RunningJob& job : m_runningJobs()) {
        for (const std::string& device : job.devices)
            placements.push_back({job.id, device, job.pid, job.declaredGpuMemory});
    }
    const auto awaited = std::make_shared<std::size_t>(m_providers.size());
    for (const auto& provider : m_providers) {
        const auto take = [this, awaited, from = provider.get()](DeviceSample sample) {
            m_arrived[from] = std::move(sample);
            if (--*awaited == 0)
                m_finish.start({}, [this] { finish(); });
        };
        provider->sample(placements, [this, take](DeviceSample sample) { attribute(std::move(sample), take); });
    }
}

void DeviceMonitor::attribute(DeviceSample sample, DeviceProvider::SampleReceiver done) {
    std::set<int> strangers;
    forEachProcess(sample, [&](const Device&, const DeviceProcess& process) {
        if (!process.job && process.startTicks)
            strangers.insert(process.pid);
    });
    std::map<int, JobId> roots;
    std::map<JobId, DeviceIds> held;
    for (const RunningJob& job : strangers.empty() ? std::vector<RunningJob>() : m_runningJobs()) {
        held[job.id] = job.devices;
        for (const int root : job.roots)
            roots[root] = job.id;
    }
    if (roots.empty())
        return done(std::move(sample));

    using Owners = std::map<int, std::optional<JobId>>;
    m_processLane.run(
        [strangers, roots](const std::stop_token&) {
            Owners owners;
            for (const int pid : strangers)
                owners[pid] = jobOf(pid, roots);
            return owners;
        },
        [sample = std::move(sample), held, done = std::move(done)](const Result<Owners>& found) mutable {
            Owners owners = found.valueOr({});
            forEachProcess(sample, [&](const Device& device, DeviceProcess& process) {
                const auto owner = process.job || !process.startTicks ? std::nullopt : owners[process.pid];
                if (!owner)
                    return;
                const bool holds = std::ranges::count(held[*owner], device.id) > 0;
                // In a container it is likelier that a stranger on the host has the same number.
                if (holds || !sample.foreignPids) {
                    process.job = owner;
                    process.trespassing = !holds;
                }
            });
            done(std::move(sample));
        });
}

void DeviceMonitor::finish() {
    for (const auto& provider : m_providers) {
        if (auto arrived = m_arrived.extract(provider.get()))
            keep(*provider, std::move(arrived.mapped()));
    }
    timeIdleness();
    reassess();
    for (const Task& task : std::exchange(m_waitingForThis, {}))
        task();
    m_sampling = false;
    begin();
}

void DeviceMonitor::reassess() {
    m_lockedByOthers.clear();
    for (const DeviceSample& sample : m_samples) {
        for (const SampledDevice& card : sample.cards) {
            if (!card.device.simulated && m_locks.heldByAnother(card.device.id))
                m_lockedByOthers.insert(card.device.id);
        }
    }
    m_judge(m_samples);
    for (DeviceSample& sample : m_samples)
        sample.xids.clear();
}

void DeviceMonitor::timeIdleness() {
    const Duration now = steadyClock();
    const auto before = std::exchange(m_idleSince, {});
    auto idleCards = std::exchange(m_cardIdleSince, {});
    for (DeviceSample& sample : m_samples) {
        for (SampledDevice& card : sample.cards) {
            Device& device = card.device;
            device.idleSince.reset();
            if (device.readings.utilizationPercent == 0.0)
                device.idleSince = m_cardIdleSince[device.id] =
                    idleCards.try_emplace(device.id, wallClock()).first->second;
        }
        forEachProcess(sample, [&](const Device& device, DeviceProcess& process) {
            const std::pair key(device.id, process.pid);
            if (device.readings.utilizationPercent == 0.0)
                process.idle = now - (m_idleSince[key] = before.contains(key) ? before.at(key) : now);
        });
    }
}

void DeviceMonitor::readHost(std::function<void(HostReadings&)> judge) {
    if (m_hostLane.backlog() > 0)
        return;
    using Reading = std::pair<HostReadings, HostSampler>;
    m_hostLane.run(
        [sampler = m_hostSampler](const std::stop_token&) mutable {
            HostReadings readings = sampler.read();
            return Reading(std::move(readings), std::move(sampler));
        },
        [this, judge = std::move(judge)](Result<Reading> reading) {
            std::tie(m_host, m_hostSampler) = std::move(reading).orThrow();
            judge(m_host);
        });
}

const Device* DeviceMonitor::find(std::string_view id) const {
    for (const DeviceSample& sample : m_samples) {
        for (const SampledDevice& card : sample.cards) {
            if (card.device.id == id)
                return &card.device;
        }
    }
    return nullptr;
}

DriverStatus DeviceMonitor::driver() const {
    return leadingDriver(m_samples);
}

std::vector<DriverStatus> DeviceMonitor::drivers() const {
    std::vector<DriverStatus> all;
    for (const DeviceSample& sample : m_samples) {
        if (sample.gpuVendor)
            all.push_back(sample.driver);
    }
    return all;
}

void DeviceMonitor::releaseDrivers(std::optional<TimePoint> until) {
    for (const auto& provider : m_providers)
        provider->releaseDriver(until);
}

Inventory DeviceMonitor::inventory(const Settings& settings) const {
    return makeInventory(m_samples, m_host, settings, m_lockedByOthers);
}

Grant DeviceMonitor::grant(const GrantRequest& request) const {
    Grant all;
    // Two runtimes may read one variable, and the earlier provider's value then stands.
    for (std::size_t index = m_providers.size(); index-- > 0;)
        all.add(m_providers[index]->grant(m_samples[index], request));
    return all;
}

void DeviceMonitor::confirmHolder(int pid, Receiver<Done> done) {
    for (std::size_t index = 0; index < m_providers.size(); ++index) {
        bool listed = false;
        forEachProcess(m_samples[index],
                       [&](const Device&, const DeviceProcess& process) { listed |= process.pid == pid; });
        if (listed && m_samples[index].foreignPids)
            return done(failure(fmt::format("In a container the driver's process {} may not be the one with that "
                                            "number here, so it was left alone.",
                                            pid)));
        if (listed)
            return m_providers[index]->confirmHolder(pid, std::move(done));
    }
    done(badInput(fmt::format("no process with pid {} is using a device", pid)));
}

} // namespace pitwall
