#pragma once

#include "core/base/clock.h"
#include "core/base/ids.h"
#include "core/model/code_state.h"
#include "core/model/resources.h"
#include "core/model/stop_policy.h"
#include "core/model/training.h"

#include <map>

namespace pitwall {

inline constexpr std::string_view localTarget = "local";

/// The cost of a run that has no expression, or whose expression is at fault.
inline constexpr double defaultWorkload = 100;

/// Each parameter's value for one run, as typed.
using Bindings = std::map<std::string, std::string>;

/// `Unknown` is for a job whose target does not answer. It is shown, but never stored.
enum class JobState { Queued, Held, Starting, Running, Stopping, Unknown, Succeeded, Failed, Killed, Skipped, Lost };

constexpr auto enumNames(JobState) {
    return std::to_array<std::string_view>({"queued", "held", "starting", "running", "stopping", "unknown", "succeeded",
                                            "failed", "killed", "skipped", "lost"});
}
constexpr auto enumFallback(JobState) {
    return JobState::Unknown;
}

constexpr bool isWaiting(JobState state) {
    return state <= JobState::Held;
}

constexpr bool isFinished(JobState state) {
    return state >= JobState::Succeeded;
}

constexpr bool isUnsuccessful(JobState state) {
    return state > JobState::Succeeded;
}

/// The job holds its devices.
constexpr bool isActive(JobState state) {
    return !isWaiting(state) && !isFinished(state);
}

enum class CauseKind {
    ExitStatus,
    Signal,
    CannotStart,
    Killed,
    MemoryLimit,
    TimeLimit,
    GpuOutOfMemory,
    PortInUse,
    Dependency,
    Lost,
    HostOutOfMemory,
    HardwareFault,
    GpuProgramFault,
    CollectiveTimeout,
    MissingModule,
    Exception,
    TpuUnrecoverable,
    Preempted,
    SharedMemory,
    DamagedRecord,
    DiskFull,
    LockedMemoryLimit,
    EarlyStop,
    Stalled
};

constexpr auto enumNames(CauseKind) {
    return std::to_array<std::string_view>({"exit_status",        "signal",
                                            "cannot_start",       "killed",
                                            "memory_limit",       "time_limit",
                                            "gpu_out_of_memory",  "port_in_use",
                                            "dependency",         "lost",
                                            "host_out_of_memory", "hardware_fault",
                                            "gpu_program_fault",  "collective_timeout",
                                            "missing_module",     "exception",
                                            "tpu_unrecoverable",  "preempted",
                                            "shared_memory",      "damaged_record",
                                            "disk_full",          "locked_memory_limit",
                                            "early_stop",         "stalled"});
}
constexpr auto enumFallback(CauseKind) {
    return LeftOut{};
}
constexpr auto enumStandIns(CauseKind) {
    return std::array{
        std::pair{CauseKind::DamagedRecord, CauseKind::Lost}, std::pair{CauseKind::DiskFull, CauseKind::Exception},
        std::pair{CauseKind::LockedMemoryLimit, CauseKind::Exception},
        std::pair{CauseKind::EarlyStop, CauseKind::Killed}, std::pair{CauseKind::Stalled, CauseKind::Killed}};
}

/// What an attempt was seen to use. A card reports load and power only as a whole, so a job that has shared one
/// has neither.
struct JobUsage {
    /// The time that the rest covers, which is less than the run time if no engine was watching.
    Duration observed{};
    /// On the card where it had the most.
    std::optional<Bytes> peakGpuMemoryBytes;
    /// The resident memory of its processes, added up.
    std::optional<Bytes> peakMemoryBytes;
    std::optional<double> meanUtilizationPercent;
    std::optional<double> energyJoules;
    bool sharedCard = false;
    /// Those of its cards that ever showed any load.
    std::optional<std::vector<std::string>> busyDevices;
    /// On each node.
    std::optional<double> meanCpus;

    static void describe(auto& self, auto&& key) {
        key("observed_s", self.observed);
        key("peak_gpu_memory_bytes", self.peakGpuMemoryBytes);
        key("peak_memory_bytes", self.peakMemoryBytes);
        key("mean_utilization_percent", self.meanUtilizationPercent);
        key("energy_j", self.energyJoules);
        key("shared_card", self.sharedCard);
        key("busy_devices", self.busyDevices);
        key("mean_cpus", self.meanCpus);
    }
};

/// What has happened in a job's current attempt.
struct JobProgress {
    int attempt = 1;
    std::vector<std::string> devices;
    std::optional<int> pid;
    std::optional<TimePoint> startedAt;
    std::optional<TimePoint> finishedAt;
    std::optional<int> exitCode;
    std::optional<int> signal;
    std::optional<std::string> cause;
    std::optional<CauseKind> causeKind;
    /// The log's line and the events on which the cause rests.
    std::vector<std::string> evidence;
    /// What to do about the cause.
    std::optional<std::string> nextStep;
    std::optional<JobUsage> usage;
    /// Unknown when the job had no GPU or the driver did not say.
    std::optional<bool> gpuMemoryReturned;
    /// What its state does not tell: that it seems to hang, or that processes which it left behind were ended.
    std::optional<std::string> warning;
    /// A cluster's, on which it runs.
    std::vector<std::string> nodes;
    /// How many of its attempts were cut short and requeued. These use up no retry.
    int preemptions = 0;

    void addWarning(const std::string& sentence) { warning = warning ? *warning + ' ' + sentence : sentence; }

    static void describe(auto& self, auto&& key) {
        key("exit_code", self.exitCode);
        key("signal", self.signal);
        key("devices", self.devices);
        key("started_at", self.startedAt);
        key("finished_at", self.finishedAt);
        key("attempt", self.attempt);
        key("cause", self.cause);
        key("cause_kind", self.causeKind);
        key("cause_evidence", self.evidence);
        key("next_step", self.nextStep);
        key("usage", self.usage);
        key("pid", self.pid);
        key("gpu_memory_returned", self.gpuMemoryReturned);
        key("warning", self.warning);
        key("nodes", self.nodes);
        key("preemptions", self.preemptions);
    }
};

/// An attempt that has ended.
struct JobAttempt {
    int number = 1;
    std::optional<std::string> target;
    std::vector<std::string> devices;
    /// The models of those devices: "2 × NVIDIA A100".
    std::optional<std::string> hardware;
    std::optional<TimePoint> startedAt;
    std::optional<TimePoint> finishedAt;
    JobState state = JobState::Lost;
    std::optional<int> exitCode;
    std::optional<int> signal;
    std::optional<std::string> cause;
    std::optional<CauseKind> causeKind;

    static void describe(auto& self, auto&& key) {
        key("attempt", self.number);
        key("target", self.target);
        key("devices", self.devices);
        key("hardware", self.hardware);
        key("started_at", self.startedAt);
        key("finished_at", self.finishedAt);
        key("state", self.state);
        key("exit_code", self.exitCode);
        key("signal", self.signal);
        key("cause", self.cause);
        key("cause_kind", self.causeKind);
    }
};

/// As much of a job as it takes to time it, and to sum it up with others.
struct JobOutline {
    JobId id{};
    JobState state = JobState::Queued;
    std::optional<TimePoint> startedAt;
    std::optional<TimePoint> finishedAt;
    std::optional<Duration> timeToFinish;
    bool stoppedEarly = false;

    /// How long it has run, or ran.
    std::optional<Duration> elapsed(TimePoint now) const;
};

/// Under whose name and limits a cluster runs a job.
struct Billing {
    std::optional<std::string> owner;
    /// Slurm's, or the namespace on Kubernetes.
    std::optional<std::string> account;
    std::optional<std::string> partition;

    bool operator==(const Billing&) const = default;

    static void describe(auto& self, auto&& key) {
        key("owner", self.owner);
        key("account", self.account);
        key("partition", self.partition);
    }
};

/// Where a job with a choice of targets has gone.
struct Destination {
    std::string target;
    /// False if it went to wait in that target's queue.
    bool hadRoom = true;

    /// "On lab, which had room first."
    std::string text() const;

    static void describe(auto& self, auto&& key) {
        key("target", self.target);
        key("had_room", self.hadRoom);
    }
};

inline constexpr std::size_t maxNoteBytes = 4096;

/// What the user has said of a job or a sweep since it was queued. What is absent is as it was.
struct Annotations {
    std::optional<std::string> name;
    std::optional<bool> starred;
    std::optional<std::string> note;

    Annotations over(const Annotations& earlier) const {
        return {name ? name : earlier.name, starred ? starred : earlier.starred, note ? note : earlier.note};
    }
    bool operator==(const Annotations&) const = default;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("starred", self.starred);
        key("note", self.note);
    }
};

/// A job as users and their scripts see it.
struct Job {
    JobId id{};
    std::string name;
    /// For a run of a sweep: its name by what sets it apart.
    std::optional<std::string> label;
    std::string target{localTarget};
    std::vector<std::string> command;
    bool shell = false;
    JobState state = JobState::Queued;
    TimePoint submittedAt;
    JobProgress progress;
    /// Oldest first. A list that has no filter gives them only for a job that has been tried again.
    std::optional<std::vector<JobAttempt>> attempts;

    std::optional<std::string> waitingReason;
    /// Other people's processes that keep it waiting. With any, its reason ends in the `ignoreAdvice` for the first.
    std::vector<int> blockingPids;
    /// A `--gpu-mem` under which a rerun could share a card.
    std::optional<Bytes> suggestedGpuMemoryBytes;
    double workload = 0;
    std::optional<Duration> timeToStart;
    std::optional<Duration> timeToFinish;

    Resources resources;
    std::optional<Duration> timeLimit;
    StopPolicy stopping;
    int priority = 0;
    int retries = 0;
    std::vector<std::string> after;
    std::optional<BatchId> sweep;
    std::optional<std::string> sweepName;
    /// For a job that did not succeed. If it is `replaced`, that rerun counts in its sweep and this job does not.
    std::optional<JobId> rerunAs;
    bool replaced = false;
    Bindings parameters;
    std::optional<std::string> templateName;

    std::string directory;
    /// Names only, as values may be secret.
    std::vector<std::string> variableNames;
    std::optional<std::string> pythonEnvironment;
    std::string logPath;
    bool simulated = false;

    bool onWorkers = false;
    /// What its cluster calls it, once that has it.
    std::optional<std::string> idOnTarget;
    Billing billing;
    /// False for one that was started elsewhere and cannot be the user's.
    bool own = true;

    TrainingSummary training;
    Objective objective;
    CodeState code;
    /// For a frozen job on this machine: where it runs, and so where its outputs are.
    std::optional<std::string> frozenDirectory;
    /// How many processes share its log, if each of their lines begins with the rank.
    int ranks = 0;
    /// While it waits in Slurm: its owner's fair-share factor, from 0 for far more than their share to 1 for none of
    /// it.
    std::optional<double> fairShare;
    /// The options under which a finished job would have held less, and still had room.
    std::vector<std::string> suggestedOptions;

    bool starred = false;
    std::optional<std::string> note;
    bool preemptible = false;
    std::vector<std::string> resumeArguments;
    std::optional<TimePoint> beginsAt;
    /// Of its sweep, or zero.
    int maxParallel = 0;
    /// Those among which it has a choice; and where it went, and why.
    std::vector<std::string> targets;
    std::optional<std::string> placement;
    bool terminal = false;
    bool notebook = false;

    const std::string& shownName() const { return label ? *label : name; }
    /// "you" for the user's own, and empty if it is not known.
    std::string shownOwner() const { return own ? "you" : billing.owner.value_or(""); }
    bool trains() const { return training.progress || !training.metrics.empty(); }
    bool usesDevices() const { return resources.gpus > 0 || resources.tpus > 0 || target != localTarget; }
    /// On all its nodes together.
    int gpuCount() const {
        return resources.tpus > 0 || (resources.gpus == 0 && !isForeign(id))
                   ? 0
                   : std::max(resources.gpus, static_cast<int>(progress.devices.size()));
    }
    JobOutline outline() const {
        return {id,
                state,
                progress.startedAt,
                progress.finishedAt,
                timeToFinish,
                progress.causeKind == CauseKind::EarlyStop};
    }
    std::optional<Duration> elapsed(TimePoint now) const { return outline().elapsed(now); }

    static void describe(auto& self, auto&& key) {
        key("id", self.id);
        key("name", self.name);
        key("target", self.target);
        key("command", self.command);
        key("shell", self.shell);
        key("state", self.state);
        key("submitted_at", self.submittedAt);
        JobProgress::describe(self.progress, key);
        key("waiting_reason", self.waitingReason);
        key("blocking_pids", self.blockingPids);
        key("suggested_gpu_memory_bytes", self.suggestedGpuMemoryBytes);
        key("workload", self.workload);
        key("start_eta_s", self.timeToStart);
        key("eta_s", self.timeToFinish);
        Resources::describe(self.resources, key);
        key("time_limit_s", self.timeLimit);
        StopPolicy::describe(self.stopping, key);
        key("priority", self.priority);
        key("retries", self.retries);
        key("after", self.after);
        key("sweep", self.sweep);
        key("sweep_name", self.sweepName);
        key("rerun_as", self.rerunAs);
        key("replaced", self.replaced);
        key("params", self.parameters);
        key("template", self.templateName);
        key("cwd", self.directory);
        key("env_names", self.variableNames);
        key("python_env", self.pythonEnvironment);
        key("log_path", self.logPath);
        key("simulated", self.simulated);
        key("on_workers", self.onWorkers);
        key("id_on_target", self.idOnTarget);
        Billing::describe(self.billing, key);
        key("own", self.own);
        key("attempts", self.attempts);
        key("label", self.label);
        TrainingSummary::describe(self.training, key);
        Objective::describe(self.objective, key);
        key("code", self.code);
        key("frozen_cwd", self.frozenDirectory);
        key("ranks", self.ranks);
        key("fair_share", self.fairShare);
        key("suggested_options", self.suggestedOptions);
        key("starred", self.starred);
        key("note", self.note);
        key("preemptible", self.preemptible);
        key("resume_args", self.resumeArguments);
        key("begin_at", self.beginsAt);
        key("max_parallel", self.maxParallel);
        key("targets", self.targets);
        key("placement", self.placement);
        key("terminal", self.terminal);
        key("notebook", self.notebook);
    }
};

} // namespace pitwall
