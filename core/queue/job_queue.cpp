#include "core/queue/job_queue.h"

#include <fmt/format.h>

#include <algorithm>

namespace pitwall {

namespace {

/// It is being stopped in order to be queued again.
bool isOnItsWayBack(const JobRecord& job) {
    return isActive(job.state) && job.detail().stopCause && job.detail().stopCause->requeues;
}

} // namespace

JobQueue::JobQueue(EventLoop& loop, Journal& journal, Store& store, Backends& backends, Listener& listener)
    : m_loop(loop), m_journal(journal), m_store(store), m_backends(backends), m_listener(listener) {}

void JobQueue::setInventory(Inventory inventory) {
    dispatch(InventoryChanged{std::move(inventory)});
}

std::vector<JobId> JobQueue::control(JobAction action, const std::vector<JobId>& jobs, std::optional<Duration> grace) {
    std::vector<JobId> affected = jobs;
    std::erase_if(affected, [&](JobId id) {
        const JobRecord* job = m_journal.live(id);
        if (!job || action == JobAction::Kill)
            return !job || isFinished(job->state);
        return !isWaiting(job->state) && !isOnItsWayBack(*job);
    });
    // One that is still on its way back from a cluster is then queued again.
    for (const JobId job : affected) {
        if (action == JobAction::Release && m_journal.live(job)->detail().handover)
            m_journal.edit(job).handover->holds = false;
        if (!isOnItsWayBack(*m_journal.live(job)))
            continue;
        // A kill is final, also for a job that was to come back.
        if (auto& cause = m_journal.edit(job).stopCause; action == JobAction::Kill)
            cause.reset();
        else
            cause->holds = action == JobAction::Hold;
    }
    std::vector<JobId> waiting = affected;
    std::erase_if(waiting, [this](JobId id) { return !isWaiting(m_journal.live(id)->state); });
    if (action == JobAction::Kill)
        dispatch(KillRequested{affected}, grace);
    else if (action == JobAction::Hold)
        dispatch(HoldRequested{std::move(waiting)});
    else
        dispatch(ReleaseRequested{std::move(waiting)});
    return affected;
}

void JobQueue::stopFor(JobId job, StopCause cause) {
    const JobRecord& record = *m_journal.live(job);
    if (record.state == JobState::Stopping || record.detail().stopCause)
        return;
    m_journal.edit(job).stopCause = std::move(cause);
    stopOnceSaved(job);
}

/// After a crash, a job that had been signalled for no reason on record would count as killed.
void JobQueue::stopOnceSaved(JobId job) {
    m_journal.afterSync([this, job] {
        const JobRecord* record = m_journal.live(job);
        if (const auto cause = record && m_scheduler.isActive(job) ? record->detail().stopCause : std::nullopt)
            dispatch(KillRequested{{job}}, cause->grace);
    });
}

std::vector<JobId> JobQueue::stopAndRequeue(std::vector<JobId> jobs, std::optional<Duration> grace, bool holds) {
    std::erase_if(jobs, [&](JobId id) {
        const JobRecord* job = m_journal.live(id);
        if (job && holds && isOnItsWayBack(*job))
            return false;
        if (job && job->batch->spec.terminal)
            throw ErrorException(badInput(fmt::format("job {} is a shell, which cannot be requeued", toString(id))));
        return !job || !isActive(job->state) || job->state == JobState::Stopping || job->detail().stopCause;
    });
    for (const JobId job : jobs)
        stopFor(job, {"Stopped and requeued on request.", CauseKind::Preempted, true, holds, grace});
    if (holds)
        control(JobAction::Hold, jobs);
    return jobs;
}

void JobQueue::signal(const std::vector<JobId>& jobs, int number, Receiver<Affected> done) {
    struct Sending {
        Affected affected;
        std::size_t unanswered = 0;
        std::optional<Error> problem;
    };
    const auto sending = std::make_shared<Sending>();
    std::ranges::copy_if(jobs, std::back_inserter(sending->affected.jobs), [this](JobId id) {
        const JobRecord* job = m_journal.live(id);
        return job && (job->state == JobState::Running || job->state == JobState::Stopping);
    });
    if ((sending->unanswered = sending->affected.jobs.size()) == 0)
        return done(Affected{});
    for (const JobId job : sending->affected.jobs) {
        backendOf(job).signal(job, number, [sending, done](const Status& sent) {
            if (!sent)
                sending->problem = sent.error();
            if (--sending->unanswered == 0)
                done(sending->problem ? *sending->problem : Result(sending->affected));
        });
    }
}

void JobQueue::killAndSave(const std::vector<JobId>& jobs) {
    control(JobAction::Kill, jobs);
    m_journal.flush();
    if (const auto& problem = m_journal.problem(); problem && !jobs.empty())
        throw ErrorException(failure("The jobs were killed, but that could not be saved. " + *problem));
}

void JobQueue::dispatch(SchedulerEvent event, std::optional<Duration> grace) {
    m_estimates.queueChanged();
    m_events.emplace_back(std::move(event), grace);
    if (std::exchange(m_dispatching, true))
        return;
    try {
        while (!m_events.empty()) {
            const auto [next, itsGrace] = std::move(m_events.front());
            m_events.pop_front();
            for (const Action& action : m_scheduler.handle(next, wallClock()))
                carryOut(action, itsGrace);
        }
    } catch (...) {
        // The scheduler believes in actions that were not carried out, so this engine must end even if the caller
        // goes on. The next one starts from what is stored.
        m_loop.post([cause = std::current_exception()] { std::rethrow_exception(cause); });
        throw;
    }
    m_dispatching = false;
}

void JobQueue::carryOut(const Action& action, std::optional<Duration> grace) {
    if (const auto* started = std::get_if<StartJob>(&action)) {
        start(*started);
    } else if (const auto* stopped = std::get_if<StopJob>(&action)) {
        stop(stopped->job, grace);
    } else if (const auto* preempted = std::get_if<PreemptJob>(&action)) {
        stopFor(preempted->job,
                {fmt::format("Gave way to job {}, of a higher priority.", toString(preempted->claimant)),
                 CauseKind::Preempted, true});
    } else if (const auto* withdrawn = std::get_if<WithdrawJob>(&action)) {
        backendOf(withdrawn->job).withdraw(withdrawn->job, withdrawn->holds);
    } else if (const auto* dropped = std::get_if<DropJob>(&action)) {
        drop(*dropped);
    } else if (const auto* queued = std::get_if<QueueJob>(&action)) {
        requeue(*queued);
    } else {
        const auto& [family, hardware, evidence] = std::get<SaveThroughput>(action);
        const ThroughputRecord record{family, hardware, evidence.work, evidence.seconds};
        m_journal.write([record](Store& store) { store.saveThroughput(record); });
    }
}

void JobQueue::start(const StartJob& action) {
    const JobRecord& job = *m_journal.live(action.job);
    if (!job.batch->places.empty()) {
        const Destination placement = action.elsewhere.value_or(Destination{std::string(localTarget)});
        m_journal.edit(job.id).placement = placement;
        m_journal.setBatch(job.id, m_store.placed(job.batch, placement.target));
    }
    m_listener.jobDispatched(job);
    backendOf(job.id).start(job.id, action.devices);
}

void JobQueue::stop(JobId job, std::optional<Duration> grace) {
    backendOf(job).stop(job, grace.value_or(m_journal.live(job)->batch->spec.stopping.graceOrDefault()));
}

void JobQueue::unplace(JobId job) {
    m_journal.setBatch(job, m_journal.live(job)->terms());
    m_journal.edit(job).placement.reset();
}

std::optional<JobState> JobQueue::stateOf(JobId job) const {
    if (!isForeign(job))
        return m_journal.stateOf(job);
    const Job* foreign = m_backends.foreignJob(job);
    return foreign ? std::optional(foreign->state) : std::nullopt;
}

bool JobQueue::endedAsMeant(JobId job) const {
    if (const auto state = stateOf(job); state != JobState::Killed || isForeign(job))
        return state == JobState::Succeeded;
    const JobRecord* live = m_journal.live(job);
    const auto stored = live ? std::nullopt : m_store.job(job);
    return (live ? *live : stored.value()).detail().progress.causeKind == CauseKind::EarlyStop;
}

std::vector<JobId> JobQueue::unfinishedJobs() const {
    std::vector<JobId> ids;
    for (const auto& [id, job] : m_journal.liveJobs()) {
        if (!isFinished(job.state))
            ids.push_back(id);
    }
    return ids;
}

std::vector<Device> JobQueue::devices() const {
    std::vector<Device> all;
    for (const PoolDevice& entry : m_scheduler.pool().inventory().devices)
        all.emplace_back(entry.device).jobs = m_scheduler.pool().holdersOf(entry.device.id);
    return all;
}

} // namespace pitwall
