#include "core/store/journal.h"

namespace pitwall {
namespace {

constexpr Duration retryInterval = std::chrono::seconds(1);
constexpr Duration longestUnsynced(100);

} // namespace

void Journal::track(JobRecord job) {
    const JobId id = job.id;
    m_jobs.emplace_hint(m_jobs.end(), id, std::move(job));
    announce(id);
}

const JobRecord* Journal::live(JobId id) const {
    if (m_lastFound != m_jobs.end() && numberOf(m_lastFound->first) + 1 == numberOf(id))
        ++m_lastFound;
    if (m_lastFound == m_jobs.end() || m_lastFound->first != id)
        m_lastFound = m_jobs.find(id);
    return m_lastFound == m_jobs.end() ? nullptr : &m_lastFound->second;
}

std::optional<JobState> Journal::stateOf(JobId id) const {
    const JobRecord* job = live(id);
    return job ? job->state : m_store.stateOf(id);
}

JobDetail& Journal::edit(JobId id) {
    m_unsaved.insert(id);
    return editWithoutSaving(id);
}

JobDetail& Journal::editWithoutSaving(JobId id) {
    announce(id);
    return m_jobs.at(id).editDetail();
}

void Journal::setBatch(JobId id, std::shared_ptr<const Batch> batch) {
    m_jobs.at(id).batch = std::move(batch);
    announce(id);
}

void Journal::setState(JobId id, JobState state) {
    if (std::exchange(m_jobs.at(id).state, state) != state)
        announce(id);
}

void Journal::clearDetail(JobId id) {
    m_jobs.at(id).storedDetail.reset();
    m_unsaved.insert(id);
    announce(id);
}

void Journal::announce(JobId id) {
    m_unannounced.insert(m_unannounced.end(), id);
    scheduleFlush();
}

void Journal::write(std::function<void(Store&)> step) {
    m_steps.push_back(std::move(step));
    scheduleFlush();
}

void Journal::afterSync(Task task) {
    m_syncWanted = true;
    afterWrite(std::move(task));
}

void Journal::afterWrite(Task task) {
    m_afterWrite.push_back(std::move(task));
    scheduleFlush();
}

void Journal::afterAttempt(std::function<void(const Status&)> task) {
    m_syncWanted = true;
    m_afterAttempt.push_back(std::move(task));
    scheduleFlush();
}

void Journal::scheduleFlush() {
    if (!m_flush.isPending())
        m_flush.start({}, [this] { writeOut(); });
}

Status Journal::commit() {
    const auto writeAll = [this] {
        for (const JobId id : m_unsaved)
            m_store.updateJob(m_jobs.at(id));
        for (const auto& step : m_steps)
            step(m_store);
    };
    return tryCall([&] {
        const bool hasChanges = !m_unsaved.empty() || !m_steps.empty();
        if (hasChanges)
            m_syncWanted ? m_store.transaction(writeAll) : m_store.unsyncedTransaction(writeAll);
        // A transaction that turns out to change no page syncs nothing.
        if (m_syncWanted && m_behind)
            m_store.sync();
        m_behind = !std::exchange(m_syncWanted, false) && (m_behind || hasChanges);
        if (m_behind && !m_lateSync.isPending())
            m_lateSync.start(longestUnsynced, [this] { flush(); });
        for (const JobId id : std::exchange(m_unsaved, {})) {
            if (m_writeReceiver)
                m_writeReceiver(m_jobs.at(id));
            if (isFinished(m_jobs.at(id).state)) {
                m_lastFound = m_jobs.end();
                m_jobs.erase(id);
            }
        }
        m_steps.clear();
        return Done{};
    });
}

void Journal::flush() {
    m_syncWanted = true;
    writeOut();
}

void Journal::writeOut() {
    m_flush.cancel();
    const Status committed = commit();
    const auto attempted = std::exchange(m_afterAttempt, {});
    if (committed) {
        m_problem.reset();
        for (const Task& task : std::exchange(m_afterWrite, {}))
            task();
    } else {
        m_problem = committed.error().message + ". No job will start until it can be written again.";
        m_flush.start(retryInterval, [this] { flush(); });
    }
    for (const auto& task : attempted)
        task(committed);
    m_watcher(std::exchange(m_unannounced, {}));
}

} // namespace pitwall
