#pragma once

// What a job's output says of its training.

#include "core/base/clock.h"

#include <map>
#include <vector>

namespace pitwall {

inline constexpr std::size_t maxMetricNames = 256;
inline constexpr std::size_t maxMetricNameBytes = 128;
inline constexpr std::int64_t maxPointsPerMetric = 1'000'000;

/// In JSON it is a number, or "nan", "inf" or "-inf".
struct MetricValue {
    double number = 0;

    static constexpr bool spellsNonFinite = true;
    /// Rounded for people.
    std::string text() const;
    std::string exactText() const;
};

using Metrics = std::map<std::string, MetricValue>;

struct MetricPoint {
    std::int64_t step = 0;
    double value = 0;
    /// Milliseconds since 1970, or zero if that is not known.
    std::int64_t time = 0;
};

using MetricPoints = std::vector<MetricPoint>;

/// Of the whole run, across epochs and attempts.
struct TrainingProgress {
    std::int64_t step = 0;
    std::optional<std::int64_t> total;
    std::optional<double> stepsPerSecond;
    /// The present attempt has yet to say how far it is. Only the engine knows this.
    bool isOfEarlierAttempt = false;

    std::optional<double> fraction() const;
    std::optional<Duration> timeLeft() const;
    /// "3,600 of 5,000", or "step 3,600".
    std::string text() const;

    bool operator==(const TrainingProgress&) const = default;
    static void describe(auto& self, auto&& key) {
        key("step", self.step);
        key("total", self.total);
        key("steps_per_s", self.stepsPerSecond);
    }
};

/// Since when a metric has had no finite value.
struct Divergence {
    std::string metric;
    std::int64_t step = 0;
    MetricValue value;

    /// "loss became nan at step 610".
    std::string text() const;
    /// Of an early stop.
    std::string asCause() const;

    static void describe(auto& self, auto&& key) {
        key("metric", self.metric);
        key("step", self.step);
        key("value", self.value);
    }
};

struct TrainingSummary {
    std::optional<TrainingProgress> progress;
    /// The latest of each.
    Metrics metrics;
    std::optional<Divergence> divergence;
    /// What could not be read or kept.
    std::vector<std::string> notes;

    bool empty() const { return !progress && metrics.empty() && notes.empty(); }

    static void describe(auto& self, auto&& key) {
        key("progress", self.progress);
        key("metrics", self.metrics);
        key("divergence", self.divergence);
        key("metrics_notes", self.notes);
    }
};

/// The metric by which a sweep's runs are ranked.
struct Objective {
    std::optional<std::string> minimized;
    std::optional<std::string> maximized;
    bool stopsEarly = false;
    /// The step at which runs are first compared. Zero leaves it to their length.
    int firstRung = 0;

    const std::optional<std::string>& metric() const { return maximized ? maximized : minimized; }

    bool operator==(const Objective&) const = default;
    static void describe(auto& self, auto&& key) {
        key("minimize", self.minimized);
        key("maximize", self.maximized);
        key("early_stop", self.stopsEarly);
        key("first_rung", self.firstRung);
    }
};

/// "1,250".
std::string withThousands(std::int64_t number);

} // namespace pitwall
