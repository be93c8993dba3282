#include "core/model/sweep_progress.h"

#include <algorithm>

namespace pitwall {

void SweepProgress::add(const Job& job) {
    add(job.outline());
    if (isActive(job.state))
        devices.insert(devices.end(), job.progress.devices.begin(), job.progress.devices.end());
}

void SweepProgress::add(const JobOutline& job) {
    ++counts[static_cast<std::size_t>(job.state)];
    ++total;
    stoppedEarly += job.stoppedEarly ? 1 : 0;
    finished += isFinished(job.state) ? 1 : 0;
    if (job.startedAt)
        startedAt = std::min(startedAt.value_or(TimePoint::max()), *job.startedAt);
    finishedAt = std::max(finishedAt, job.finishedAt);
    // The tail of the queue decides; among running jobs, the one with most left.
    const auto lateness = [](const JobOutline& candidate) {
        return std::pair(isWaiting(candidate.state) ? numberOf(candidate.id) : 0,
                         candidate.timeToFinish.value_or(Duration::max()));
    };
    if (!isFinished(job.state) && (!last || lateness(job) > lateness(*last)))
        last = job;
}

JobState SweepProgress::state() const {
    using enum JobState;
    for (const JobState state : {Running, Starting, Stopping, Unknown, Queued, Held, Failed, Lost, Killed, Skipped}) {
        // To kill the poor runs of a sweep is to prune it.
        const std::int64_t excused = state != Killed        ? 0
                                     : count(Succeeded) > 0 ? total
                                     : stoppedEarly < total ? stoppedEarly
                                                            : 0;
        if (count(state) > excused)
            return state;
    }
    return Succeeded;
}

std::optional<Duration> SweepProgress::elapsed(TimePoint now) const {
    if (!startedAt)
        return std::nullopt;
    return (isActive(state()) || state() == JobState::Queued ? now : finishedAt.value_or(now)) - *startedAt;
}

} // namespace pitwall
