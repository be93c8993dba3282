#pragma once

#include "core/model/device.h"
#include "core/model/job.h"

namespace pitwall {

// resources/schemas/benchmark-report.schema.json describes these keys for users.

inline constexpr int benchReportVersion = 1;

enum class BenchKind { Job, Scheduler, Device };
constexpr auto enumNames(BenchKind) {
    return std::to_array<std::string_view>({"job", "scheduler", "device"});
}

/// One quantity, measured several times.
struct Measurement {
    std::string name;
    /// The device that it is about, such as "GPU 0".
    std::optional<std::string> subject;
    std::string unit;
    bool higherIsBetter = true;
    /// Whether a change for the worse is a regression, or only explains one.
    bool decisive = true;
    std::vector<double> samples;

    double best = 0;
    double median = 0;
    /// The range of the middle half of the samples, as a share of the median.
    std::optional<double> spreadPercent;

    /// With the last three worked out from the samples, of which there must be one.
    Measurement summarized() &&;
    std::string title() const { return subject ? name + ", " + *subject : name; }
    /// "2950 GB/s".
    std::string text(double value) const;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("subject", self.subject);
        key("unit", self.unit);
        key("higher_is_better", self.higherIsBetter);
        key("decisive", self.decisive);
        key("best", self.best);
        key("median", self.median);
        key("spread_percent", self.spreadPercent);
        key("samples", self.samples);
    }
};

struct BenchHost {
    std::optional<std::string> name;
    std::optional<std::string> cpuModel;
    std::optional<int> cpuCount;
    std::optional<Bytes> memoryBytes;
    std::optional<std::string> kernel;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        key("cpu_model", self.cpuModel);
        key("cpu_count", self.cpuCount);
        key("memory_bytes", self.memoryBytes);
        key("kernel", self.kernel);
    }
};

struct BenchDevice {
    std::string id;
    std::string label;
    std::string name;
    std::optional<Bytes> memoryBytes;
    std::optional<double> powerLimitWatts;

    static void describe(auto& self, auto&& key) {
        key("id", self.id);
        key("label", self.label);
        key("name", self.name);
        key("memory_total_bytes", self.memoryBytes);
        key("power_limit_w", self.powerLimitWatts);
    }
};

struct BenchRun {
    /// Its place in the dataset, from 0.
    std::int64_t item = 0;
    double workload = 0;
    int exitCode = 0;

    static void describe(auto& self, auto&& key) {
        key("item", self.item);
        key("workload", self.workload);
        key("exit_code", self.exitCode);
    }
};

struct BenchRound {
    double seconds = 0;
    std::vector<BenchRun> runs;
    /// Where settings are compared: "batch=32".
    std::optional<std::string> setting;

    /// The workload of the successful runs, per second.
    double throughput() const;

    static void describe(auto& self, auto&& key) {
        key("seconds", self.seconds);
        key("runs", self.runs);
        key("setting", self.setting);
    }
};

struct JobResult {
    /// The throughput of the best round, or zero if it failed.
    double score = 0;
    std::vector<BenchRound> rounds;
    std::optional<JobUsage> usage;

    static void describe(auto& self, auto&& key) {
        key("score", self.score);
        key("rounds", self.rounds);
        key("usage", self.usage);
    }
};

/// The first eleven keys are those of Ray's test_scheduling.py.
struct SchedulerResult {
    std::optional<std::int64_t> taskCount;
    std::optional<double> cpusPerTask;
    double taskSeconds = 1;
    std::int64_t actorCount = 0;
    std::int64_t actorsPerNode = 0;
    std::int64_t nodeCount = 1;
    double totalCpus = 0;
    double submissionSeconds = 0;
    double readySeconds = 0;
    double actorJobSeconds = 0;
    double runtimeSeconds = 0;

    std::int64_t tasksRun = 0;
    std::optional<double> tasksPerSecond;
    /// From submit to start, by "p50", "p90", "p99" and "max".
    std::optional<std::map<std::string, double>> startDelaySeconds;

    static void describe(auto& self, auto&& key) {
        key("total_num_task", self.taskCount);
        key("num_cpu_per_task", self.cpusPerTask);
        key("task_duration_s", self.taskSeconds);
        key("total_num_actors", self.actorCount);
        key("num_actors_per_nodes", self.actorsPerNode);
        key("num_nodes", self.nodeCount);
        key("total_cpus", self.totalCpus);
        key("submission_cost", self.submissionSeconds);
        key("ready_cost", self.readySeconds);
        key("actor_job_cost", self.actorJobSeconds);
        key("_runtime", self.runtimeSeconds);
        key("tasks_run", self.tasksRun);
        key("tasks_per_second", self.tasksPerSecond);
        key("start_delay_s", self.startDelaySeconds);
    }
};

/// "Warm up" for "warm_up".
std::string optionTitle(std::string key);

struct BenchReport {
    int schemaVersion = benchReportVersion;
    BenchKind kind = BenchKind::Job;
    std::string title;
    /// "Pitwall 0.1.0", or "Ray".
    std::string producer;
    /// For an imported result of Ray's, the time of the import.
    TimePoint startedAt;
    std::optional<Duration> wallTime;
    bool simulated = false;
    std::map<std::string, std::string> options;

    BenchHost host;
    std::vector<BenchDevice> devices;
    std::optional<std::string> driverVersion;
    std::optional<std::string> cudaVersion;
    std::optional<std::string> commit;
    std::optional<bool> uncommittedChanges;

    /// Why the figures do not stand.
    std::optional<std::string> error;
    /// What got in the way while it ran.
    std::vector<std::string> disturbances;
    /// What it found to be wrong with a device, or with the workload's expression.
    std::vector<std::string> findings;
    /// The first is the headline, unless settings are compared.
    std::vector<Measurement> measurements;
    JobResult job;
    SchedulerResult scheduler;

    /// Where settings are compared, which of them is the fastest, and by how much.
    std::optional<std::string> ranking() const;
    /// The headline figure, or "failed".
    std::string headline() const;
    std::vector<std::pair<std::string, std::string>> facts() const;

    static void describe(auto& self, auto&& key) {
        key("schema_version", self.schemaVersion);
        key("benchmark", self.kind);
        key("title", self.title);
        key("producer", self.producer);
        key("started_at", self.startedAt);
        key("wall_time_s", self.wallTime);
        key("simulated", self.simulated);
        if (self.kind == BenchKind::Scheduler)
            SchedulerResult::describe(self.scheduler, key);
        if (self.kind == BenchKind::Job)
            JobResult::describe(self.job, key);
        key("options", self.options);
        key("host", self.host);
        key("devices", self.devices);
        key("driver_version", self.driverVersion);
        key("cuda_version", self.cudaVersion);
        key("commit", self.commit);
        key("uncommitted_changes", self.uncommittedChanges);
        key("error", self.error);
        key("disturbances", self.disturbances);
        key("findings", self.findings);
        key("measurements", self.measurements);
    }
};

} // namespace pitwall
