#include "core/devices/simulated/simulated_gpus.h"

#include "core/devices/nvml/cuda_grant.h"
#include "core/devices/tpu/chip_grant.h"

#include <fmt/format.h>

#include <cmath>

namespace pitwall {
namespace {

constexpr Bytes capacity = 80 * gibibyte;
constexpr double idleCelsius = 32;
constexpr double warmingSeconds = 20;

/// From 0 to 1, and always the same for the same seed.
double fraction(const std::string& seed) {
    return static_cast<double>(stableHash(seed + seed) % 1000) / 1000;
}

DeviceProcess processOf(const Placement& placement) {
    const auto typical = static_cast<Bytes>(30 + 42 * fraction("memory" + toString(placement.job))) * gibibyte;
    return {.pid = placement.pid.value_or(0),
            .name = "simulated",
            .memoryBytes = placement.declaredMemory ? *placement.declaredMemory / 10 * 9 : typical,
            .job = placement.job};
}

/// A real chip reports nothing while it is idle, and never its temperature or power.
void makeChip(Device& device) {
    constexpr Bytes hbm = 32 * gibibyte;
    Readings readings{.memoryTotalBytes = hbm, .processes = device.readings.processes};
    const bool idle = readings.processes->empty();
    if (!idle) {
        readings.utilizationPercent = device.readings.utilizationPercent;
        readings.memoryUsedBytes = readings.processes->front().memoryBytes =
            *device.readings.memoryUsedBytes / (capacity / gibibyte) * (hbm / gibibyte);
    }
    device.kind = DeviceKind::Tpu;
    device.name = "Simulated TPU chip";
    device.readings = std::move(readings);
    device.activity = idle ? ChipActivity::Idle : ChipActivity::Reporting;
}

} // namespace

SimulatedGpus::SimulatedGpus(int gpus, int tpus)
    : m_gpuCount(gpus), m_temperatures(static_cast<std::size_t>(gpus + tpus), idleCelsius) {}

void SimulatedGpus::sample(const std::vector<Placement>& placements, SampleReceiver receiver) {
    const Duration now = steadyClock();
    const double warming = 1 - std::exp(-toSeconds(now - std::exchange(m_lastSample, now)) / warmingSeconds);
    std::multimap<std::string_view, const Placement*> byDevice;
    for (const Placement& placement : placements)
        byDevice.emplace(placement.device, &placement);

    DeviceSample sample{.driver = m_gpuCount > 0 ? DriverStatus{DriverState::Ready}
                                                 : DriverStatus{DriverState::Absent, "PITWALL_SIMULATE names no GPU."}};
    for (double& temperature : m_temperatures) {
        const bool isChip = std::ssize(sample.cards) >= m_gpuCount;
        const int index = static_cast<int>(sample.cards.size()) - (isChip ? m_gpuCount : 0);
        const std::string id = fmt::format("{}-simulated-{:04}", isChip ? "TPU" : "GPU", index);
        std::vector<DeviceProcess> processes;
        Bytes memory = 0;
        double load = 0;
        for (auto [placed, end] = byDevice.equal_range(id); placed != end; ++placed) {
            const Placement& placement = *placed->second;
            memory += processes.emplace_back(processOf(placement)).memoryBytes.value_or(0);
            const double steady =
                (placement.declaredMemory ? 30 : 78) + 16 * fraction("load" + toString(placement.job));
            load = std::min(100.0, load + steady + 6 * fraction(fmt::format("{}{}", now.count() / 1000, id)));
        }
        temperature += (idleCelsius + 0.4 * load - temperature) * warming;
        sample.cards.push_back({.device = {.id = id,
                                           .index = index,
                                           .name = "Simulated GPU 80GB",
                                           .simulated = true,
                                           .readings = {.utilizationPercent = std::round(load),
                                                        .memoryUsedBytes = std::min(memory, capacity),
                                                        .memoryTotalBytes = capacity,
                                                        .temperatureCelsius = std::round(temperature),
                                                        .powerWatts = std::round(58 + 3 * load),
                                                        .powerLimitWatts = 400,
                                                        .smClockMhz = load > 0 ? 1410 : 210,
                                                        .memoryClockMhz = 1593,
                                                        .activity = {std::round(load * 0.8), std::round(load * 0.45),
                                                                     load * 2e7, load * 9e8},
                                                        .processes = std::move(processes)},
                                           .sampledAt = wallClock()}});
        if (isChip)
            makeChip(sample.cards.back().device);
    }
    receiver(std::move(sample));
}

Grant SimulatedGpus::grant(const DeviceSample& sample, const GrantRequest& request) const {
    Grant grant = chipGrant(sample, request);
    grant.add(cudaGrant(sample, request));
    return grant;
}

} // namespace pitwall
