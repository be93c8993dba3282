#include "core/targets/local/outcome.h"

#include "core/logs/log_reader.h"
#include "core/system/identity.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

std::vector<std::string> lastRowsOfAttempt(const std::string& logPath) {
    constexpr std::size_t rowsExamined = 300;
    std::vector<std::string> rows;
    for (const LogRow& row : LogReader(logPath).tail(rowsExamined).rows) {
        if (rows.emplace_back(row.text()).starts_with("--- attempt "))
            rows.clear();
    }
    return rows;
}

} // namespace

JobState recordOutcome(JobRecord& job, const AttemptRecord& record, const std::string& logPath, FailureSigns signs) {
    const JobSpec& spec = job.batch->spec;
    const AttemptHandle handle = job.detail().run.value();
    JobProgress& progress = job.editDetail().progress;
    progress.startedAt = record.startedAt;
    progress.finishedAt = record.finishedAt.value_or(wallClock());
    progress.exitCode = record.exitCode;
    progress.signal = record.signal;
    const auto because = [&](JobState state, CauseKind kind, std::string sentence) {
        progress.causeKind = kind;
        progress.cause = std::move(sentence);
        return state;
    };

    const bool seenToEnd = record.phase == RunPhase::Ended;
    const bool sameBoot = handle.bootId == bootId();
    if (handle.nodeFailure && (record.exitCode != 0 || record.stopReason))
        return because(JobState::Failed, CauseKind::TpuUnrecoverable, *handle.nodeFailure);
    if (record.stopReason == StopReason::Request || (!seenToEnd && handle.killGrace))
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
        return because(
            JobState::Failed, CauseKind::TimeLimit,
            fmt::format("Ended at its time limit of {}.", durationText(spec.timeLimit.value_or(Duration()))));
    }
    if (record.exitCode == 0)
        return JobState::Succeeded;
    explainExit(progress, logPath, std::move(signs));
    return JobState::Failed;
}

void explainExit(JobProgress& progress, const std::string& logPath, FailureSigns signs) {
    signs.exitCode = progress.exitCode;
    signs.signal = progress.signal;
    signs.lastRows = lastRowsOfAttempt(logPath);
    Cause cause = explainFailure(signs);
    progress.evidence = std::move(cause.evidence);
    progress.causeKind = cause.kind;
    progress.cause = std::move(cause.sentence);
}

Ending endingFor(JobState state) {
    return state == JobState::Succeeded ? Ending::Succeeded
           : state == JobState::Failed  ? Ending::Failed
           : state == JobState::Killed  ? Ending::Killed
                                        : Ending::Lost;
}

} // namespace pitwall
