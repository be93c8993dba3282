#pragma once

#include "core/model/job.h"

namespace pitwall {

/// A sweep's jobs, summed up.
struct SweepProgress {
    std::array<std::int64_t, enumNames(JobState{}).size()> counts{};
    std::int64_t total = 0;
    std::int64_t finished = 0;
    /// They are among the killed, but as the sweep was meant to go.
    std::int64_t stoppedEarly = 0;
    std::optional<TimePoint> startedAt;
    std::optional<TimePoint> finishedAt;
    std::vector<std::string> devices;
    /// The unfinished job that is expected to end last.
    std::optional<JobOutline> last;

    void add(const Job& job);
    /// All but its devices, which only an active job has.
    void add(const JobOutline& job);
    std::int64_t count(JobState state) const { return counts[static_cast<std::size_t>(state)]; }
    /// The state that says most about the whole.
    JobState state() const;
    std::optional<Duration> elapsed(TimePoint now) const;
};

} // namespace pitwall
