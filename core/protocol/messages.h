#pragma once

// What clients and the engine say to each other; docs/architecture.md describes the framing.
// Every request may safely be sent twice, which is how a client rides out an engine's crash or hand-over.

#include "core/model/event.h"

#include "core/model/machine.h"

namespace pitwall {

inline constexpr int protocolVersion = 1;
inline constexpr int oldestProtocolVersion = 1;
inline constexpr std::string_view replyKind = "ok";
inline constexpr int maxJobsPerPage = 2000;

/// Ids of jobs or sweeps, as the user gave them.
using Selection = std::vector<std::string>;

/// Sent in place of a reply.
struct Refusal {
    static constexpr std::string_view kind = "error";
    Error error;

    static void describe(auto& self, auto&& key) { Error::describe(self.error, key); }
};

/// Opens every connection, with the range of versions that the client speaks. It gets no answer unless it is refused.
struct Hello {
    static constexpr std::string_view kind = "hello";
    int protocol = protocolVersion;
    /// The same as `protocol` if it is absent.
    std::optional<int> oldest;

    static void describe(auto& self, auto&& key) {
        key("protocol", self.protocol);
        key("oldest", self.oldest);
    }
};

struct Submitted {
    std::vector<JobId> jobs;
    std::vector<BatchId> sweeps;
    std::vector<std::string> warnings;
    /// How many GPUs the machine has, so that a client can point out a job that asked for none.
    int gpuCount = 0;

    static void describe(auto& self, auto&& key) {
        key("jobs", self.jobs);
        key("sweeps", self.sweeps);
        key("warnings", self.warnings);
        key("gpu_count", self.gpuCount);
    }
};

/// All of the specs are queued, or none.
struct SubmitRequest {
    static constexpr std::string_view kind = "submit";
    using Reply = Submitted;
    /// Chosen by the client. A request that repeats it gets the first one's jobs.
    std::string token;
    std::vector<JobSpec> specs;
    Submitter submitter;
    /// Inherit this job's environment in place of the submitter's.
    std::optional<JobId> inheritFrom;

    static void describe(auto& self, auto&& key) {
        key("token", self.token);
        key("specs", self.specs);
        key("submitter", self.submitter);
        key("inherit_from", self.inheritFrom);
    }
};

struct PlannedRun {
    std::string name;
    std::vector<std::string> command;
    Bindings parameters;
    double workload = 0;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("command", self.command);
        key("params", self.parameters);
        key("workload", self.workload);
    }
};

struct Preview {
    /// As it would be stored, but with only the names of its variables.
    JobSpec request;
    std::int64_t runCount = 0;
    /// The first of them.
    std::vector<PlannedRun> runs;
    std::vector<std::string> warnings;
    /// The script, manifest or request that a cluster would get, with secrets masked.
    std::optional<std::string> native;

    static void describe(auto& self, auto&& key) {
        key("request", self.request);
        key("run_count", self.runCount);
        key("runs", self.runs);
        key("native", self.native);
        key("warnings", self.warnings);
    }
};

/// What a submission would queue for each spec, or why it would be refused.
struct PreviewRequest {
    static constexpr std::string_view kind = "preview";
    using Reply = std::vector<Preview>;
    SubmitRequest submission;
    int maxRuns = maxJobsPerPage;

    static void describe(auto& self, auto&& key) {
        key("submission", self.submission);
        key("max_runs", self.maxRuns);
    }
};

/// Queues the jobs again as new ones, with the environment that they had.
struct RerunRequest {
    static constexpr std::string_view kind = "rerun";
    using Reply = Submitted;
    std::string token;
    Selection ids;
    /// Only those that failed, were lost or were skipped.
    bool failedOnly = false;
    /// Replaces what they asked for on each card.
    std::optional<Bytes> gpuMemoryBytes;

    static void describe(auto& self, auto&& key) {
        key("token", self.token);
        key("ids", self.ids);
        key("failed_only", self.failedOnly);
        key("gpu_memory_bytes", self.gpuMemoryBytes);
    }
};

struct JobList {
    static constexpr std::string_view kind = "jobs";
    std::vector<Job> jobs;
    /// In a notice: jobs that have been cleared, or that their cluster no longer lists.
    std::vector<JobId> gone;

    static void describe(auto& self, auto&& key) {
        key("jobs", self.jobs);
        key("gone", self.gone);
    }
};

/// A page of all jobs, newest first.
struct ListRequest {
    static constexpr std::string_view kind = "list";
    using Reply = JobList;
    std::optional<JobId> before;

    static void describe(auto& self, auto&& key) { key("before", self.before); }
};

/// At most a page of jobs.
struct ShowRequest {
    static constexpr std::string_view kind = "show";
    using Reply = JobList;
    Selection ids;

    static void describe(auto& self, auto&& key) { key("ids", self.ids); }
};

/// What a job or sweep was submitted as.
struct SpecRequest {
    static constexpr std::string_view kind = "spec";
    using Reply = JobSpec;
    std::string id;

    static void describe(auto& self, auto&& key) { key("id", self.id); }
};

struct Affected {
    std::vector<JobId> jobs;

    static void describe(auto& self, auto&& key) { key("jobs", self.jobs); }
};

enum class JobAction { Kill, Hold, Release };

constexpr auto enumNames(JobAction) {
    return std::to_array<std::string_view>({"kill", "hold", "release"});
}

/// Answered once the change is on disk, with the jobs that it applied to. One unknown id refuses it whole.
struct ControlRequest {
    static constexpr std::string_view kind = "control";
    using Reply = Affected;
    JobAction action = JobAction::Kill;
    Selection ids;
    Duration grace = defaultGrace;

    static void describe(auto& self, auto&& key) {
        key("action", self.action);
        key("ids", self.ids);
        key("grace_s", self.grace);
    }
};

struct WaitOutcome {
    /// The jobs that did not succeed, which includes those left held by a halted sweep.
    std::vector<JobId> unsuccessful;

    static void describe(auto& self, auto&& key) { key("unsuccessful", self.unsuccessful); }
};

/// Answered when the jobs have finished.
struct WaitRequest {
    static constexpr std::string_view kind = "wait";
    using Reply = WaitOutcome;
    Selection ids;

    static void describe(auto& self, auto&& key) { key("ids", self.ids); }
};

/// Deletes finished jobs and their logs: those that are named, or with none all that finished before `before`. A job
/// stays while its sweep, or a job that comes after it, is unfinished.
struct ClearRequest {
    static constexpr std::string_view kind = "clear";
    using Reply = Affected;

    Selection ids;
    std::optional<TimePoint> before;

    static void describe(auto& self, auto&& key) {
        key("ids", self.ids);
        key("before", self.before);
    }
};

struct UnfinishedRequest {
    static constexpr std::string_view kind = "unfinished";
    using Reply = Affected;

    static void describe(auto&, auto&&) {}
};

/// Answered from a fresh reading of the devices.
struct MachineRequest {
    static constexpr std::string_view kind = "machine";
    using Reply = Machine;

    static void describe(auto&, auto&&) {}
};

/// Changes the settings that it names. Text is as the user typed it, and blank means all of the machine.
struct ConfigureRequest {
    static constexpr std::string_view kind = "configure";
    using Reply = Settings;
    Typed gpuPool;
    Typed cpus;
    Typed memory;
    std::optional<bool> hostDrained;
    std::vector<std::string> drain;
    std::vector<std::string> resume;
    std::vector<int> ignore;
    std::vector<int> heed;
    std::optional<bool> recordAlways;
    Typed notify;
    Typed eventCommand;
    Typed applicationXids;
    Typed stallAfter;
    Typed keepJobs;

    static void describe(auto& self, auto&& key) {
        key("gpu_pool", self.gpuPool);
        key("cpus", self.cpus);
        key("memory", self.memory);
        key("host_drained", self.hostDrained);
        key("drain", self.drain);
        key("resume", self.resume);
        key("ignore", self.ignore);
        key("heed", self.heed);
        key("record_always", self.recordAlways);
        key("notify", self.notify);
        key("on_event", self.eventCommand);
        key("application_xids", self.applicationXids);
        key("stall_after", self.stallAfter);
        key("keep_jobs", self.keepJobs);
    }
};

/// Adds a target, or with none removes the one of that name.
struct TargetRequest {
    static constexpr std::string_view kind = "target";
    using Reply = Done;
    std::string name;
    std::optional<Target> target;
    /// Replaces a target of that name, or removes one that still has jobs, which are then `lost`.
    bool force = false;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("target", self.target);
        key("force", self.force);
    }
};

/// Has the targets listed again now, because the client has signed in to one, or is changing this node.
struct NodeChangeRequest {
    static constexpr std::string_view kind = "node_change";
    using Reply = Done;
    std::string node;
    /// It is about to leave the ready state, which is then no cause for an alert.
    bool interrupts = false;

    static void describe(auto& self, auto&& key) {
        key("node", self.node);
        key("interrupts", self.interrupts);
    }
};

struct Library {
    std::map<std::string, JobSpec> templates;
    /// The latest distinct launches, newest first.
    std::vector<JobSpec> recent;

    static void describe(auto& self, auto&& key) {
        key("templates", self.templates);
        key("recent", self.recent);
    }
};

struct LibraryRequest {
    static constexpr std::string_view kind = "library";
    using Reply = Library;

    static void describe(auto&, auto&&) {}
};

/// Saves a template, or with no spec removes it.
struct TemplateRequest {
    static constexpr std::string_view kind = "template";
    using Reply = Done;
    std::string name;
    std::optional<JobSpec> spec;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("spec", self.spec);
    }
};

struct EngineStatus {
    bool running = false;
    std::optional<int> pid;
    std::optional<std::string> version;
    /// It runs inside a window.
    std::optional<bool> embedded;
    std::string stateDirectory;

    static void describe(auto& self, auto&& key) {
        key("running", self.running);
        key("pid", self.pid);
        key("version", self.version);
        key("embedded", self.embedded);
        key("state_directory", self.stateDirectory);
    }
};

struct StatusRequest {
    static constexpr std::string_view kind = "status";
    using Reply = EngineStatus;

    static void describe(auto&, auto&&) {}
};

enum class StopMode { LeaveJobs, WaitForJobs, KillJobs };

constexpr auto enumNames(StopMode) {
    return std::to_array<std::string_view>({"leave", "wait", "kill"});
}

/// Answered once the engine has let go of its state.
struct StopRequest {
    static constexpr std::string_view kind = "stop";
    using Reply = Done;
    StopMode mode = StopMode::LeaveJobs;

    static void describe(auto& self, auto&& key) { key("mode", self.mode); }
};

/// After its answer, `JobList`, `EventList` and `MachineUpdate` notices follow as things change.
struct WatchRequest {
    static constexpr std::string_view kind = "watch";
    using Reply = Done;

    static void describe(auto&, auto&&) {}
};

struct MachineUpdate {
    static constexpr std::string_view kind = "machine";
    Machine machine;
    /// It follows a second's recording, not a change to the queue.
    bool tick = false;

    static void describe(auto& self, auto&& key) {
        key("machine", self.machine);
        key("tick", self.tick);
    }
};

/// Sent to every client when the user stops the engine, so that none of them starts it again.
struct Stopped {
    static constexpr std::string_view kind = "stopped";

    static void describe(auto&, auto&&) {}
};

} // namespace pitwall
