#pragma once

#include "core/base/clock.h"
#include "core/base/environment.h"
#include "core/model/cluster_options.h"
#include "core/model/code_state.h"
#include "core/model/dask.h"
#include "core/model/resources.h"
#include "core/model/stop_policy.h"
#include "core/model/submitter.h"
#include "core/model/training.h"

#include <map>

namespace pitwall {

inline constexpr std::int64_t maxJobsPerSweep = 500'000;
inline constexpr std::int64_t maxUnfinishedJobs = 1'000'000;
inline constexpr int maxPriority = 1000;
inline constexpr int maxRetries = 1000;
inline constexpr int defaultHaltAfter = 5;
inline constexpr std::size_t maxNameBytes = 256;
/// As the command of a job with a terminal: the user's shell, wherever the job runs.
inline constexpr std::string_view usersShell = "$SHELL";

/// With one value it is a plain parameter; with more it is an axis of a sweep.
struct Parameter {
    std::string name;
    /// As typed, since that is what the command receives.
    std::vector<std::string> values;

    bool operator==(const Parameter&) const = default;
    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("values", self.values);
    }
};

/// What to run and how: one job, or a sweep of them. A template is a saved JobSpec.
struct JobSpec {
    std::optional<std::string> name;
    /// The program and its arguments, or one script when `shell` is set.
    std::vector<std::string> command;
    bool shell = false;
    /// Scripts to run in place of `command`, a job each.
    std::vector<std::string> lines;
    std::string directory;
    /// Set on top of the submitter's environment.
    Environment environment;
    /// The folder of a conda environment or virtualenv to activate.
    std::optional<std::string> pythonEnvironment;
    bool exportUuids = false;

    Resources resources;
    std::optional<Duration> timeLimit;
    StopPolicy stopping;
    int priority = 0;
    int retries = 0;
    bool held = false;
    /// Ids of jobs and sweeps that must succeed first.
    std::vector<std::string> after;

    std::vector<Parameter> parameters;
    /// Zero means no cap.
    int maxParallel = 0;
    /// Hold the sweep when this many runs have failed and none has succeeded. Zero means never.
    int haltAfter = defaultHaltAfter;
    /// An expression for the cost of a run.
    std::optional<std::string> workload;
    /// How many runs to draw from the grid and its ranges. Zero means the whole grid.
    int sample = 0;
    int seed = 0;

    Objective objective;
    std::optional<std::string> eventsDirectory;
    std::vector<std::string> metricPatterns;
    bool freezes = false;
    /// Made when it is queued, and passed on to a rerun.
    std::optional<CodeSnapshot> snapshot;

    std::optional<std::string> templateName;
    /// Refuse the job when its template already has more than this much work waiting.
    std::optional<Duration> longestWait;

    /// "TARGET" for any of its nodes, "TARGET/NODE", or "A,B" for whichever has room. Absent for this machine.
    std::optional<std::string> target;
    /// The command runs on every worker of the node, not here.
    bool onWorkers = false;
    /// Where it runs on the workers, or on a cluster in place of what the target maps `directory` to.
    std::optional<std::string> workerDirectory;
    ClusterOptions cluster;
    std::optional<DaskRole> dask;
    /// The text of a Slurm batch script, which runs as written. `command` is then its name and its arguments.
    std::optional<std::string> script;

    /// It gives way to a job of higher priority, and is queued again.
    bool preemptible = false;
    /// Added to the command from its second attempt on.
    std::vector<std::string> resumeArguments;
    std::optional<TimePoint> beginsAt;
    /// Hold the sweep when, after a success, this many runs in a row fail at once. Zero means never.
    int haltInARow = 0;
    /// The command runs on a terminal, which `pitwall shell` shows.
    bool terminal = false;
    /// The command is Jupyter's. It is given a port, and held to its token.
    bool notebook = false;

    /// `directory`, or its frozen copy.
    std::string runDirectory() const { return snapshot ? snapshot->inCopy(directory) : directory; }
    std::string targetName() const;
    std::optional<std::string> nodeName() const;
    /// Empty unless it names several targets.
    std::vector<std::string> targetChoice() const;
    /// How many processes share its log on a cluster, if there are several. Each line then begins with "RANK: ".
    int labelledRanks() const;
    bool usesDevices() const { return resources.gpus > 0 || resources.tpus > 0 || target; }
    /// What only coordinates work that is done elsewhere reserves no more than it asks for.
    double cpusReservedHere() const;

    bool operator==(const JobSpec&) const = default;
    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("command", self.command);
        key("shell", self.shell);
        key("lines", self.lines);
        key("cwd", self.directory);
        key("env", self.environment);
        key("python_env", self.pythonEnvironment);
        key("gpu_uuids", self.exportUuids);
        key("resources", self.resources);
        key("time_limit_s", self.timeLimit);
        StopPolicy::describe(self.stopping, key);
        key("priority", self.priority);
        key("retries", self.retries);
        key("held", self.held);
        key("after", self.after);
        key("parameters", self.parameters);
        key("max_parallel", self.maxParallel);
        key("halt_after", self.haltAfter);
        key("workload", self.workload);
        key("sample", self.sample);
        key("seed", self.seed);
        Objective::describe(self.objective, key);
        key("events_dir", self.eventsDirectory);
        key("metric_patterns", self.metricPatterns);
        key("freeze", self.freezes);
        key("snapshot", self.snapshot);
        key("template", self.templateName);
        key("longest_wait_s", self.longestWait);
        key("on", self.target);
        key("on_workers", self.onWorkers);
        key("worker_cwd", self.workerDirectory);
        ClusterOptions::describe(self.cluster, key);
        key("dask", self.dask);
        key("script", self.script);
        key("preemptible", self.preemptible);
        key("resume_args", self.resumeArguments);
        key("begin_at", self.beginsAt);
        key("halt_in_a_row", self.haltInARow);
        key("terminal", self.terminal);
        key("notebook", self.notebook);
    }
};

/// Checks all that can be checked without looking at the machine.
Status validate(const JobSpec& spec);
/// Names the runs that a benchmark of this spec speaks for: the same command and cost, in the same place.
std::string commandFamily(const JobSpec& spec);

/// Fit to show or export: values may be secret, so only the names of its variables are kept.
JobSpec withoutVariableValues(JobSpec spec);

} // namespace pitwall
