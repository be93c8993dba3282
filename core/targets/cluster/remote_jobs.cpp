#include "core/targets/cluster/remote_jobs.h"

#include "core/logs/attempt_heading.h"
#include "core/system/file.h"
#include "core/system/identity.h"
#include "core/targets/attempt_end.h"

#include <fcntl.h>

namespace pitwall {
namespace {

constexpr Duration leastTimeBetweenCancels = std::chrono::seconds(2);
constexpr int mostLogFailures = 3;

Job reportOf(JobState state, std::optional<CauseKind> kind = {}, std::optional<std::string> cause = {}) {
    return {.state = state, .progress = {.cause = std::move(cause), .causeKind = kind}};
}

} // namespace

void RemoteJobs::stop(JobId job, Duration grace) {
    if (!m_jobs.contains(job))
        return;
    if (!handoverOf(job))
        return end(job, endedBy(m_journal.live(job)->detail().progress, JobState::Killed, CauseKind::Killed,
                                "Killed before it started."));
    auto& killGrace = m_journal.edit(job).handover->killGrace;
    killGrace = std::min(killGrace.value_or(grace), grace);
    m_sink.progressed(job, JobState::Stopping);
    m_jobs.at(job).cancelledAt.reset();
}

void RemoteJobs::withdraw(JobId job, bool holds) {
    if (!m_jobs.contains(job))
        return;
    if (!handoverOf(job))
        return giveBack(job, holds);
    if (!isWaiting(m_journal.live(job)->state))
        return;
    Handover& handover = m_journal.edit(job).handover.value();
    handover.withdraws = true;
    handover.holds |= holds;
}

bool RemoteJobs::seal() {
    // A cluster applies a cap to each submission, so a second one has to wait for the first.
    std::set<BatchId> capped;
    for (const auto& [job, watch] : m_jobs) {
        const Batch& batch = *m_journal.live(job)->batch;
        if (batch.spec.maxParallel > 0 && handoverOf(job) && leavesCapToCluster(m_type, batch.spec))
            capped.insert(batch.id);
    }
    std::map<BatchId, Handover> open;
    for (const auto& [job, watch] : m_jobs) {
        if (handoverOf(job) || capped.contains(m_journal.live(job)->batch->id))
            continue;
        const JobRecord& record = *m_journal.live(job);
        Handover& next = open[record.batch->id];
        if (next.token.empty() || next.index == mostRunsAtOnce)
            next = {m_context.origin() + '-' + randomToken().substr(0, 12)};
        const int attempt = record.detail().progress.attempt;
        next.logStart = attempt == 1 ? 0
                                     : fileSize(openFile(m_context.paths.jobLog(job), O_RDONLY).get()) +
                                           std::ssize(attemptHeading(attempt));
        m_journal.edit(job) = {.progress = {.attempt = attempt}, .handover = next};
        ++next.index;
    }
    return !open.empty();
}

RemoteBatch RemoteJobs::submissionOf(const std::vector<JobId>& jobs) const {
    const Batch& batch = *m_journal.live(jobs.front())->batch;
    const Target& target = m_context.target;
    RemoteBatch submission{handoverOf(jobs.front())->token,
                           specOn(m_type, target, batch.spec, m_store.submitter(batch.submitterId).environment),
                           {},
                           leavesCapToCluster(m_type, batch.spec) ? batch.spec.maxParallel : 0};
    for (const JobId job : jobs)
        submission.runs.push_back({job, m_journal.live(job)->detail().progress.attempt, m_journal.live(job)->position});
    return submission;
}

std::optional<LogCopy> RemoteJobs::logOf(JobId job) const {
    const auto handover = m_jobs.contains(job) ? handoverOf(job) : std::nullopt;
    if (!handover || !handover->id)
        return std::nullopt;
    return LogCopy{{handover->token, handover->index, *handover->id},
                   m_context.paths.jobLog(job),
                   handover->logStart,
                   attemptHeading(m_journal.live(job)->detail().progress.attempt)};
}

Poll RemoteJobs::plan() {
    Poll poll;
    // By their first job, so that they reach the cluster in the order of submission.
    std::map<std::string, JobId> firstOf;
    std::map<JobId, std::vector<JobId>> unanswered;
    for (auto& [job, watch] : m_jobs) {
        const auto& handover = handoverOf(job);
        if (handover && !handover->id)
            unanswered[firstOf.try_emplace(handover->token, job).first->second].push_back(job);
        if (!handover || !handover->id)
            continue;
        auto& run =
            poll.watched.emplace_back(Poll::Watched{job,
                                                    logOf(job).value(),
                                                    m_journal.live(job)->detail().progress.startedAt.has_value(),
                                                    {},
                                                    handover->withdraws});
        const auto grace = handover->killGrace;
        if (grace &&
            (!watch.cancelledAt || steadyClock() > *watch.cancelledAt + std::max(*grace, leastTimeBetweenCancels)))
            run.cancels = std::exchange(watch.cancelledAt, steadyClock()) ? Duration() : *grace;
    }
    for (const auto& [first, jobs] : unanswered)
        poll.offers.push_back({submissionOf(jobs), std::ranges::all_of(jobs, [this](JobId job) {
                                   return handoverOf(job)->killGrace || handoverOf(job)->withdraws;
                               })});
    return poll;
}

bool RemoteJobs::take(const Poll& poll, const PollResult& result) {
    bool more = false;
    for (std::size_t index = 0; index < result.answers.size(); ++index)
        more |= takeAnswer(poll.offers[index], result.answers[index]);

    for (std::size_t index = 0; index < poll.watched.size(); ++index) {
        const JobId job = poll.watched[index].job;
        Watch& watch = m_jobs.at(job);
        if (result.cancelProblem && poll.watched[index].cancels)
            watch.cancelledAt.reset();
        watch.askedBack |= result.withdrawn.contains(job);
        if (!result.survey)
            continue;

        const Job& seen = result.survey->ours[index];
        const auto log = result.logs.find(job);
        if (log == result.logs.end()) {
            follow(job, seen);
            if (result.cancelProblem && (poll.watched[index].cancels || poll.watched[index].withdraws))
                watch.warning = "It could not be cancelled or held. " + result.cancelProblem->message;
        } else if (log->second ? *log->second : ++watch.logFailures >= mostLogFailures) {
            if (!log->second)
                writeAll(openFile(m_context.paths.jobLog(job), O_WRONLY | O_APPEND).get(),
                         fmt::format("\n--- The rest could not be fetched: {} ---\n", log->second.error().message));
            conclude(job, seen);
        } else {
            more |= static_cast<bool>(log->second);
        }
    }
    return more;
}

bool RemoteJobs::takeAnswer(const Poll::Offer& offer, const Result<std::optional<std::vector<std::string>>>& answer) {
    const auto& runs = offer.submission.runs;
    for (std::size_t index = 0; index < runs.size(); ++index) {
        const JobId job = runs[index].id;
        if (answer && *answer && (*answer)->size() == runs.size()) {
            m_journal.edit(job).handover->id = (**answer)[index];
            m_jobs.at(job) = {.waitingReason = "It has just been handed to " + m_context.target.name + '.'};
        } else if (answer && !*answer) {
            conclude(job, reportOf(JobState::Killed));
        } else if (!answer && answer.error().kind == ErrorKind::BadInput && !offer.abandoned) {
            conclude(job,
                     reportOf(JobState::Failed, CauseKind::CannotStart, "Cannot start: " + answer.error().message));
        } else {
            m_jobs.at(job).waitingReason =
                "It will be offered again, and cannot be queued twice. " + (answer ? "" : answer.error().message);
            m_journal.announce(job);
        }
    }
    return answer && *answer;
}

void RemoteJobs::follow(JobId job, const Job& seen) {
    Watch& watch = m_jobs.at(job);
    const JobRecord& record = *m_journal.live(job);
    const Handover& handover = record.detail().handover.value();
    const bool unknown = seen.state == JobState::Unknown;
    if (std::tie(watch.waitingReason, watch.warning, watch.unknown) !=
        std::tie(seen.waitingReason, seen.warning, unknown))
        m_journal.announce(job);
    watch = {seen.waitingReason,
             seen.warning,
             seen.timeToStart,
             seen.timeToFinish,
             unknown,
             watch.cancelledAt,
             watch.cancelledAt.has_value() && !unknown,
             watch.logFailures,
             watch.askedBack};

    if (seen.idOnTarget && !seen.idOnTarget->empty() && seen.idOnTarget != handover.id)
        m_journal.edit(job).handover->id = seen.idOnTarget;
    if (unknown)
        return;

    const JobState state = handover.killGrace      ? JobState::Stopping
                           : isWaiting(seen.state) ? JobState::Queued
                                                   : seen.state;
    const JobProgress& before = record.detail().progress;
    const auto& devices = seen.progress.devices.empty() ? before.devices : seen.progress.devices;
    const auto startedAt = before.startedAt ? before.startedAt : seen.progress.startedAt;
    if (state != record.state || devices != before.devices || startedAt != before.startedAt) {
        m_sink.progressed(job, state);
        JobDetail& detail = m_journal.edit(job);
        detail.progress.devices = devices;
        detail.progress.startedAt = startedAt;
        detail.handover->withdraws &= !startedAt;
    }
    if (seen.progress.usage)
        m_journal.editWithoutSaving(job).progress.usage = seen.progress.usage;
}

void RemoteJobs::conclude(JobId job, const Job& seen) {
    const JobRecord& record = *m_journal.live(job);
    const Handover handover = record.detail().handover.value();
    const JobProgress& before = record.detail().progress;
    JobProgress progress = seen.progress;
    progress.attempt = before.attempt;
    progress.devices = progress.devices.empty() ? before.devices : progress.devices;
    progress.startedAt = before.startedAt ? before.startedAt : progress.startedAt;
    progress.finishedAt = progress.finishedAt.value_or(wallClock());

    const bool neverRan = !progress.startedAt && !progress.exitCode;
    // A job that has merely vanished may have run unseen, and must not run again.
    if (handover.withdraws && !handover.killGrace && neverRan &&
        (m_jobs.at(job).askedBack || seen.state == JobState::Killed))
        return giveBack(job, handover.holds);

    constexpr int shellSignalBase = 128;
    const bool cutShort = seen.state == JobState::Killed || seen.state == JobState::Lost || neverRan ||
                          progress.signal || progress.exitCode > shellSignalBase;
    JobState state = seen.state;
    // A job that had ended by itself before the kill reached it keeps its own outcome.
    if (handover.killGrace && (cutShort || m_jobs.at(job).outlivedKill)) {
        state = JobState::Killed;
        progress.causeKind = CauseKind::Killed;
        progress.cause = neverRan ? "Killed before it started." : "Killed on request.";
    } else if (seen.state == JobState::Failed && !progress.cause) {
        explainExit(progress, m_context.paths.jobLog(job), {});
    }
    end(job, {state, std::move(progress),
              handover.killGrace && state == JobState::Failed ? Ending::Killed : endingFor(state)});
}

void RemoteJobs::giveBack(JobId job, bool holds) {
    const JobRecord& record = *m_journal.live(job);
    end(job, {record.state, record.detail().progress, holds ? Ending::Held : Ending::NeverStarted});
}

void RemoteJobs::end(JobId job, AttemptEnd end) {
    m_jobs.erase(job);
    m_sink.ended(job, std::move(end));
}

void RemoteJobs::describe(Job& job, const std::optional<std::string>& problem) const {
    const auto found = m_jobs.find(job.id);
    if (found == m_jobs.end())
        return;
    const Watch& watch = found->second;
    if (!handoverOf(job.id)) {
        job.waitingReason = problem.value_or("It is being handed to " + job.target + '.');
    } else if (problem || watch.unknown) {
        job.state = JobState::Unknown;
        job.warning = problem ? problem : watch.warning;
    } else {
        job.waitingReason = watch.waitingReason;
        job.warning = watch.warning;
        job.timeToStart = watch.timeToStart;
        job.timeToFinish = watch.timeToFinish;
    }
}

std::vector<JobId> RemoteJobs::jobs() const {
    std::vector<JobId> all;
    for (const auto& [job, watch] : m_jobs)
        all.push_back(job);
    return all;
}

std::int64_t RemoteJobs::countWaiting() const {
    return std::ranges::count_if(m_jobs,
                                 [this](const auto& entry) { return isWaiting(m_journal.live(entry.first)->state); });
}

} // namespace pitwall
