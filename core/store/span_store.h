#pragma once

#include "core/model/timeline.h"
#include "core/store/database.h"

namespace pitwall {

/// Stretches of health and of use. Those that are still growing, or not yet saved, stay in memory.
class SpanStore {
public:
    static constexpr std::int64_t maxSpans = 200'000;

    explicit SpanStore(Database& database);

    /// All that holds in this second. Each continues its like from the last call, unless time was missed.
    void observe(std::chrono::sys_seconds time, std::vector<Span> present);
    /// One that is over. A run of jobs that each took under a second becomes one span.
    void add(Span span);
    void save();
    /// Call it after `save`, whether or not that worked, so that memory stays bounded.
    void dropEnded() { m_ended.clear(); }

    /// With runs of jobs that are each shorter than `step` joined.
    std::vector<Span> read(TimePoint from, TimePoint to, Duration step);

private:
    Database& m_database;
    std::int64_t m_lastId;
    /// By their rows.
    std::map<std::int64_t, Span> m_growing;
    std::map<std::int64_t, Span> m_ended;
    /// The row of each subject's latest run of brief jobs.
    std::map<std::string, std::int64_t> m_briefJobs;
};

} // namespace pitwall
