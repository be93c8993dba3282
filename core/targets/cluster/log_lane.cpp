#include "core/targets/cluster/log_lane.h"

#include "core/targets/attempt_end.h"

namespace pitwall {
namespace {

constexpr Duration logPatience = std::chrono::seconds(30);
constexpr int mostLogFailures = 3;

/// The outcome with its cause, or nothing while there is more of the log.
std::optional<Job> finishLog(ClusterDriver& driver, const LogCopy& copy, Job outcome,
                             const std::vector<Event>& incidents, bool isLastTry) {
    Result<bool> isWhole = guarded("copying a log", [&] { return copyLog(driver, copy); });
    if (!isWhole && isLastTry)
        noteInLog(copy.path, "The rest could not be fetched: " + isWhole.error().message);
    else if (!std::move(isWhole).orThrow())
        return std::nullopt;
    if (outcome.state == JobState::Failed && !outcome.progress.cause)
        explainExit(outcome.progress, copy.path, {.incidents = incidents});
    else if (outcome.state == JobState::Succeeded && !outcome.progress.warning)
        questionSuccess(outcome.progress, copy.path);
    return outcome;
}

} // namespace

void LogLane::collect(JobId job, bool isUrgent) {
    if (m_collecting.insert(job).second)
        isUrgent ? m_turns.push_front(job) : m_turns.push_back(job);
    if (!m_isBusy)
        copyNext();
}

void LogLane::copyNow(const LogCopy& copy, Receiver<Done> done) {
    m_lane.ask<Done>([copy](ClusterDriver& driver) { return copyLog(driver, copy), Done{}; }, logPatience,
                     std::move(done));
}

void LogLane::copyNext() {
    for (m_isBusy = false; !m_isBusy && !m_turns.empty(); m_turns.pop_front()) {
        const JobId job = m_turns.front();
        const auto copy = m_jobs.logOf(job);
        m_isBusy = copy.has_value();
        if (!copy)
            m_collecting.erase(job);
        else if (const Job* outcome = m_jobs.outcomeOf(job); outcome && m_jobs.isSettled(job))
            copyFinished(job, *copy, *outcome);
        else
            copyRunning(job, *copy);
    }
}

void LogLane::copyRunning(JobId job, const LogCopy& copy) {
    m_lane.run([copy](ClusterDriver& driver) { return copyLog(driver, copy); },
               [this, job](const Result<bool>& isWhole) {
                   if (isWhole && (!*isWhole || (m_jobs.outcomeOf(job) && m_jobs.isSettled(job)))) {
                       m_turns.push_back(job);
                   } else {
                       m_collecting.erase(job);
                       if (m_jobs.stopAwaitingLog(job))
                           m_onKillFreed();
                   }
                   copyNext();
               });
}

void LogLane::copyFinished(JobId job, const LogCopy& copy, const Job& outcome) {
    m_lane.run([copy, outcome, incidents = m_jobs.incidentsOf(job), isLastTry = m_failures[job] + 1 >= mostLogFailures](
                   ClusterDriver& driver) { return finishLog(driver, copy, outcome, incidents, isLastTry); },
               [this, job, path = copy.path](const Result<std::optional<Job>>& explained) {
                   if (!explained) {
                       m_collecting.erase(job);
                       ++m_failures[job];
                   } else if (!*explained) {
                       m_turns.push_back(job);
                   } else {
                       m_collecting.erase(job);
                       m_failures.erase(job);
                       // Behind any look at the log that still waits, and before the next attempt's.
                       m_lane.run([path](ClusterDriver&) { forgetCursor(path); }, [](const Status&) {});
                       m_jobs.conclude(job, **explained);
                   }
                   copyNext();
               });
}

} // namespace pitwall
