#include "core/monitor/inventory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

/// Memory that no listed process accounts for. In a container, or after a crash, that is all there is to see of
/// a card's user. The floor is above what an idle card shows on drivers that count their own reserve as used.
std::optional<Bytes> unexplainedMemory(const Readings& readings) {
    Bytes unexplained = readings.memoryUsedBytes.value_or(0);
    for (const DeviceProcess& process : readings.knownProcesses())
        unexplained = process.memoryBytes ? unexplained - *process.memoryBytes : 0;
    const Bytes floor = std::max(gibibyte, readings.memoryTotalBytes.value_or(0) / 20);
    return unexplained > floor ? std::optional(unexplained) : std::nullopt;
}

std::optional<std::string> whyUnavailable(const SampledDevice& card, const DriverStatus& driver, bool locked,
                                          PoolDevice& entry) {
    const Device& device = entry.device;
    if (device.isGpu() && driver.state != DriverState::Ready)
        return "cannot be read";
    if (device.node && device.quarantined)
        return device.healthReason;
    if (device.quarantined)
        return "is quarantined, as it " + device.healthReason.value_or("is faulty");
    if (card.unavailable || card.unknownBecause)
        return card.unavailable ? card.unavailable : card.unknownBecause;
    if (card.partitioned)
        return "is split into MIG slices";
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
    if (const auto memory = device.isGpu() ? unexplainedMemory(device.readings) : std::nullopt)
        return fmt::format("has {} in use by no visible process", formatBytes(*memory));
    return std::nullopt;
}

bool isNamed(const Device& device, const std::vector<std::string>& names) {
    return std::ranges::any_of(names, [&](const std::string& name) { return device.answersTo(name); });
}

} // namespace

Inventory makeInventory(const DeviceSample& sample, const HostReadings& host, const Settings& settings,
                        const DeviceSet& lockedByOthers) {
    Inventory inventory{.milliCpus = std::llround(settings.cpus.value_or(host.cpuCount) * 1000),
                        .memory = settings.memoryBytes.value_or(host.memoryTotalBytes.value_or(0)),
                        .drained = settings.hostDrained,
                        .driverVersion = sample.driver.version};
    if (sample.driver.state == DriverState::Absent)
        inventory.noGpuReason = sample.driver.problem;
    else if (sample.driver.state != DriverState::Ready)
        inventory.driverProblem = sample.driver.problem.value_or("The GPUs are still being read.");

    for (const SampledDevice& card : sample.cards) {
        PoolDevice entry{.device = card.device,
                         .inPool = !card.partitioned && (!settings.gpuPool || !card.device.isGpu() ||
                                                         isNamed(card.device, *settings.gpuPool)),
                         .shareable = card.computeMode == ComputeMode::Shared,
                         .closeness = card.closeness};
        Device& device = entry.device;
        device.drained = isNamed(device, settings.drainedDevices);

        if (device.readings.processes) {
            for (DeviceProcess& process : *device.readings.processes)
                process.ignored =
                    std::ranges::count(settings.ignoredProcesses, IgnoredProcess{process.pid, process.startTicks}) > 0;
        }
        device.unavailableReason = whyUnavailable(card, sample.driver, lockedByOthers.contains(device.id), entry);
        device.schedulable = !device.unavailableReason;
        inventory.devices.push_back(std::move(entry));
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

std::string visibleDevices(const DeviceIds& granted, const Inventory& inventory, bool uuids) {
    // CUDA numbers the cards that it can open, in bus order, and counts differently once any is split.
    std::optional<std::string> previousBus;
    for (const PoolDevice& entry : inventory.devices) {
        const Device& device = entry.device;
        if (!device.isGpu())
            continue;
        const bool inBusOrder = device.simulated || std::exchange(previousBus, device.pciBusId) < device.pciBusId;
        uuids |= device.slice || device.health == Health::Faulty || !inBusOrder;
    }
    std::vector<std::string> names;
    for (const PoolDevice& entry : inventory.devices) {
        if (entry.device.isGpu() && std::ranges::count(granted, entry.device.id) > 0)
            names.push_back(uuids ? entry.device.id : entry.device.number());
    }
    return join(names, ",");
}

} // namespace pitwall
