#include "core/scheduler/scheduler.h"

#include <algorithm>

namespace pitwall {

// The real rules are played forward on a copy, so the estimates account for priorities, turns, caps and
// dependencies. A job of unknown length never ends there, and leaves unknown whatever has to wait for it.
Forecast Scheduler::forecast(TimePoint now) const {
    Forecast result;
    std::multimap<TimePoint, JobId> ends;
    const auto expect = [&](const Scheduler& scheduler, JobId job, TimePoint time) {
        if (const auto end = scheduler.expectedEnd(job, scheduler.m_active.at(job), time)) {
            ends.emplace(*end, job);
            result.jobs[job].finish = end;
        }
    };
    for (const auto& [job, run] : m_active)
        expect(*this, job, now);
    if (ends.empty())
        return result;

    Scheduler future = *this;
    TimePoint time = now;
    while (!ends.empty()) {
        const auto next = ends.extract(ends.begin());
        time = next.key();
        for (const Action& action : future.handle(JobEnded{next.mapped()}, time)) {
            if (const auto* start = std::get_if<StartJob>(&action)) {
                result.jobs[start->job].start = time;
                expect(future, start->job, time);
            }
        }
    }
    if (!future.hasWork())
        result.clearsAt = time;
    return result;
}

} // namespace pitwall
