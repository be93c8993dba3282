#include "core/monitor/inventory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

constexpr int anyNumberOfCards = 1 << 20;

/// Memory that no listed process accounts for. In a container, or after a crash, that is all there is to see of
/// a card's user. The floor is above what an idle card shows on drivers that count their own reserve as used.
std::optional<Bytes> unexplainedMemory(const Device& device) {
    const Readings& readings = device.readings;
    const auto explained = readings.processes ? readings.memoryOfProcesses() : 0;
    if (!device.isGpu() || device.unifiedMemory || !explained)
        return std::nullopt;
    const Bytes unexplained = readings.memoryUsedBytes.value_or(0) - *explained;
    const Bytes floor = std::max(gibibyte, readings.memoryTotalBytes.value_or(0) / 20);
    return unexplained > floor ? std::optional(unexplained) : std::nullopt;
}

void addNextStep(Device& device, const std::string& step) {
    device.nextStep = device.nextStep ? step + ' ' + *device.nextStep : step;
}

std::optional<std::string> whyUnavailable(const SampledDevice& card, const DriverStatus& driver, bool locked,
                                          PoolDevice& entry) {
    const Device& device = entry.device;
    if (device.isGpu() && driver.released)
        return "is let go with its driver";
    if (device.isGpu() && driver.state != DriverState::Ready)
        return "cannot be read";
    if (device.node && device.quarantined)
        return device.healthReason;
    if (device.quarantined)
        return "is quarantined, as it " + device.healthReason.value_or("is faulty");
    if (card.unavailable)
        return card.unavailable;
    if (card.partitioned)
        return "is split into MIG slices";
    if (!entry.inPool && device.integrated) {
        addNextStep(entry.device, "To add it, name it in 'pitwall config --gpus'.");
        return "is integrated, and not in the pool";
    }
    if (!entry.inPool)
        return "is not in the pool";
    if (device.drained)
        return "is drained";
    if (card.computeMode == ComputeMode::Prohibited)
        return "is in a mode that forbids compute";
    if (locked)
        return "is booked by another Pitwall engine";

    std::vector<std::string> users;
    for (const DeviceProcess& process : device.readings.knownProcesses()) {
        if (process.isForeign() && !process.ignored) {
            users.push_back(process.summary());
            entry.blockingPids.push_back(process.pid);
        }
    }
    if (!users.empty())
        return fmt::format("is used by {}{}", users.front(),
                           users.size() > 1 ? fmt::format(" and {} more", users.size() - 1) : "");
    if (!device.unexplainedMemoryBytes || device.memoryIgnored)
        return std::nullopt;
    entry.takesShares = true;
    addNextStep(entry.device,
                fmt::format("A job with --gpu-mem can have the rest, and 'pitwall ignore --memory {}' overrules that.",
                            device.number()));
    return fmt::format("has {} in use by no visible process", formatBytes(*device.unexplainedMemoryBytes));
}

bool isNamed(const Device& device, const std::vector<std::string>& names) {
    return std::ranges::any_of(names, [&](const std::string& name) { return device.answersTo(name); });
}

bool isIgnored(const DeviceProcess& process, const Settings& settings) {
    return std::ranges::count(settings.ignoredProcesses, IgnoredProcess{process.pid, process.startTicks}) > 0 ||
           std::ranges::any_of(settings.ignoredPrograms,
                               [&](const std::string& name) { return process.isProgram(name); });
}

bool isInPool(const SampledDevice& card, const Settings& settings, bool besideDiscrete) {
    if (card.partitioned || card.outOfReach)
        return false;
    return !card.device.isGpu() ||
           (settings.gpuPool ? isNamed(card.device, *settings.gpuPool) : !(card.device.integrated && besideDiscrete));
}

PoolDevice entryFor(const SampledDevice& card, const DriverStatus& driver, const Settings& settings, bool locked,
                    bool besideDiscrete) {
    PoolDevice entry{.device = card.device,
                     .inPool = isInPool(card, settings, besideDiscrete),
                     .shareable = card.computeMode == ComputeMode::Shared,
                     .ordinal = card.ordinal,
                     .closeness = card.closeness};
    Device& device = entry.device;
    device.drained = isNamed(device, settings.drainedDevices);
    device.unexplainedMemoryBytes = unexplainedMemory(device);
    device.memoryIgnored = isNamed(device, settings.ignoredMemory);
    if (device.readings.processes) {
        for (DeviceProcess& process : *device.readings.processes)
            process.ignored = isIgnored(process, settings);
    }
    device.unavailableReason = whyUnavailable(card, driver, locked, entry);
    device.schedulable = !device.unavailableReason;
    return entry;
}

bool hasDiscreteGpu(const DeviceSample& sample) {
    return sample.seesDiscreteGpu || std::ranges::any_of(sample.cards, [](const SampledDevice& card) {
               return card.device.isGpu() && !card.device.integrated;
           });
}

} // namespace

DriverStatus leadingDriver(const DeviceSamples& samples) {
    for (const DriverState state :
         {DriverState::Starting, DriverState::Unreadable, DriverState::Ready, DriverState::Absent}) {
        for (const DeviceSample& sample : samples) {
            if (sample.gpuVendor && sample.driver.state == state)
                return sample.driver;
        }
    }
    return {DriverState::Absent, "No GPU driver is read."};
}

Inventory makeInventory(const DeviceSamples& samples, const HostReadings& host, const Settings& settings,
                        const DeviceSet& lockedByOthers) {
    const DriverStatus driver = leadingDriver(samples);
    Inventory inventory{.milliCpus = std::llround(settings.cpus.value_or(host.cpuCount) * 1000),
                        .memory = settings.memoryBytes.value_or(host.memoryTotalBytes.value_or(0)),
                        .drained = settings.hostDrained,
                        .driverVersion = driver.version};
    if (driver.state == DriverState::Absent)
        inventory.noGpuReason = driver.problem;
    else if (driver.state != DriverState::Ready)
        inventory.driverProblem = driver.problem.value_or("The GPUs are still being read.");

    const bool besideDiscrete = std::ranges::any_of(samples, hasDiscreteGpu);
    int mostOfEarlierVendors = 0;
    for (int provider = 0; const DeviceSample& sample : samples) {
        if (const auto& status = sample.target)
            inventory.targets[status->target.name] =
                status->polledAt || status->problem ? status->problem : "The target is being asked for its nodes.";
        int pooled = 0;
        for (const SampledDevice& card : sample.cards) {
            PoolDevice& entry = inventory.devices.emplace_back(
                entryFor(card, sample.driver, settings, lockedByOthers.contains(card.device.id), besideDiscrete));
            entry.provider = provider;
            if (entry.device.unifiedMemory)
                entry.hostBudget = inventory.memory;
            if (entry.device.isGpu() && entry.inPool && !settings.gpuPool) {
                entry.fewestCards = mostOfEarlierVendors + 1;
                pooled = entry.device.slice ? std::max(pooled, 1) : pooled + 1;
            }
        }
        // A driver that cannot be read may have any number of cards, and their jobs wait for it.
        if (sample.gpuVendor && sample.cards.empty() && sample.driver.state != DriverState::Absent)
            pooled = anyNumberOfCards;
        mostOfEarlierVendors = std::max(mostOfEarlierVendors, pooled);
        ++provider;
    }
    return inventory;
}

std::optional<Bytes> memoryNotOthers(const Device& device, JobId job) {
    auto memory = device.readings.memoryUsedBytes;
    for (const DeviceProcess& process : device.readings.knownProcesses()) {
        if (memory && process.name && process.job != job)
            *memory -= process.memoryBytes.value_or(0);
    }
    return memory;
}

} // namespace pitwall
