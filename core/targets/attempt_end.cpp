#include "core/targets/attempt_end.h"

#include "core/logs/log_notes.h"
#include "core/logs/log_reader.h"

#include <algorithm>

namespace pitwall {
namespace {

std::vector<std::string> lastRowsOfAttempt(const std::string& logPath) {
    constexpr std::size_t rowsExamined = 2000;
    std::vector<std::string> rows;
    for (const LogRow& row : LogReader(logPath).tail(rowsExamined).rows) {
        if (isAttemptHeading(rows.emplace_back(row.text())))
            rows.clear();
    }
    return rows;
}

} // namespace

Ending endingFor(JobState state) {
    return state == JobState::Succeeded ? Ending::Succeeded
           : state == JobState::Failed  ? Ending::Failed
           : state == JobState::Killed  ? Ending::Killed
                                        : Ending::Lost;
}

AttemptEnd endedBy(JobProgress progress, JobState state, CauseKind kind, std::string cause) {
    progress.finishedAt = wallClock();
    progress.causeKind = kind;
    progress.cause = std::move(cause);
    return {state, std::move(progress), endingFor(state)};
}

void explainExit(JobProgress& progress, const std::string& logPath, FailureSigns signs) {
    signs.exitCode = progress.exitCode;
    signs.signal = progress.signal;
    signs.lastRows = lastRowsOfAttempt(logPath);
    std::erase_if(signs.lastRows, isLogNote);
    Cause cause = explainFailure(signs);
    progress.evidence = std::move(cause.evidence);
    progress.causeKind = cause.kind;
    progress.cause = std::move(cause.sentence);
    progress.nextStep = std::move(cause.nextStep);
}

void questionSuccess(JobProgress& progress, const std::string& logPath) {
    const auto rows = lastRowsOfAttempt(logPath);
    // On a cluster the log is all that tells of this.
    if (!progress.warning && std::ranges::any_of(rows, isLeftoversNote))
        progress.addWarning("The cluster ended what its command left running. To let such work finish, end the script "
                            "with 'wait'.");
    if (const auto error = uncaughtErrorIn(rows))
        progress.addWarning("Its script exited with status 0, but its log ends in an error: " + *error +
                            ". With 'set -eo pipefail' a script fails when one of its commands does.");
}

} // namespace pitwall
