#pragma once

#include "core/scheduler/scheduler.h"

#include <stop_token>

namespace pitwall {

struct Forecast {
    struct Times {
        std::optional<TimePoint> start;
        std::optional<TimePoint> finish;
    };
    std::unordered_map<JobId, Times> jobs;
    /// Known only if the finish of every job that is not held is known.
    std::optional<TimePoint> clearsAt;
};

struct ForecastBudget {
    /// How many waiting jobs are copied. Each submission among them counts for four more.
    std::size_t jobs = 32'000;
    /// How much of `Scheduler::effort` the playing may take.
    std::uint64_t effort = 400'000;
};

/// Plays the real rules forward on a copy, so that estimates account for priorities, turns, caps and dependencies.
/// A job of unknown length never ends there, and leaves unknown whatever has to wait for it.
///
/// Of a queue beyond the budget only the front of each line is copied, and the playing stops as soon as a job that was
/// left out could have had a say. So a forecast says what an unlimited one would, or nothing.
class Forecaster {
public:
    /// It shares nothing that changes with the scheduler, so `play` may run on another thread.
    Forecaster(const Scheduler& scheduler, TimePoint now, ForecastBudget budget = {});

    bool hasAnythingToPlay() const { return !m_ends.empty(); }
    Forecast play(const std::stop_token& stop = {}) &&;

private:
    void expectEnd(const Scheduler& scheduler, JobId job, TimePoint time);
    void copyJob(const Scheduler& from, JobId job);
    void copyEverything(const Scheduler& from);
    /// Returns false if there is no room for the front of every line.
    bool copyFronts(const Scheduler& from, std::size_t room);
    bool frees(const Scheduler& from, JobId job) const;

    Scheduler m_future;
    std::uint64_t m_effortLimit;
    Forecast m_forecast;
    std::multimap<TimePoint, JobId> m_ends;
    /// Once one of these has started, its line goes on with jobs that were left out.
    std::set<JobId> m_lastStarts;
    /// The end of one of these may set free a job that was left out.
    std::set<JobId> m_lastEnds;
};

} // namespace pitwall
