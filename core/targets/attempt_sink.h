#pragma once

#include "core/model/job.h"
#include "core/scheduler/events.h"

namespace pitwall {

struct AttemptEnd {
    /// The job's final state, unless the scheduler queues it again.
    JobState state = JobState::Lost;
    /// With the exit, the cause and the times.
    JobProgress progress;
    Ending ending = Ending::Lost;
    /// Set where it can predict other runs.
    std::optional<Duration> runTime;
};

/// The only way up from a backend, and so the only way in which a backend changes a job's state.
class AttemptSink {
public:
    /// The state is stored along with the next change to the job's detail, as a later engine can learn it anew.
    virtual void progressed(JobId job, JobState state) = 0;
    /// Nothing of the attempt is left, so its devices may go to another job.
    virtual void ended(JobId job, AttemptEnd end) = 0;

    // The rest is for a target with a queue of its own.

    /// It has taken the job, and can have others wait for it.
    virtual void handedOver(JobId) {}
    /// It has ended an attempt and queued the next by itself.
    virtual void restarted(JobId, AttemptEnd) {}
    /// Those that the job has yet to wait for there.
    virtual std::vector<JobId> unmetParents(JobId) const { return {}; }

protected:
    ~AttemptSink() = default;
};

} // namespace pitwall
