#pragma once

#include "core/model/device.h"

namespace pitwall {

struct HostReadings {
    int cpuCount = 0;
    std::optional<double> cpuPercent;
    std::optional<Bytes> memoryUsedBytes;
    std::optional<Bytes> memoryTotalBytes;

    /// "CPU 61 % of 64 · RAM 212 of 512 GiB".
    std::string text() const;

    static void describe(auto& self, auto&& key) {
        key("cpu_count", self.cpuCount);
        key("cpu_percent", self.cpuPercent);
        key("memory_used_bytes", self.memoryUsedBytes);
        key("memory_total_bytes", self.memoryTotalBytes);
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

struct DriverStatus {
    DriverState state = DriverState::Starting;
    /// The cause and the remedy, when it is not ready.
    std::optional<std::string> problem;
    std::optional<std::string> version;
    std::optional<std::string> cudaVersion;

    static void describe(auto& self, auto&& key) {
        key("state", self.state);
        key("problem", self.problem);
        key("version", self.version);
        key("cuda_version", self.cudaVersion);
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

/// How much of this machine jobs may use. What is absent means all of it.
struct Settings {
    std::optional<std::vector<std::string>> gpuPool;
    std::optional<double> cpus;
    std::optional<Bytes> memoryBytes;
    bool hostDrained = false;
    std::vector<std::string> drainedDevices;
    std::vector<IgnoredProcess> ignoredProcesses;

    static void describe(auto& self, auto&& key) {
        key("gpu_pool", self.gpuPool);
        key("cpus", self.cpus);
        key("memory_bytes", self.memoryBytes);
        key("host_drained", self.hostDrained);
        key("drained_devices", self.drainedDevices);
        key("ignored_processes", self.ignoredProcesses);
    }
};

struct QueueSummary {
    std::int64_t active = 0;
    std::int64_t queued = 0;
    std::int64_t held = 0;
    /// Until the last job that is not held finishes.
    std::optional<Duration> timeToClear;

    /// "3 running · 14 queued · queue clears in about 52 min".
    std::string text() const;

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
    DriverStatus driver;
    std::vector<Device> devices;
    Settings settings;
    QueueSummary queue;
    /// Why limits fall to the supervisor. Absent when cgroup v2 enforces them.
    std::optional<std::string> noCgroupReason;
    /// Set when logging out would end running jobs.
    std::optional<std::string> logoutWarning;
    /// Set while the store cannot be written.
    std::optional<std::string> storeProblem;

    /// "8 × A100 80GB", or nothing when there are no devices.
    std::string deviceSummary() const;

    static void describe(auto& self, auto&& key) {
        key("host_name", self.hostName);
        key("simulated", self.simulated);
        key("time", self.time);
        key("host", self.host);
        key("driver", self.driver);
        key("devices", self.devices);
        key("settings", self.settings);
        key("queue", self.queue);
        key("no_cgroup_reason", self.noCgroupReason);
        key("logout_warning", self.logoutWarning);
        key("store_problem", self.storeProblem);
    }
};

} // namespace pitwall
