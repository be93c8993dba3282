#pragma once

// What an engine and a supervisor say to each other. An engine may meet a supervisor of an earlier release, so
// keys may be added here but never changed.

#include "core/base/clock.h"
#include "core/base/ids.h"
#include "core/model/resources.h"
#include "core/model/stop_policy.h"
#include "core/model/submitter.h"

namespace pitwall {

struct LaunchOrder {
    static constexpr std::string_view kind = "launch";
    std::vector<std::string> arguments;
    std::string directory;
    Submitter inherited;
    std::string logPath;
    /// Written to the log before the job's own output.
    std::string logHeading;
    std::string recordPath;
    HostAmounts limits;
    std::optional<Duration> timeLimit;
    /// A cgroup to create for the limits. Without one the supervisor enforces them.
    std::optional<std::string> cgroup;
    /// The ids of the real devices to lock for as long as the job runs.
    std::vector<std::string> devices;
    StopPolicy stopping;

    static void describe(auto& self, auto&& key) {
        key("arguments", self.arguments);
        key("cwd", self.directory);
        key("inherited", self.inherited);
        key("log", self.logPath);
        key("log_heading", self.logHeading);
        key("record", self.recordPath);
        key("limits", self.limits);
        key("time_limit_s", self.timeLimit);
        key("cgroup", self.cgroup);
        key("devices", self.devices);
        StopPolicy::describe(self.stopping, key);
    }
};

struct StopOrder {
    static constexpr std::string_view kind = "stop";
    Duration grace{};

    static void describe(auto& self, auto&& key) { key("grace_s", self.grace); }
};

struct SignalOrder {
    static constexpr std::string_view kind = "signal";
    int signal = 0;

    static void describe(auto& self, auto&& key) { key("signal", self.signal); }
};

/// A new time limit, or none.
struct LimitOrder {
    static constexpr std::string_view kind = "limit";
    std::optional<Duration> timeLimit;

    static void describe(auto& self, auto&& key) { key("time_limit_s", self.timeLimit); }
};

/// Opens a terminal inside the job, which lasts while its client and the job do.
struct TerminalOrder {
    static constexpr std::string_view kind = "terminal";
    std::string address;
    std::vector<std::string> command;
    std::string terminalType;

    static void describe(auto& self, auto&& key) {
        key("address", self.address);
        key("command", self.command);
        key("term", self.terminalType);
    }
};

/// The engine was stopped on purpose, so the supervisor must not start another.
struct Farewell {
    static constexpr std::string_view kind = "farewell";

    static void describe(auto&, auto&&) {}
};

enum class RunPhase {
    /// The supervisor has taken the attempt, so no other may.
    Claimed,
    Running,
    Stopping,
    /// The last process is gone.
    Ended,
    /// Nothing was started, because another engine holds one of the devices.
    DeviceBusy
};

constexpr auto enumNames(RunPhase) {
    return std::to_array<std::string_view>({"claimed", "running", "stopping", "ended", "device_busy"});
}
/// The attempt then keeps its devices for as long as its supervisor lives.
constexpr auto enumFallback(RunPhase) {
    return RunPhase::Running;
}

enum class StopReason { Request, MemoryLimit, TimeLimit };

constexpr auto enumNames(StopReason) {
    return std::to_array<std::string_view>({"request", "memory_limit", "time_limit"});
}
constexpr auto enumFallback(StopReason) {
    return LeftOut{};
}

/// All that a supervisor knows of an attempt. Each change is appended to the record file, then sent to the engine.
struct AttemptRecord {
    static constexpr std::string_view kind = "record";
    RunPhase phase = RunPhase::Claimed;
    std::optional<int> supervisorPid;
    std::optional<int> pid;
    std::optional<std::int64_t> startTicks;
    std::optional<TimePoint> startedAt;
    std::optional<TimePoint> finishedAt;
    /// By a clock that does not step.
    std::optional<Duration> runTime;
    std::optional<int> exitCode;
    std::optional<int> signal;
    std::optional<std::string> startError;
    /// The start error is none of the job's doing, and the attempt has left no record.
    bool ownTrouble = false;
    /// Set only if the job's work was still going on when it was told to stop.
    std::optional<StopReason> stopReason;
    /// The programs that were ended because the command had exited without them.
    std::optional<std::string> leftovers;
    std::optional<Bytes> lostOutputBytes;
    /// The supervisor takes a `SignalOrder`, which one of the first release does not.
    bool takesSignals = false;
    /// The same for a `LimitOrder` and a `TerminalOrder`.
    bool takesChanges = false;

    /// As `wait` gives it.
    void takeStatus(int status);

    static void describe(auto& self, auto&& key) {
        key("phase", self.phase);
        key("supervisor_pid", self.supervisorPid);
        key("pid", self.pid);
        key("start_ticks", self.startTicks);
        key("started_at", self.startedAt);
        key("finished_at", self.finishedAt);
        key("run_time_s", self.runTime);
        key("exit_code", self.exitCode);
        key("signal", self.signal);
        key("start_error", self.startError);
        key("stop_reason", self.stopReason);
        key("own_trouble", self.ownTrouble);
        key("leftovers", self.leftovers);
        key("lost_output_bytes", self.lostOutputBytes);
        key("takes_signals", self.takesSignals);
        key("takes_changes", self.takesChanges);
    }
};

/// The last whole entry. Nothing only if the file is known not to exist, which proves that nothing was started.
std::optional<AttemptRecord> readAttemptRecord(const std::string& path);

} // namespace pitwall
