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

enum class Vendor { Nvidia, Amd, Intel, Google };

constexpr auto enumNames(Vendor) {
    return std::to_array<std::string_view>({"nvidia", "amd", "intel", "google"});
}
constexpr auto enumFallback(Vendor) {
    return LeftOut{};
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
    /// False for one that leaves the card to jobs: a desktop's program, or an idle MPS server.
    bool compute = true;
    std::optional<Bytes> memoryBytes;
    std::optional<JobId> job;
    /// That job was not given this device.
    bool trespassing = false;
    /// How long its card has been seen idle.
    std::optional<Duration> idle;
    bool ignored = false;

    bool isForeign() const { return compute && (!job || trespassing); }
    /// The kernel keeps only the first 15 bytes of a name.
    bool isProgram(const std::string& program) const { return name == program.substr(0, 15); }
    /// "python (ada, pid 4242, 642 MiB, idle 3 h 00 min)".
    std::string summary() const;

    bool operator==(const DeviceProcess&) const = default;

    static void describe(auto& self, auto&& key) {
        key("pid", self.pid);
        key("name", self.name);
        key("owner", self.owner);
        key("start_ticks", self.startTicks);
        key("own", self.own);
        key("compute", self.compute);
        key("memory_bytes", self.memoryBytes);
        key("job", self.job);
        key("trespassing", self.trespassing);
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

/// What NVIDIA's driver says that a card needs before it can be trusted again, in the driver's own order.
enum class RecoveryAction { None, Reset, Reboot, DrainPeers, DrainAndReset };
constexpr auto enumNames(RecoveryAction) {
    return std::to_array<std::string_view>({"none", "reset", "reboot", "drain_p2p", "drain_and_reset"});
}
constexpr auto enumFallback(RecoveryAction) {
    return LeftOut{};
}

/// A card behind NVSwitches runs no CUDA program until the fabric manager has registered it.
enum class FabricState { NotStarted, Starting, Failed, Ready };
constexpr auto enumNames(FabricState) {
    return std::to_array<std::string_view>({"not_started", "starting", "failed", "ready"});
}
constexpr auto enumFallback(FabricState) {
    return LeftOut{};
}

/// Tells a card that does useful work from one that only has a kernel running.
struct Activity {
    std::optional<double> smPercent;
    std::optional<double> tensorPercent;
    /// Both directions together.
    std::optional<double> pcieBytesPerSecond;
    std::optional<double> nvlinkBytesPerSecond;

    bool operator==(const Activity&) const = default;

    static void describe(auto& self, auto&& key) {
        key("sm_activity_percent", self.smPercent);
        key("tensor_activity_percent", self.tensorPercent);
        key("pcie_bytes_per_s", self.pcieBytesPerSecond);
        key("nvlink_bytes_per_s", self.nvlinkBytesPerSecond);
    }
};

/// The state of a card's memory. Errors are counted since the driver was loaded or the card was reset.
struct MemoryErrors {
    std::optional<std::int64_t> corrected;
    std::optional<std::int64_t> uncorrected;
    std::optional<std::int64_t> remappedRows;
    std::optional<bool> remapPending;
    std::optional<bool> remapFailed;

    bool operator==(const MemoryErrors&) const = default;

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
    /// The chip's hottest point, and where that slows it.
    std::optional<double> junctionCelsius;
    std::optional<double> junctionLimitCelsius;
    std::optional<double> smClockMhz;
    std::optional<double> memoryClockMhz;
    std::optional<double> fanPercent;
    std::optional<std::vector<Slowdown>> slowdowns;
    Activity activity;
    MemoryErrors errors;
    std::optional<RecoveryAction> recoveryAction;
    std::optional<FabricState> fabric;
    std::optional<std::vector<DeviceProcess>> processes;

    const std::vector<DeviceProcess>& knownProcesses() const;
    /// Nothing unless it is known of them all.
    std::optional<Bytes> memoryOfProcesses() const;
    /// Each with its unit, or "n/a".
    std::string utilizationText() const;
    std::string memoryText() const;
    std::string temperatureText() const;
    std::string powerText() const;

    bool operator==(const Readings&) const = default;

    static void describe(auto& self, auto&& key) {
        key("utilization_percent", self.utilizationPercent);
        key("memory_used_bytes", self.memoryUsedBytes);
        key("memory_total_bytes", self.memoryTotalBytes);
        key("memory_reserved_bytes", self.memoryReservedBytes);
        key("temperature_c", self.temperatureCelsius);
        key("power_w", self.powerWatts);
        key("power_limit_w", self.powerLimitWatts);
        key("slowdown_temperature_c", self.slowdownCelsius);
        key("junction_temperature_c", self.junctionCelsius);
        key("junction_limit_c", self.junctionLimitCelsius);
        key("sm_clock_mhz", self.smClockMhz);
        key("memory_clock_mhz", self.memoryClockMhz);
        key("fan_percent", self.fanPercent);
        key("slowdowns", self.slowdowns);
        Activity::describe(self.activity, key);
        MemoryErrors::describe(self.errors, key);
        key("recovery_action", self.recoveryAction);
        key("fabric", self.fabric);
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

/// Who read a device of another machine.
enum class ReadingSource { Sampler, Pod, Prometheus, Ray, Ssh, HostEngine };

constexpr auto enumNames(ReadingSource) {
    return std::to_array<std::string_view>({"sampler", "pod", "prometheus", "ray", "ssh", "host_engine"});
}

constexpr auto enumFallback(ReadingSource) {
    return LeftOut{};
}

/// It follows "from": "the site's Prometheus".
std::string_view titleOf(ReadingSource source);

/// A GPU or one of its slices, a TPU chip of this host, or a whole Cloud TPU node.
struct Device {
    /// A GPU's UUID, which unlike the index survives a reboot, or else its PCI address; a node's full name.
    std::string id;
    /// As its vendor's runtime counts, after the cards of earlier vendors. A MIG slice has its card's index.
    int index = 0;
    std::optional<int> slice;
    /// Which part of an AMD card it is. Its sensors are then the whole card's.
    std::optional<int> partition;
    DeviceKind kind = DeviceKind::Gpu;
    std::optional<Vendor> vendor;
    std::string name;
    std::optional<std::string> pciBusId;
    std::string target{localTarget};
    /// The machine that has it, for a device of a cluster.
    std::optional<std::string> host;
    bool simulated = false;
    /// It is part of the CPU's package.
    bool integrated = false;
    /// What it allocates is the host's memory.
    bool unifiedMemory = false;
    /// It is powered down, and has no readings since asking would wake it.
    bool asleep = false;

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
    /// Memory in use that no listed process accounts for, where there is more of it than an idle card shows.
    std::optional<Bytes> unexplainedMemoryBytes;
    /// The user has said that such memory does not keep jobs off it.
    bool memoryIgnored = false;
    /// The cards with which it shares no job, as copies between them came out wrong.
    std::vector<std::string> brokenPeers;
    std::vector<JobId> jobs;

    Readings readings;
    std::optional<TimePoint> sampledAt;

    std::optional<ChipActivity> activity;
    std::optional<TpuNode> node;
    std::optional<ReadingSource> source;
    /// Its health is unknown only because nothing reads it. Its scheduler knows nothing against it.
    bool unread = false;
    /// Its scheduler has given it out, but does not say to which job.
    bool heldUnseen = false;
    /// Since when it has shown no load without a break.
    std::optional<TimePoint> idleSince;
    /// The Slurm partitions that its node is in.
    std::vector<std::string> nodePartitions;

    /// False where only a scheduler or an API speaks for it, which knows its state and no more.
    bool isMetered() const { return !node && (!host || source || pciBusId); }
    bool isFree() const { return schedulable && jobs.empty(); }
    bool isGpu() const { return kind == DeviceKind::Gpu; }
    bool isChip() const { return kind == DeviceKind::Tpu && !node && !host; }
    /// "3", "3:1" for a MIG slice, "tpu3" for a chip, "n1/3" on a cluster, or a node's short name.
    std::string number() const;
    /// "GPU 3", "TPU 3", or a node's short name.
    std::string label() const;
    /// Whether `text` is its number, its card's number, the start of its UUID, or a node's full name.
    bool answersTo(std::string_view text) const;

    bool operator==(const Device&) const = default;

    static void describe(auto& self, auto&& key) {
        key("id", self.id);
        key("index", self.index);
        key("mig_slice", self.slice);
        key("partition", self.partition);
        key("kind", self.kind);
        key("vendor", self.vendor);
        key("name", self.name);
        key("pci_bus_id", self.pciBusId);
        key("target", self.target);
        key("host", self.host);
        key("simulated", self.simulated);
        key("integrated", self.integrated);
        key("unified_memory", self.unifiedMemory);
        key("asleep", self.asleep);
        key("health", self.health);
        key("health_reason", self.healthReason);
        key("next_step", self.nextStep);
        key("quarantined", self.quarantined);
        key("schedulable", self.schedulable);
        key("unavailable_reason", self.unavailableReason);
        key("drained", self.drained);
        key("unexplained_memory_bytes", self.unexplainedMemoryBytes);
        key("memory_ignored", self.memoryIgnored);
        key("broken_peers", self.brokenPeers);
        key("jobs", self.jobs);
        Readings::describe(self.readings, key);
        key("sampled_at", self.sampledAt);
        key("chip_activity", self.activity);
        key("node", self.node);
        key("reading_source", self.source);
        key("unread", self.unread);
        key("held_unseen", self.heldUnseen);
        key("idle_since", self.idleSince);
        key("node_partitions", self.nodePartitions);
    }
};

/// "NVIDIA", "AMD".
std::string_view titleOf(Vendor vendor);
const Device* findDevice(const std::vector<Device>& devices, std::string_view id);
/// The numbers of the devices with these ids, with runs joined: "0–3, 6".
std::string deviceNumbers(const std::vector<std::string>& ids, const std::vector<Device>& devices);

} // namespace pitwall
