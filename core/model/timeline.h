#pragma once

#include "core/model/device.h"
#include "core/model/target.h"

namespace pitwall {

inline constexpr Duration historySpan = std::chrono::days(30);

/// `Cpu` is the share of all CPUs for the host, and for a job 100 is one busy CPU.
enum class Metric {
    Utilization,
    Memory,
    Temperature,
    Power,
    Clock,
    MemoryClock,
    Cpu,
    SmActivity,
    TensorActivity,
    Pcie,
    Nvlink
};
constexpr auto enumNames(Metric) {
    return std::to_array<std::string_view>({"utilization_percent", "memory_used_bytes", "temperature_c", "power_w",
                                            "sm_clock_mhz", "memory_clock_mhz", "cpu_percent", "sm_activity_percent",
                                            "tensor_activity_percent", "pcie_bytes_per_s", "nvlink_bytes_per_s"});
}
constexpr auto enumFallback(Metric) {
    return LeftOut{};
}
/// An older peer never asks for these.
constexpr auto enumStandIns(Metric) {
    return std::array{std::pair(Metric::SmActivity, Metric::Utilization),
                      std::pair(Metric::TensorActivity, Metric::Utilization), std::pair(Metric::Pcie, Metric::Memory),
                      std::pair(Metric::Nvlink, Metric::Memory)};
}
inline constexpr std::array deviceMetrics{Metric::Utilization, Metric::Memory, Metric::Temperature,
                                          Metric::Power,       Metric::Clock,  Metric::MemoryClock};
/// Few cards have these, and an engine that speaks protocol 1 refuses them. Ask only for those that a card has now.
inline constexpr std::array activityMetrics{Metric::SmActivity, Metric::TensorActivity, Metric::Pcie, Metric::Nvlink};
/// What is kept of the cards of a cluster that keeps no history itself.
inline constexpr std::array clusterMetrics{Metric::Utilization, Metric::Memory, Metric::Temperature, Metric::Power};
inline constexpr std::array processMetrics{Metric::Cpu, Metric::Memory};

constexpr bool isInBytes(Metric metric) {
    return metric == Metric::Memory || metric == Metric::Pcie || metric == Metric::Nvlink;
}
std::string_view titleOf(Metric metric);
/// With its unit.
std::string formatMetric(Metric metric, double value);
std::optional<double> readingOf(const Readings& readings, Metric metric);
/// The `deviceMetrics`, and the `activityMetrics` that are among the readings.
std::vector<Metric> metricsOf(const Readings& readings);

/// What is measured is a device, named by its id, or one of these.
inline constexpr std::string_view hostSubject = "host";
inline std::string subjectOf(JobId job) {
    return "job:" + toString(job);
}

struct SeriesKey {
    std::string subject;
    Metric metric = Metric::Utilization;

    auto operator<=>(const SeriesKey&) const = default;
    static void describe(auto& self, auto&& key) {
        key("subject", self.subject);
        key("metric", self.metric);
    }
};

/// One value of each kind for every step of its timeline. A step that was not observed has none.
struct Series {
    SeriesKey key;
    std::vector<std::optional<double>> minimum;
    std::vector<std::optional<double>> mean;
    std::vector<std::optional<double>> maximum;

    /// The first and one past the last step of each run of observed steps.
    std::vector<std::pair<std::size_t, std::size_t>> stretches() const;

    static void describe(auto& self, auto&& key) {
        SeriesKey::describe(self.key, key);
        key("min", self.minimum);
        key("mean", self.mean);
        key("max", self.maximum);
    }
};

enum class SpanKind { Health, Job, Foreign };
constexpr auto enumNames(SpanKind) {
    return std::to_array<std::string_view>({"health", "job", "foreign_process"});
}
constexpr auto enumFallback(SpanKind) {
    return LeftOut{};
}

/// A stretch of time in which a device had one health, or one user.
struct Span {
    std::string subject;
    SpanKind kind = SpanKind::Health;
    TimePoint from;
    TimePoint to;
    /// The reason for the health, or the name of the job or process.
    std::string label;
    std::optional<Health> health;
    std::optional<JobId> job;
    /// Above one for a run of jobs that were each shorter than a step. `job` is then the last.
    std::int64_t count = 1;
    bool failed = false;

    static void describe(auto& self, auto&& key) {
        key("subject", self.subject);
        key("kind", self.kind);
        key("from", self.from);
        key("to", self.to);
        key("label", self.label);
        key("health", self.health);
        key("job", self.job);
        key("count", self.count);
        key("failed", self.failed);
    }
};

struct Timeline {
    TimePoint from;
    TimePoint to;
    Duration step = std::chrono::seconds(1);
    std::vector<Series> series;
    /// In the order of their starts.
    std::vector<Span> spans;

    TimePoint timeOf(std::size_t index) const { return from + step * static_cast<std::int64_t>(index); }
    const Series* find(const SeriesKey& key) const;

    static void describe(auto& self, auto&& key) {
        key("from", self.from);
        key("to", self.to);
        key("step_s", self.step);
        key("series", self.series);
        key("spans", self.spans);
    }
};

} // namespace pitwall
