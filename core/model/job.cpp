#include "core/model/job.h"

#include <algorithm>

namespace pitwall {

std::optional<Duration> JobOutline::elapsed(TimePoint now) const {
    // A lost job's end was not seen, so its length is unknown.
    if (!startedAt || state == JobState::Lost)
        return std::nullopt;
    return std::max(Duration(0), finishedAt.value_or(now) - *startedAt);
}

std::string Job::note() const {
    std::vector<std::string> sentences;
    if (isForeign(id))
        sentences.push_back(
            fmt::format("Job {} on {}{}.", idOnTarget.value_or(""), target, owner ? ", of " + *owner : ""));
    if (warning)
        sentences.push_back(*warning);
    if (isWaiting(state) && timeToStart && *timeToStart >= std::chrono::seconds(1))
        sentences.push_back("Starts in about " + formatDuration(*timeToStart) + '.');
    if (state == JobState::Running && timeToFinish)
        sentences.push_back(*timeToFinish < std::chrono::seconds(1)
                                ? "Due to finish."
                                : "About " + formatDuration(*timeToFinish) + " left.");
    if (waitingReason)
        sentences.push_back(*waitingReason);
    if (progress.cause)
        sentences.push_back(*progress.cause);
    if (progress.gpuMemoryReturned == false)
        sentences.emplace_back("Its GPU memory did not come back.");
    else if (progress.gpuMemoryReturned && state == JobState::Killed)
        sentences.emplace_back("GPU memory returned.");
    return join(sentences, " ");
}

} // namespace pitwall
