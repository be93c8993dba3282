#include "core/targets/attempt_end.h"

#include "core/logs/attempt_heading.h"
#include "core/logs/log_reader.h"

namespace pitwall {
namespace {

std::vector<std::string> lastRowsOfAttempt(const std::string& logPath) {
    constexpr std::size_t rowsExamined = 300;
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
    Cause cause = explainFailure(signs);
    progress.evidence = std::move(cause.evidence);
    progress.causeKind = cause.kind;
    progress.cause = std::move(cause.sentence);
}

} // namespace pitwall
