#pragma once

#include "core/model/dask.h"
#include "core/model/device.h"
#include "core/model/target.h"

#include <algorithm>
#include <functional>

namespace pitwall {

struct HostReadings {
    int cpuCount = 0;
    std::optional<double> cpuPercent;
    std::optional<Bytes> memoryUsedBytes;
    std::optional<Bytes> memoryTotalBytes;
    /// The share of the last ten seconds in which every task waited for memory.
    std::optional<double> memoryStallPercent;
    /// Of the disk that holds the state and the logs.
    std::optional<Bytes> diskFreeBytes;
    std::optional<Bytes> diskTotalBytes;
    Health health = Health::Unknown;
    std::optional<std::string> healthReason;

    static void describe(auto& self, auto&& key) {
        key("cpu_count", self.cpuCount);
        key("cpu_percent", self.cpuPercent);
        key("memory_used_bytes", self.memoryUsedBytes);
        key("memory_total_bytes", self.memoryTotalBytes);
        key("memory_stall_percent", self.memoryStallPercent);
        key("disk_free_bytes", self.diskFreeBytes);
        key("disk_total_bytes", self.diskTotalBytes);
        key("health", self.health);
        key("health_reason", self.healthReason);
    }
};

enum class DriverState {
    Starting,
    Ready,
    /// There is no driver or no card: jobs that need a GPU are refused.
    Absent,
    /// There may be cards, but they cannot be read: jobs that need a GPU wait.
    Unreadable
};

constexpr auto enumNames(DriverState) {
    return std::to_array<std::string_view>({"starting", "ready", "absent", "unreadable"});
}
constexpr auto enumFallback(DriverState) {
    return DriverState::Unreadable;
}

/// The ways of being unreadable that have a remedy of their own.
enum class DriverTrouble { Mismatch, Hung };
constexpr auto enumNames(DriverTrouble) {
    return std::to_array<std::string_view>({"mismatch", "hung"});
}
constexpr auto enumFallback(DriverTrouble) {
    return LeftOut{};
}

/// Why one card cannot be read while the driver can.
enum class CardFault { Lost, NeedsReset, CannotOpen };
constexpr auto enumNames(CardFault) {
    return std::to_array<std::string_view>({"lost", "needs_reset", "cannot_open"});
}
/// Without a fault the card would pass for healthy.
constexpr auto enumFallback(CardFault) {
    return CardFault::CannotOpen;
}

struct DriverStatus {
    DriverState state = DriverState::Starting;
    /// The cause and the remedy, when it is not ready.
    std::optional<std::string> problem;
    std::optional<std::string> version;
    std::optional<std::string> cudaVersion;
    std::optional<DriverTrouble> trouble;
    /// It is unreadable because the user had Pitwall let go of it.
    bool released = false;
    std::optional<Vendor> vendor;
    /// Something that will hinder jobs although the cards can be read.
    std::optional<std::string> caveat;

    static void describe(auto& self, auto&& key) {
        key("state", self.state);
        key("problem", self.problem);
        key("version", self.version);
        key("cuda_version", self.cudaVersion);
        key("trouble", self.trouble);
        key("released", self.released);
        key("vendor", self.vendor);
        key("caveat", self.caveat);
    }
};

/// A process whose card may be handed out in spite of it.
struct IgnoredProcess {
    int pid = 0;
    std::optional<std::int64_t> startTicks;

    bool operator==(const IgnoredProcess&) const = default;
    static void describe(auto& self, auto&& key) {
        key("pid", self.pid);
        key("start_ticks", self.startTicks);
    }
};

enum class Notify { All, Problems, None };
constexpr auto enumNames(Notify) {
    return std::to_array<std::string_view>({"all", "problems", "none"});
}
constexpr auto enumFallback(Notify) {
    return Notify::Problems;
}

/// What becomes of a job of one's own that is idle, hung or has diverged.
struct Reclaiming {
    /// For how long it must have been so. Absent means that nothing does.
    std::optional<Duration> after;
    /// It is queued again, and not ended.
    bool requeues = false;
    /// Only while another job waits for its cards.
    bool whenNeeded = false;

    static void describe(auto& self, auto&& key) {
        key("reclaim_after_s", self.after);
        key("reclaim_requeues", self.requeues);
        key("reclaim_when_needed", self.whenNeeded);
    }
};

struct Settings {
    /// How much of this machine jobs may use. What is absent means all of it.
    std::optional<std::vector<std::string>> gpuPool;
    std::optional<double> cpus;
    std::optional<Bytes> memoryBytes;
    bool hostDrained = false;
    std::vector<std::string> drainedDevices;
    std::vector<IgnoredProcess> ignoredProcesses;
    /// By name, for good.
    std::vector<std::string> ignoredPrograms;
    /// The cards that take jobs whatever memory is in use by no visible process.
    std::vector<std::string> ignoredMemory;
    /// Until then NVIDIA's driver is left alone, so that a card can be reset or divided.
    std::optional<TimePoint> driverReleasedUntil;
    /// The engine stays, and records, when it has no job and no client.
    bool recordAlways = false;
    Notify notify = Notify::All;
    /// A shell command that gets each event.
    std::optional<std::string> eventCommand;
    /// The engine keeps it fresh for node_exporter.
    std::optional<std::string> prometheusFile;
    /// The Xids that are a program's fault and not its card's.
    std::vector<int> applicationXids{13, 31, 32, 43, 45, 68, 69};
    /// How long a job must seem to hang, or leave a card idle, before a warning. Zero means never.
    Duration stallAfter = std::chrono::minutes(10);

    /// How long finished jobs and their logs are kept. Absent means for ever.
    std::optional<Duration> keepJobs;
    Reclaiming reclaiming;
    std::vector<Target> targets;
    /// By its id, each Dask cluster that has been scaled since its launch.
    std::map<std::string, DaskSize> daskSizes;

    /// Whether the engine has something to watch even with no job and no client.
    bool keepsEngine() const {
        return recordAlways || prometheusFile ||
               !std::all_of(targets.begin(), targets.end(), std::mem_fn(&Target::isCluster));
    }
    /// "13,31,43", or "none".
    std::string applicationXidsText() const;

    static void describe(auto& self, auto&& key) {
        key("gpu_pool", self.gpuPool);
        key("cpus", self.cpus);
        key("memory_bytes", self.memoryBytes);
        key("host_drained", self.hostDrained);
        key("drained_devices", self.drainedDevices);
        key("ignored_processes", self.ignoredProcesses);
        key("ignored_programs", self.ignoredPrograms);
        key("ignored_memory", self.ignoredMemory);
        key("driver_released_until", self.driverReleasedUntil);
        key("record_always", self.recordAlways);
        key("notify", self.notify);
        key("on_event", self.eventCommand);
        key("application_xids", self.applicationXids);
        key("stall_after_s", self.stallAfter);
        key("keep_jobs_s", self.keepJobs);
        key("dask_sizes", self.daskSizes);
        key("targets", self.targets);
        key("prometheus_file", self.prometheusFile);
        Reclaiming::describe(self.reclaiming, key);
    }
};

struct QueueSummary {
    std::int64_t active = 0;
    std::int64_t queued = 0;
    std::int64_t held = 0;
    /// Until the last job that is not held finishes.
    std::optional<Duration> timeToClear;

    static void describe(auto& self, auto&& key) {
        key("active", self.active);
        key("queued", self.queued);
        key("held", self.held);
        key("clears_in_s", self.timeToClear);
    }
};

/// This machine at one moment.
struct Machine {
    std::string hostName;
    bool simulated = false;
    TimePoint time;
    HostReadings host;
    /// The one that speaks for all the GPU drivers, and then each of them.
    DriverStatus driver;
    std::vector<DriverStatus> drivers;
    /// Its own, then those of its targets.
    std::vector<Device> devices;
    std::vector<TargetStatus> targets;
    std::vector<DaskStatus> daskClusters;
    Settings settings;
    QueueSummary queue;
    /// Why limits fall to the supervisor. Absent when cgroup v2 enforces them.
    std::optional<std::string> noCgroupReason;
    /// Set when logging out would end running jobs.
    std::optional<std::string> logoutWarning;
    /// Set while the store cannot be written.
    std::optional<std::string> storeProblem;
    /// Set while readings cannot be recorded.
    std::optional<std::string> historyProblem;
    /// Why the engine cannot show desktop notifications.
    std::optional<std::string> noDesktopReason;

    static void describe(auto& self, auto&& key) {
        key("host_name", self.hostName);
        key("simulated", self.simulated);
        key("time", self.time);
        key("host", self.host);
        key("driver", self.driver);
        key("drivers", self.drivers);
        key("devices", self.devices);
        key("targets", self.targets);
        key("dask_clusters", self.daskClusters);
        key("settings", self.settings);
        key("queue", self.queue);
        key("no_cgroup_reason", self.noCgroupReason);
        key("logout_warning", self.logoutWarning);
        key("store_problem", self.storeProblem);
        key("history_problem", self.historyProblem);
        key("no_desktop_reason", self.noDesktopReason);
    }
};

} // namespace pitwall
