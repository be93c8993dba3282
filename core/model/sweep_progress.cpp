#include "core/model/sweep_progress.h"

#include "core/model/json.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {

void SweepProgress::add(const Job& job) {
    const JobProgress& progress = job.progress;
    ++counts[static_cast<std::size_t>(job.state)];
    ++total;
    finished += isFinished(job.state) ? 1 : 0;
    if (progress.startedAt)
        startedAt = std::min(startedAt.value_or(TimePoint::max()), *progress.startedAt);
    finishedAt = std::max(finishedAt, progress.finishedAt);
    if (isActive(job.state))
        devices.insert(devices.end(), progress.devices.begin(), progress.devices.end());
    // The tail of the queue decides; among running jobs, the one with most left.
    const auto lateness = [](const Job& candidate) {
        return std::pair(isWaiting(candidate.state) ? numberOf(candidate.id) : 0,
                         candidate.timeToFinish.value_or(Duration::max()));
    };
    if (!isFinished(job.state) && (!last || lateness(job) > lateness(*last)))
        last = &job;
}

JobState SweepProgress::state() const {
    using enum JobState;
    for (const JobState state : {Running, Starting, Stopping, Unknown, Queued, Held, Failed, Lost, Killed, Skipped}) {
        if (count(state) > 0)
            return state;
    }
    return Succeeded;
}

std::optional<Duration> SweepProgress::elapsed(TimePoint now) const {
    if (!startedAt)
        return std::nullopt;
    return (isActive(state()) || state() == JobState::Queued ? now : finishedAt.value_or(now)) - *startedAt;
}

std::string SweepProgress::note() const {
    std::string text = fmt::format("{} of {} done", finished, total);
    for (const JobState state : {JobState::Failed, JobState::Lost, JobState::Killed, JobState::Skipped}) {
        if (count(state) > 0)
            text += fmt::format(", {} {}", count(state), nameOf(state));
    }
    text += '.';
    if (last && last->timeToFinish && *last->timeToFinish >= std::chrono::seconds(1))
        text += " About " + formatDuration(*last->timeToFinish) + " left.";
    else if (last && !isActive(state()))
        text += ' ' + last->waitingReason.value_or("");
    return text;
}

} // namespace pitwall
