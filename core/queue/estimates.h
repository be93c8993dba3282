#pragma once

#include "core/scheduler/forecast.h"
#include "core/system/event_loop.h"

namespace pitwall {

/// Keeps a forecast of the queue, which is worked out off the event loop and only when someone asks. A costly one is
/// kept for ten times as long as it took.
class Estimates {
public:
    Estimates(EventLoop& loop, const Scheduler& scheduler) : m_scheduler(scheduler), m_patience(loop), m_lane(loop) {}

    void queueChanged() { ++m_revision; }
    /// It may be behind the queue, and then a newer one is begun.
    const Forecast& latest();
    /// Runs `task` once `latest` knows of every change so far, or at once if that would cost too much just now.
    void afterRefresh(Task task);

private:
    void refreshIfDue();
    void take(std::uint64_t revision, Forecast forecast);
    void release(std::uint64_t revision);

    const Scheduler& m_scheduler;
    Forecast m_forecast;
    std::uint64_t m_revision = 0;
    std::uint64_t m_forecastRevision = 0;
    Duration m_nextRefresh{};
    /// By the revision that they wait for.
    std::multimap<std::uint64_t, Task> m_waiting;
    Timer m_patience;
    WorkLane m_lane;
};

} // namespace pitwall
