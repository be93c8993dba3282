// The part of JobQueue that records what has become of a job: it runs, has ended, is dropped or waits again.

#include "core/queue/job_queue.h"

#include "core/monitor/usage_ledger.h"

namespace pitwall {
namespace {

std::string causeOfRetry(const JobProgress& last) {
    return fmt::format("Attempt {} {}: {}", last.attempt,
                       last.causeKind == CauseKind::Preempted || last.causeKind == CauseKind::Stalled ? "was cut short"
                                                                                                      : "failed",
                       last.cause.value_or(""));
}

bool failedAtOnce(const JobProgress& progress) {
    return !progress.startedAt || progress.finishedAt < *progress.startedAt + std::chrono::minutes(1);
}

} // namespace

void JobQueue::progressed(JobId job, JobState state) {
    const JobRecord& record = *m_journal.live(job);
    const bool starts = isActive(state) && !isActive(record.state);
    m_journal.setState(job, state);
    if (starts)
        m_listener.jobStarted(record);
}

void JobQueue::ended(JobId job, AttemptEnd end) {
    const auto cause = m_journal.live(job)->detail().stopCause;
    if (cause && end.state == JobState::Killed) {
        end.progress.cause = cause->sentence;
        end.progress.causeKind = cause->kind;
        end.progress.preemptions += cause->requeues ? 1 : 0;
        end.ending = cause->requeues                       ? Ending::Preempted
                     : cause->kind == CauseKind::EarlyStop ? Ending::StoppedEarly
                                                           : Ending::Killed;
    } else if (cause && cause->requeues && end.state == JobState::Failed) {
        // Nobody has asked for it to end for good, so it keeps its retries.
        end.ending = Ending::Failed;
    }
    m_journal.edit(job).progress = std::move(end.progress);
    m_journal.setState(job, end.state);
    const JobRecord& record = *m_journal.live(job);
    const bool isWithdrawn = end.ending == Ending::NeverStarted || end.ending == Ending::Held;
    if (!isWithdrawn)
        saveAttempt(record);
    m_listener.attemptEnded(record);
    const JobProgress& progress = record.detail().progress;
    dispatch(JobEnded{job, end.ending, end.runTime, progress.causeKind == CauseKind::GpuOutOfMemory, progress.attempt,
                      progress.preemptions, failedAtOnce(progress), cause && cause->holds,
                      progress.causeKind == CauseKind::Stalled});
    if (isFinished(record.state) && !isWithdrawn)
        m_listener.jobFinished(record);
}

void JobQueue::restarted(JobId job, AttemptEnd end) {
    const JobProgress last = m_journal.edit(job).progress = std::move(end.progress);
    m_journal.setState(job, end.state);
    saveAttempt(*m_journal.live(job));
    m_listener.attemptEnded(*m_journal.live(job));
    m_journal.edit(job).progress = {
        .attempt = last.attempt + 1, .cause = causeOfRetry(last), .preemptions = last.preemptions};
    m_journal.setState(job, JobState::Queued);
}

void JobQueue::saveAttempt(const JobRecord& job) {
    const JobProgress& progress = job.detail().progress;
    const auto& elsewhere = backendOf(job.id).snapshot().devices;
    std::map<std::string, int> models;
    for (const std::string& id : progress.devices) {
        const Device* device =
            job.batch->ownQueue ? findDevice(elsewhere, id) : m_scheduler.pool().inventory().find(id);
        if (device)
            ++models[device->name];
    }
    std::vector<std::string> hardware;
    for (const auto& [model, count] : models)
        hardware.push_back(fmt::format("{} × {}", count, model));

    JobAttempt attempt{.number = progress.attempt,
                       .target = job.batch->spec.targetName(),
                       .devices = progress.devices,
                       .hardware = hardware.empty() ? std::nullopt : std::optional(join(hardware, ", ")),
                       .startedAt = progress.startedAt,
                       .finishedAt = progress.finishedAt,
                       .state = job.state,
                       .exitCode = progress.exitCode,
                       .signal = progress.signal,
                       .cause = progress.cause,
                       .causeKind = progress.causeKind};
    m_journal.write([id = job.id, attempt = std::move(attempt)](Store& store) { store.saveAttempt(id, attempt); });
    if (auto entry = usageEntryOf(job, progress, job.state))
        m_journal.write([entry = std::move(*entry)](Store& store) { store.addUnbooked(entry); });
}

void JobQueue::drop(const DropJob& action) {
    if (m_journal.live(action.job)->detail().placement)
        unplace(action.job);
    m_journal.setState(action.job, action.failedParent ? JobState::Skipped : JobState::Killed);
    JobProgress& progress = m_journal.edit(action.job).progress;
    progress.finishedAt = wallClock();
    progress.causeKind = action.failedParent ? CauseKind::Dependency : CauseKind::Killed;
    progress.cause = "Killed before it started.";
    if (action.failedParent) {
        const JobState parent = m_journal.stateOf(*action.failedParent).value_or(JobState::Lost);
        progress.cause = fmt::format("It depends on job {}, which {}{}.", toString(*action.failedParent),
                                     parent == JobState::Failed ? "" : "was ", nameOf(parent));
    }
}

void JobQueue::requeue(const QueueJob& action) {
    const JobRecord& job = *m_journal.live(action.job);
    const JobProgress last = job.detail().progress;
    JobDetail detail{.progress = {.attempt = action.attempt, .preemptions = last.preemptions},
                     .halted = action.phase == Phase::Halted,
                     .wholeCards = action.wholeCards};
    if (action.attempt > last.attempt)
        detail.progress.cause = causeOfRetry(last) + (action.wholeCards ? " From now on it shares no card." : "");
    else if (isWaiting(job.state))
        detail.progress.cause = last.cause;
    if (job.detail().placement)
        unplace(action.job);
    m_journal.setState(action.job, action.phase == Phase::Queued ? JobState::Queued : JobState::Held);
    m_journal.clearDetail(action.job);
    if (detail.halted || action.attempt > 1)
        m_journal.edit(action.job) = std::move(detail);
}

} // namespace pitwall
