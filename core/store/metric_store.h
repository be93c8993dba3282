#pragma once

#include "core/base/ids.h"
#include "core/base/quantity.h"
#include "core/model/curve.h"
#include "core/store/database.h"

namespace pitwall {

/// A run's value at one of the steps at which its sweep compares them.
struct RungEntry {
    JobId job{};
    /// Lower is better.
    double cost = 0;
};

/// metrics.db: the points of every job's metrics, and how far its files have been read. It is used from one thread at
/// a time, and throws ErrorException.
class MetricStore {
public:
    /// A metric may be both printed and written to an event file. The two may count steps differently, so they
    /// are kept apart. The file's points, which are exact, are the ones that are read.
    enum class Origin { Events, Log };

    explicit MetricStore(const std::string& path);

    template <class Steps>
    void transaction(Steps&& steps) {
        m_database.transaction(steps);
    }

    /// Their steps rise. They replace every point from the first one's step on, as after a restart from a checkpoint.
    /// Returns whether the metric had to be thinned.
    bool append(JobId job, std::string_view name, Origin origin, std::span<const MetricPoint> points);
    /// No more than `most`, and none only if there are no more.
    MetricPoints points(JobId job, std::string_view name, std::int64_t fromStep, std::size_t most);
    std::vector<CurveBucket> curve(JobId job, std::string_view name, std::size_t mostBuckets);

    bool hasPoints(JobId job);

    /// By path. The log's is the empty one.
    std::map<std::string, Bytes> offsets(JobId job);
    void saveOffset(JobId job, const std::string& path, Bytes offset);

    /// By the step of each rung, in the order of arrival.
    std::map<std::int64_t, std::vector<RungEntry>> rungs(BatchId sweep);
    void saveRungEntry(BatchId sweep, std::int64_t step, RungEntry entry);

    void remove(JobId job);

private:
    void insert(std::int64_t series, std::span<const MetricPoint> points);
    void thin(std::int64_t series);
    std::int64_t findSeries(JobId job, std::string_view name, Origin origin);
    std::int64_t seriesToRead(JobId job, std::string_view name);

    Database m_database;
};

} // namespace pitwall
