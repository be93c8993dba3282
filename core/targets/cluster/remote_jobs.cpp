#include "core/targets/cluster/remote_jobs.h"

#include "core/logs/log_notes.h"
#include "core/targets/attempt_end.h"
#include "core/targets/cluster/job_script.h"

namespace pitwall {
namespace {

constexpr Duration leastTimeBetweenCancels = std::chrono::seconds(2);
constexpr Duration longestWaitForLog = std::chrono::seconds(3);

bool wasCutShort(const JobProgress& progress) {
    return progress.causeKind == CauseKind::Preempted ||
           (progress.causeKind == CauseKind::HardwareFault && !progress.exitCode);
}

AttemptEnd endOfAttempt(const Job& seen, int number, JobProgress progress) {
    const auto attempts = seen.attempts.value_or(std::vector<JobAttempt>());
    const auto found = std::ranges::find(attempts, number, &JobAttempt::number);
    const JobAttempt attempt =
        found == attempts.end()
            ? JobAttempt{.cause = "The cluster began another before its end was seen.", .causeKind = CauseKind::Lost}
            : *found;
    progress.devices = progress.devices.empty() ? attempt.devices : progress.devices;
    progress.startedAt = progress.startedAt ? progress.startedAt : attempt.startedAt;
    progress.finishedAt = attempt.finishedAt;
    progress.exitCode = attempt.exitCode;
    progress.signal = attempt.signal;
    progress.cause = attempt.cause.value_or(fmt::format("Exited with status {}.", attempt.exitCode.value_or(0)));
    progress.causeKind = attempt.causeKind.value_or(CauseKind::ExitStatus);
    return {attempt.state == JobState::Killed ? JobState::Killed : JobState::Failed, std::move(progress),
            Ending::Failed};
}

} // namespace

Ticket RemoteJobs::ticketOf(const Handover& handover) {
    return {handover.token, handover.index, handover.id.value(), handover.logDirectory};
}

void RemoteJobs::stop(JobId job, Duration grace) {
    if (!m_jobs.contains(job))
        return;
    if (!handoverOf(job))
        return end(job, endedBy(m_journal.live(job)->detail().progress, JobState::Killed, CauseKind::Killed,
                                "Killed before it started."));
    if (m_type.cancelErases && m_journal.live(job)->state == JobState::Running)
        m_jobs.at(job).awaitsLogUntil = steadyClock() + longestWaitForLog;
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

Poll RemoteJobs::plan(const std::string& tokenInFlight) {
    Poll poll{.released = *m_releasable};
    for (const Offer& offer : unansweredOffers()) {
        if (offer.token != tokenInFlight && isAbandoned(offer))
            poll.abandoned.push_back(batchOf(offer));
    }
    std::map<BatchId, bool> hasParents;
    for (auto& [job, watch] : m_jobs) {
        const auto& handover = handoverOf(job);
        if (!handover || !handover->id || watch.outcome)
            continue;
        Ticket ticket = ticketOf(*handover);
        if (const BatchId batch = m_journal.live(job)->batch->id; handover->chained) {
            if (!hasParents.contains(batch))
                hasParents[batch] = !m_sink.unmetParents(job).empty();
            ticket.chained = hasParents[batch] || handover->withdraws || handover->killGrace;
        }
        poll.watched.push_back({job, std::move(ticket), graceOfDueCancel(job, watch), handover->withdraws});
    }
    return poll;
}

/// A job that is still there after its grace period is cancelled again, with none.
std::optional<Duration> RemoteJobs::graceOfDueCancel(JobId job, Watch& watch) {
    const auto grace = handoverOf(job)->killGrace;
    const Duration now = steadyClock();
    if (!grace || now < watch.awaitsLogUntil ||
        (watch.cancelledAt && now <= *watch.cancelledAt + std::max(*grace, leastTimeBetweenCancels)))
        return std::nullopt;
    return std::exchange(watch.cancelledAt, now) ? Duration() : *grace;
}

void RemoteJobs::take(const Poll& poll, const PollResult& result) {
    if (result.hasReleased)
        m_releasable->erase(m_releasable->begin(), m_releasable->begin() + std::ssize(poll.released));

    for (std::size_t index = 0; index < result.found.size(); ++index) {
        const auto& found = result.found[index];
        Offer offer{{}, poll.abandoned[index].token};
        std::ranges::transform(poll.abandoned[index].runs, std::back_inserter(offer.jobs), &ClusterRun::id);
        if (!found || *found) {
            takeAnswer(offer, found ? Result(Receipt{**found}) : failure(found.error().message));
            continue;
        }
        for (const JobId job : offer.jobs)
            conclude(job, {.state = JobState::Killed});
    }

    for (std::size_t index = 0; index < poll.watched.size(); ++index) {
        const Poll::Watched& run = poll.watched[index];
        Watch& watch = m_jobs.at(run.job);
        if (result.cancelProblem && run.cancels)
            watch.cancelledAt.reset();
        watch.askedBack |= result.withdrawn.contains(run.job);
        if (!result.state)
            continue;

        const Job& seen = result.state->ours.at(index);
        takeBilling(run.job, seen);
        takeRestarts(run.job, seen);
        if (seen.state == JobState::Skipped) {
            // The parents' own ends decide whether it is skipped here too, or goes over again.
            const Handover& handover = handoverOf(run.job).value();
            if (handover.killGrace)
                conclude(run.job, {.state = JobState::Killed});
            else if (handover.withdraws || !run.ticket.chained)
                giveBack(run.job, handover.holds);
            continue;
        }
        if (isFinished(seen.state)) {
            finish(run.job, seen);
            continue;
        }
        follow(run.job, seen);
        announceHandover(run.job);
        if (result.cancelProblem && (run.cancels || run.withdraws))
            watch.warning = "It could not be cancelled or held. " + result.cancelProblem->message;
    }
}

void RemoteJobs::announceHandover(JobId job) {
    const Handover& handover = handoverOf(job).value();
    if (m_type.chains && !handover.withdraws && !handover.killGrace &&
        !std::exchange(m_jobs.at(job).wasAnnounced, true))
        m_sink.handedOver(job);
}

void RemoteJobs::takeRestarts(JobId job, const Job& seen) {
    while (handoverOf(job)->restarts + 1 < std::min(seen.progress.attempt, maxRetries + mostRequeues)) {
        const int number = ++m_journal.edit(job).handover->restarts;
        AttemptEnd end = endOfAttempt(seen, number, m_journal.live(job)->detail().progress);
        if (specOf(job).preemptible ? end.progress.causeKind == CauseKind::Preempted
                                    : specOf(job).cluster.requeues == true && wasCutShort(end.progress))
            ++end.progress.preemptions;
        m_sink.restarted(job, std::move(end));
    }
}

void RemoteJobs::finish(JobId job, const Job& seen) {
    Watch& watch = m_jobs.at(job);
    const bool wasSeenToRun = seen.progress.startedAt || seen.progress.exitCode || handoverOf(job)->restarts > 0 ||
                              m_journal.live(job)->detail().progress.startedAt;
    // What was cancelled while it waited has no log.
    if (!wasSeenToRun && (seen.state == JobState::Killed || watch.askedBack || watch.cancelledAt))
        return conclude(job, seen);
    watch.outcome = std::make_shared<const Job>(seen);
    watch.unknown = false;
}

std::optional<LogCopy> RemoteJobs::logOf(JobId job) const {
    const auto handover = m_jobs.contains(job) ? handoverOf(job) : std::nullopt;
    if (!handover || !handover->id)
        return std::nullopt;
    const JobRecord& record = *m_journal.live(job);
    return LogCopy{ticketOf(*handover),
                   m_context.paths.jobLog(job),
                   handover->logStart,
                   attemptHeading(record.detail().progress.attempt - handover->restarts),
                   eventsDirectoryOn(m_context.target, record.batch->spec, record.position),
                   m_context.paths.eventFiles(job)};
}

const Job* RemoteJobs::outcomeOf(JobId job) const {
    const auto found = m_jobs.find(job);
    return found == m_jobs.end() ? nullptr : found->second.outcome.get();
}

std::optional<Ticket> RemoteJobs::ticketOf(JobId job) const {
    const auto& handover = handoverOf(job);
    return handover && handover->id ? std::optional(ticketOf(*handover)) : std::nullopt;
}

void RemoteJobs::settle(JobId job, Job outcome, std::vector<Event> incidents) {
    m_jobs.at(job).outcome = std::make_shared<const Job>(std::move(outcome));
    m_jobs.at(job).incidents = std::move(incidents);
}

/// It is saved along with the next change.
void RemoteJobs::takeBilling(JobId job, const Job& seen) {
    if (seen.billing != Billing() && seen.billing != handoverOf(job)->billing)
        m_journal.editWithoutSaving(job).handover->billing = seen.billing;
}

bool RemoteJobs::needsLog(JobId job) const {
    if (!m_jobs.contains(job))
        return false;
    const JobRecord& record = *m_journal.live(job);
    return outcomeOf(job) ||
           (m_type.cancelErases && record.state == JobState::Stopping && record.detail().progress.startedAt);
}

bool RemoteJobs::stopAwaitingLog(JobId job) {
    return m_jobs.contains(job) && std::exchange(m_jobs.at(job).awaitsLogUntil, std::nullopt);
}

void RemoteJobs::follow(JobId job, const Job& seen) {
    Watch& watch = m_jobs.at(job);
    const JobRecord& record = *m_journal.live(job);
    const Handover& handover = record.detail().handover.value();
    const bool unknown = seen.state == JobState::Unknown;
    if (std::tie(watch.waitingReason, watch.warning, watch.unknown) !=
        std::tie(seen.waitingReason, seen.progress.warning, unknown))
        m_journal.announce(job);
    watch.waitingReason = seen.waitingReason;
    watch.warning = seen.progress.warning;
    watch.timeToStart = seen.timeToStart;
    watch.timeToFinish = seen.timeToFinish;
    watch.fairShare = seen.fairShare;
    watch.timeLimit = seen.timeLimit;
    watch.unknown = unknown;
    watch.seenRunningAt = seen.state == JobState::Running ? wallClock() : watch.seenRunningAt;
    watch.outlivedKill = watch.cancelledAt && !unknown;

    if (seen.idOnTarget && !seen.idOnTarget->empty() && seen.idOnTarget != handover.id)
        m_journal.edit(job).handover->id = seen.idOnTarget;
    if (unknown)
        return;

    const JobState state = handover.killGrace      ? JobState::Stopping
                           : isWaiting(seen.state) ? JobState::Queued
                                                   : seen.state;
    const JobProgress& before = record.detail().progress;
    // One that waits again, as after a suspension, has given up its place.
    const bool waits = isWaiting(seen.state);
    const auto& devices = seen.progress.devices.empty() && !waits ? before.devices : seen.progress.devices;
    const auto& nodes = seen.progress.nodes.empty() && !waits ? before.nodes : seen.progress.nodes;
    const auto startedAt = waits ? std::nullopt : before.startedAt ? before.startedAt : seen.progress.startedAt;
    if (state != record.state || devices != before.devices || nodes != before.nodes || startedAt != before.startedAt) {
        m_sink.progressed(job, state);
        JobDetail& detail = m_journal.edit(job);
        if (startedAt)
            detail.progress.cause.reset();
        detail.progress.devices = devices;
        detail.progress.nodes = nodes;
        detail.progress.startedAt = startedAt;
        detail.handover->withdraws &= !startedAt;
    }
    if (seen.progress.usage)
        m_journal.editWithoutSaving(job).progress.usage = seen.progress.usage;
}

void RemoteJobs::conclude(JobId job, const Job& outcome) {
    const JobRecord& record = *m_journal.live(job);
    const Handover handover = record.detail().handover.value_or(Handover());
    const JobProgress& before = record.detail().progress;
    JobProgress progress = outcome.progress;
    progress.attempt = before.attempt;
    progress.preemptions = before.preemptions;
    progress.nodes = progress.nodes.empty() ? before.nodes : progress.nodes;
    progress.devices = progress.devices.empty() ? before.devices : progress.devices;
    progress.startedAt = before.startedAt ? before.startedAt : progress.startedAt;
    progress.finishedAt = progress.finishedAt.value_or(wallClock());

    const bool neverRan = !progress.startedAt && !progress.exitCode;
    // A job that has merely vanished may have run unseen, and must not run again.
    if (handover.withdraws && !handover.killGrace && neverRan &&
        (m_jobs.at(job).askedBack || outcome.state == JobState::Killed))
        return giveBack(job, handover.holds);

    constexpr int shellSignalBase = 128;
    const bool cutShort = outcome.state == JobState::Killed || outcome.state == JobState::Lost || neverRan ||
                          progress.signal || progress.exitCode > shellSignalBase;
    JobState state = outcome.state;
    // A job that had ended by itself before the kill reached it keeps its own outcome.
    if (handover.killGrace && (cutShort || m_jobs.at(job).outlivedKill)) {
        state = JobState::Killed;
        progress.causeKind = CauseKind::Killed;
        progress.cause = neverRan ? "Killed before it started." : "Killed on request.";
        progress.evidence = {};
        progress.nextStep.reset();
    }
    if (state == JobState::Failed && record.batch->spec.cluster.requeues == true && wasCutShort(progress) &&
        progress.preemptions < mostRequeues)
        ++progress.preemptions;
    end(job, {state, std::move(progress),
              handover.killGrace && state == JobState::Failed ? Ending::Killed : endingFor(state)});
}

void RemoteJobs::giveBack(JobId job, bool holds) {
    const JobRecord& record = *m_journal.live(job);
    end(job, {record.state, record.detail().progress, holds ? Ending::Held : Ending::NeverStarted});
}

void RemoteJobs::end(JobId job, AttemptEnd end) {
    const auto log = logOf(job);
    m_jobs.erase(job);
    m_sink.ended(job, std::move(end));
    // An engine that died before this would find the job gone, and call it lost.
    if (log)
        m_journal.afterWrite([releasable = m_releasable, ticket = log->ticket] { releasable->push_back(ticket); });
}

void RemoteJobs::describe(Job& job, const std::optional<std::string>& problem) const {
    const auto found = m_jobs.find(job.id);
    if (found == m_jobs.end())
        return;
    const Watch& watch = found->second;
    if (!handoverOf(job.id)) {
        job.waitingReason = problem.value_or(watch.waitingReason.value_or("It is being handed to " + job.target + '.'));
    } else if (problem || watch.unknown) {
        job.state = JobState::Unknown;
        job.progress.warning = problem ? problem : watch.warning;
    } else {
        job.waitingReason = watch.waitingReason;
        if (watch.warning)
            job.progress.addWarning(*watch.warning);
        job.timeToStart = watch.timeToStart;
        job.timeToFinish = watch.timeToFinish;
        job.fairShare = watch.fairShare;
        job.timeLimit = job.timeLimit ? job.timeLimit : watch.timeLimit;
    }
}

std::vector<JobId> RemoteJobs::jobs() const {
    std::vector<JobId> all;
    for (const auto& [job, watch] : m_jobs)
        all.push_back(job);
    return all;
}

bool RemoteJobs::hasUnsent() const {
    return std::ranges::any_of(m_jobs, [this](const auto& entry) { return !handoverOf(entry.first); });
}

bool RemoteJobs::areAllFinished() const {
    return std::ranges::all_of(m_jobs, [](const auto& entry) { return entry.second.outcome != nullptr; });
}

std::set<std::string> RemoteJobs::tokens() const {
    std::set<std::string> all;
    for (const auto& [job, watch] : m_jobs) {
        if (const auto& handover = handoverOf(job))
            all.insert(handover->token);
    }
    return all;
}

std::int64_t RemoteJobs::countWaiting() const {
    return std::ranges::count_if(m_jobs,
                                 [this](const auto& entry) { return isWaiting(m_journal.live(entry.first)->state); });
}

} // namespace pitwall
