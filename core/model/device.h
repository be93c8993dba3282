#pragma once

#include "core/model/job.h"
#include "core/model/tpu.h"

namespace pitwall {

enum class Health { Healthy, Degraded, Faulty, Unknown };

constexpr auto enumNames(Health) {
    return std::to_array<std::string_view>({"healthy", "degraded", "faulty", "unknown"});
}
constexpr auto enumFallback(Health) {
    return Health::Unknown;
}

struct DeviceProcess {
    /// The driver's number for it, which inside a container need not be ours.
    int pid = 0;
    /// These three are unknown when the process cannot be seen from here.
    std::optional<std::string> name;
    std::optional<std::string> owner;
    std::optional<std::int64_t> startTicks;
    /// It belongs to the user who runs the engine.
    bool own = false;
    /// False for a process that only draws, such as a desktop.
    bool compute = true;
    std::optional<Bytes> memoryBytes;
    std::optional<JobId> job;
    /// How long its card has been seen idle.
    std::optional<Duration> idle;
    bool ignored = false;

    bool isForeign() const { return compute && !job; }
    /// "python (ada, pid 4242, 642 MiB, idle 3 h 00 min)".
    std::string summary() const;

    static void describe(auto& self, auto&& key) {
        key("pid", self.pid);
        key("name", self.name);
        key("owner", self.owner);
        key("start_ticks", self.startTicks);
        key("own", self.own);
        key("compute", self.compute);
        key("memory_bytes", self.memoryBytes);
        key("job", self.job);
        key("idle_s", self.idle);
        key("ignored", self.ignored);
    }
};

/// Why a card's clocks are held down. The power cap is how a busy card normally runs.
enum class Slowdown { PowerCap, Heat, PowerBrake, Hardware };
constexpr auto enumNames(Slowdown) {
    return std::to_array<std::string_view>({"power_cap", "heat", "power_brake", "hardware"});
}
constexpr auto enumFallback(Slowdown) {
    return LeftOut{};
}

/// The state of a card's memory. Errors are counted since the driver was loaded or the card was reset.
struct MemoryErrors {
    std::optional<std::int64_t> corrected;
    std::optional<std::int64_t> uncorrected;
    std::optional<std::int64_t> remappedRows;
    std::optional<bool> remapPending;
    std::optional<bool> remapFailed;

    static void describe(auto& self, auto&& key) {
        key("ecc_corrected", self.corrected);
        key("ecc_uncorrected", self.uncorrected);
        key("remapped_rows", self.remappedRows);
        key("remap_pending", self.remapPending);
        key("remap_failed", self.remapFailed);
    }
};

/// What the driver said at one moment. Every reading may be missing.
struct Readings {
    std::optional<double> utilizationPercent;
    std::optional<Bytes> memoryUsedBytes;
    std::optional<Bytes> memoryTotalBytes;
    /// Set aside by the driver. Older drivers count it as used.
    std::optional<Bytes> memoryReservedBytes;
    std::optional<double> temperatureCelsius;
    std::optional<double> powerWatts;
    std::optional<double> powerLimitWatts;
    /// The temperature at which the hardware slows itself.
    std::optional<double> slowdownCelsius;
    std::optional<double> smClockMhz;
    std::optional<double> memoryClockMhz;
    std::optional<double> fanPercent;
    std::optional<std::vector<Slowdown>> slowdowns;
    MemoryErrors errors;
    std::optional<std::vector<DeviceProcess>> processes;

    const std::vector<DeviceProcess>& knownProcesses() const;
    /// Each with its unit, or "n/a".
    std::string utilizationText() const;
    std::string memoryText() const;
    std::string temperatureText() const;
    std::string powerText() const;

    static void describe(auto& self, auto&& key) {
        key("utilization_percent", self.utilizationPercent);
        key("memory_used_bytes", self.memoryUsedBytes);
        key("memory_total_bytes", self.memoryTotalBytes);
        key("memory_reserved_bytes", self.memoryReservedBytes);
        key("temperature_c", self.temperatureCelsius);
        key("power_w", self.powerWatts);
        key("power_limit_w", self.powerLimitWatts);
        key("slowdown_temperature_c", self.slowdownCelsius);
        key("sm_clock_mhz", self.smClockMhz);
        key("memory_clock_mhz", self.memoryClockMhz);
        key("fan_percent", self.fanPercent);
        key("slowdowns", self.slowdowns);
        MemoryErrors::describe(self.errors, key);
        key("processes", self.processes);
    }
};

enum class DeviceKind { Gpu, Tpu };

constexpr auto enumNames(DeviceKind) {
    return std::to_array<std::string_view>({"gpu", "tpu"});
}
constexpr auto enumFallback(DeviceKind) {
    return LeftOut{};
}

/// A TPU chip has readings only while a program holds it and serves them.
enum class ChipActivity { Idle, Reporting, NoMetrics, Unreachable };

constexpr auto enumNames(ChipActivity) {
    return std::to_array<std::string_view>({"idle", "reporting", "no_metrics", "unreachable"});
}
constexpr auto enumFallback(ChipActivity) {
    return LeftOut{};
}

std::string_view activityText(ChipActivity activity);

/// A GPU or one of its slices, a TPU chip of this host, or a whole Cloud TPU node.
struct Device {
    /// A GPU's UUID, which unlike the index survives a reboot; a chip's PCI address; a node's full name.
    std::string id;
    /// As nvidia-smi counts. A MIG slice has its card's index.
    int index = 0;
    std::optional<int> slice;
    DeviceKind kind = DeviceKind::Gpu;
    std::string name;
    std::optional<std::string> pciBusId;
    std::string target{localTarget};
    /// The machine that has it, for a device of a cluster.
    std::optional<std::string> host;
    bool simulated = false;

    Health health = Health::Unknown;
    /// Why it is not healthy, as a phrase that follows its label, and what to do.
    std::optional<std::string> healthReason;
    std::optional<std::string> nextStep;
    /// It is kept from jobs because of a fault.
    bool quarantined = false;
    /// Whether jobs may be placed on it, leaving aside the jobs that it has.
    bool schedulable = false;
    /// Why it is not schedulable, as a phrase that follows its label: "is drained".
    std::optional<std::string> unavailableReason;
    bool drained = false;
    std::vector<JobId> jobs;

    Readings readings;
    std::optional<TimePoint> sampledAt;

    std::optional<ChipActivity> activity;
    std::optional<TpuNode> node;

    /// False where only a scheduler or an API speaks for it, which knows its state and no more.
    bool isMetered() const { return !node && (!host || readings.memoryTotalBytes); }
    bool isGpu() const { return kind == DeviceKind::Gpu; }
    bool isChip() const { return kind == DeviceKind::Tpu && !node && !host; }
    /// "3", "3:1" for a MIG slice, "tpu3" for a chip, "n1/3" on a cluster, or a node's short name.
    std::string number() const;
    /// "GPU 3", "TPU 3", or a node's short name.
    std::string label() const;
    /// Whether `text` is its number, its card's number, the start of its UUID, or a node's full name.
    bool answersTo(std::string_view text) const;

    static void describe(auto& self, auto&& key) {
        key("id", self.id);
        key("index", self.index);
        key("mig_slice", self.slice);
        key("kind", self.kind);
        key("name", self.name);
        key("pci_bus_id", self.pciBusId);
        key("target", self.target);
        key("host", self.host);
        key("simulated", self.simulated);
        key("health", self.health);
        key("health_reason", self.healthReason);
        key("next_step", self.nextStep);
        key("quarantined", self.quarantined);
        key("schedulable", self.schedulable);
        key("unavailable_reason", self.unavailableReason);
        key("drained", self.drained);
        key("jobs", self.jobs);
        Readings::describe(self.readings, key);
        key("sampled_at", self.sampledAt);
        key("chip_activity", self.activity);
        key("node", self.node);
    }
};

const Device* findDevice(const std::vector<Device>& devices, std::string_view id);
/// The numbers of the devices with these ids, with runs joined: "0–3, 6".
std::string deviceNumbers(const std::vector<std::string>& ids, const std::vector<Device>& devices);

} // namespace pitwall
