#include "core/monitor/device_monitor.h"

#include "core/devices/nvml/nvml_gpus.h"
#include "core/devices/simulated/simulated_gpus.h"
#include "core/monitor/inventory.h"
#include "core/process/process_table.h"

namespace pitwall {
namespace {

std::optional<JobId> jobOf(int pid, const std::map<int, JobId>& roots) {
    constexpr int deepestTree = 256;
    for (int depth = 0; depth < deepestTree && pid > 1 && !roots.empty(); ++depth) {
        if (const auto root = roots.find(pid); root != roots.end())
            return root->second;
        pid = readProcess(pid).value_or(ProcessInfo()).parent;
    }
    return std::nullopt;
}

} // namespace

DeviceMonitor::DeviceMonitor(EventLoop& loop, const StatePaths& paths)
    : m_nodes(loop, paths.serviceEnvironment()), m_hostSampler(paths.directory) {
    m_nodes.onListed = [this] { refreshNodes(); };
    if (paths.isSimulated()) {
        m_provider = std::make_unique<SimulatedGpus>(loop, paths.simulatedGpus, paths.simulatedTpus);
    } else {
        m_provider = std::make_unique<NvmlGpus>(loop, paths.serviceEnvironment(), paths.cardRoster());
        m_chips.emplace(loop, paths.serviceEnvironment());
    }
    m_locks.emplace(paths.directory);
}

void DeviceMonitor::afterFreshSample(Task task) {
    m_waitingForNext.push_back(std::move(task));
    begin();
}

void DeviceMonitor::begin() {
    if (m_sampling || m_waitingForNext.empty())
        return;
    m_sampling = true;
    m_waitingForThis = std::exchange(m_waitingForNext, {});
    std::vector<Placement> placements;
    for (const RunningJob& job : runningJobs()) {
        for (const std::string& device : job.devices)
            placements.push_back({job.id, device, job.pid, job.declaredGpuMemory});
    }
    m_provider->sample(placements, [this](DeviceSample sample) {
        if (!m_chips)
            return receive(std::move(sample));
        m_chips->sample([this, sample = std::move(sample)](std::vector<SampledDevice> chips) mutable {
            std::ranges::move(chips, std::back_inserter(sample.cards));
            receive(std::move(sample));
        });
    });
}

void DeviceMonitor::receive(DeviceSample sample) {
    m_sample = std::move(sample);
    attributeProcesses();
    timeIdleness();
    refreshNodes();
    for (const Task& task : std::exchange(m_waitingForThis, {}))
        task();
    m_sampling = false;
    begin();
}

void DeviceMonitor::refreshNodes() {
    std::erase_if(m_sample.cards, [](const SampledDevice& card) { return card.device.node.has_value(); });
    std::ranges::move(m_nodes.cards(), std::back_inserter(m_sample.cards));
    m_lockedByOthers.clear();
    for (const SampledDevice& card : m_sample.cards) {
        if (!card.device.simulated && m_locks->heldByAnother(card.device.id))
            m_lockedByOthers.insert(card.device.id);
    }
    onSample(m_sample);
    m_sample.xids.clear();
}

void DeviceMonitor::attributeProcesses() {
    std::map<int, JobId> roots;
    for (const RunningJob& job : runningJobs()) {
        for (const int root : job.roots)
            roots[root] = job.id;
    }
    for (SampledDevice& card : m_sample.cards) {
        if (!card.device.readings.processes)
            continue;
        for (DeviceProcess& process : *card.device.readings.processes)
            process.job = process.job ? process.job : jobOf(process.pid, roots);
    }
}

void DeviceMonitor::timeIdleness() {
    const Duration now = steadyClock();
    const auto before = std::exchange(m_idleSince, {});
    for (SampledDevice& card : m_sample.cards) {
        Readings& readings = card.device.readings;
        if (readings.utilizationPercent != 0.0 || !readings.processes)
            continue;
        for (DeviceProcess& process : *readings.processes) {
            const std::pair key(card.device.id, process.pid);
            process.idle = now - (m_idleSince[key] = before.contains(key) ? before.at(key) : now);
        }
    }
}

Inventory DeviceMonitor::inventory(const Settings& settings) const {
    Inventory inventory = makeInventory(m_sample, m_host, settings, m_lockedByOthers);
    for (const TargetStatus& status : m_nodes.statuses())
        inventory.targets[status.target.name] =
            status.polledAt || status.problem ? status.problem : "The target is being asked for its nodes.";
    return inventory;
}

} // namespace pitwall
