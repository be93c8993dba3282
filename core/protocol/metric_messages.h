#pragma once

#include "core/protocol/job_messages.h"

// The part of the protocol that is about what jobs have reported of their training.

namespace pitwall {

/// Answered once all that the jobs have written so far has been read.
struct ReadMetricsRequest {
    static constexpr std::string_view kind = "read_metrics";
    static constexpr std::size_t mostJobs = 20'000;
    using Reply = Affected;
    Selection ids;

    static void describe(auto& self, auto&& key) { key("ids", self.ids); }
};

/// Times are milliseconds since 1970, or zero for unknown.
struct PointList {
    std::vector<std::int64_t> steps;
    std::vector<MetricValue> values;
    std::vector<std::int64_t> times;

    static void describe(auto& self, auto&& key) {
        key("steps", self.steps);
        key("values", self.values);
        key("times", self.times);
    }
};

/// A page of one metric's points. It is full unless it is the last.
struct PointsRequest {
    static constexpr std::string_view kind = "points";
    static constexpr std::size_t pageSize = 100'000;
    using Reply = PointList;
    JobId job{};
    std::string name;
    std::int64_t fromStep = INT64_MIN;

    static void describe(auto& self, auto&& key) {
        key("job", self.job);
        key("name", self.name);
        key("from_step", self.fromStep);
    }
};

/// Each point may stand for several, as their mean. It then has their extremes too.
struct Curve {
    JobId job{};
    PointList points;
    std::vector<MetricValue> lowest;
    std::vector<MetricValue> highest;

    static void describe(auto& self, auto&& key) {
        key("job", self.job);
        PointList::describe(self.points, key);
        key("lowest", self.lowest);
        key("highest", self.highest);
    }
};

using Curves = std::vector<Curve>;

/// One metric of several jobs, for drawing.
struct CurvesRequest {
    static constexpr std::string_view kind = "curves";
    using Reply = Curves;
    std::vector<JobId> jobs;
    std::string name;
    int mostPoints = 1000;

    static void describe(auto& self, auto&& key) {
        key("jobs", self.jobs);
        key("name", self.name);
        key("most_points", self.mostPoints);
    }
};

} // namespace pitwall
