#pragma once

#include "core/model/sweep.h"
#include "core/protocol/job_messages.h"

// The part of the protocol that is about queueing work, and the templates that it starts from.

namespace pitwall {

struct Submitted {
    std::vector<JobId> jobs;
    std::vector<BatchId> sweeps;
    /// For a rerun: the sweeps in which its jobs have taken the place of failed runs.
    std::vector<BatchId> joinedSweeps;
    std::vector<std::string> warnings;
    /// How many GPUs the machine has, so that a client can point out a job that asked for none.
    int gpuCount = 0;

    static void describe(auto& self, auto&& key) {
        key("jobs", self.jobs);
        key("sweeps", self.sweeps);
        key("joined_sweeps", self.joinedSweeps);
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
    /// A shell command that puts right what the warnings say of its launcher.
    std::optional<std::string> correctedCommand;
    /// The jobs that it would pre-empt now, which a warning names too.
    std::vector<JobId> displaces;
    /// The job ahead in line that has claimed the free devices of this machine.
    std::optional<JobId> behind;

    static void describe(auto& self, auto&& key) {
        key("request", self.request);
        key("run_count", self.runCount);
        key("runs", self.runs);
        key("native", self.native);
        key("corrected_command", self.correctedCommand);
        key("displaces", self.displaces);
        key("behind", self.behind);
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
    /// A frozen job is frozen anew, and does not get the code that it had.
    bool currentCode = false;

    static void describe(auto& self, auto&& key) {
        key("token", self.token);
        key("current_code", self.currentCode);
        key("ids", self.ids);
        key("failed_only", self.failedOnly);
        key("gpu_memory_bytes", self.gpuMemoryBytes);
    }
};

/// What a job or sweep was submitted as.
struct SpecRequest {
    static constexpr std::string_view kind = "spec";
    using Reply = JobSpec;
    std::string id;

    static void describe(auto& self, auto&& key) { key("id", self.id); }
};

struct SavedSpecs {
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
    using Reply = SavedSpecs;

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

} // namespace pitwall
