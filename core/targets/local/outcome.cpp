#include "core/targets/local/outcome.h"

#include "core/system/identity.h"
#include "core/targets/attempt_end.h"

namespace pitwall {

AttemptEnd outcomeOf(const JobRecord& job, const AttemptRecord& record) {
    const JobSpec& spec = job.batch->spec;
    const AttemptHandle& handle = job.detail().run.value();
    JobProgress progress = job.detail().progress;
    progress.startedAt = record.startedAt;
    // The clock may have been put back while it ran.
    if (record.startedAt && record.finishedAt && record.runTime)
        progress.startedAt =
            std::min(*record.startedAt, *record.finishedAt - *record.runTime + std::chrono::seconds(1));
    progress.finishedAt = record.finishedAt.value_or(wallClock());
    progress.exitCode = record.exitCode;
    progress.signal = record.signal;
    if (record.leftovers)
        progress.addWarning(fmt::format("Pitwall ended what its command left running: {}. To let such work finish, end "
                                        "the script with 'wait', or use --wait-background.",
                                        *record.leftovers));
    if (record.lostOutputBytes)
        progress.addWarning(fmt::format("{} of its output could not be written to its log, as when the disk is full.",
                                        formatBytes(*record.lostOutputBytes)));
    const auto ended = [&](JobState state) { return AttemptEnd{state, progress, endingFor(state), record.runTime}; };
    const auto because = [&](JobState state, CauseKind kind, std::string sentence) {
        progress.causeKind = kind;
        progress.cause = std::move(sentence);
        return ended(state);
    };

    const bool sameBoot = handle.bootId == bootId();
    // The kernel may have told the status of a job whose supervisor died.
    const bool seenToEnd =
        record.phase == RunPhase::Ended || (sameBoot && !spec.onWorkers && (record.exitCode || record.signal));
    if (handle.nodeFailure && (record.exitCode != 0 || record.stopReason))
        return because(JobState::Failed, CauseKind::TpuUnrecoverable, *handle.nodeFailure);
    if (record.stopReason == StopReason::Request || (record.phase != RunPhase::Ended && handle.killGrace))
        return because(JobState::Killed, CauseKind::Killed,
                       record.signal == 9 ? "Killed by force after the grace period." : "Killed on request.");
    if (!seenToEnd && !record.stopReason) {
        return because(JobState::Lost, CauseKind::Lost,
                       sameBoot ? "Its supervisor died, so its exit status is unknown."
                                : "The machine restarted, so its outcome is unknown.");
    }
    if (record.startError)
        return because(JobState::Failed, CauseKind::CannotStart, printable(*record.startError) + '.');
    if (record.stopReason == StopReason::MemoryLimit) {
        return because(JobState::Failed, CauseKind::MemoryLimit,
                       fmt::format("Ended for going over its memory limit of {}.",
                                   formatBytes(spec.resources.limits.memoryBytes.value_or(0))));
    }
    if (record.stopReason == StopReason::TimeLimit) {
        if (!spec.timeLimit || record.runTime.value_or(*spec.timeLimit) + std::chrono::seconds(1) < *spec.timeLimit)
            return because(JobState::Failed, CauseKind::TimeLimit,
                           "Ended at its time limit, which was raised too late.");
        return because(JobState::Failed, CauseKind::TimeLimit,
                       fmt::format("Ended at its time limit of {}.", durationText(*spec.timeLimit)));
    }
    return ended(record.exitCode == 0 ? JobState::Succeeded : JobState::Failed);
}

} // namespace pitwall
