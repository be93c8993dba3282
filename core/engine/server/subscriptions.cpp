#include "core/engine/server/subscriptions.h"

namespace pitwall {
namespace {

// A burst of short jobs reaches a window as a few updates, and a huge sweep a page at a time.
constexpr Duration publicationDelay(40);

} // namespace

Subscriptions::Subscriptions(EventLoop& loop, Server& server, const JobQueue& queue, JobViews& views,
                             MachineSource machine)
    : m_server(server), m_queue(queue), m_views(views), m_machine(std::move(machine)), m_publication(loop) {}

void Subscriptions::addWaiter(const std::vector<JobId>& jobs, Reply<WaitOutcome> reply) {
    const ClientId client = reply.client();
    if (!m_server.isConnected(client))
        return;
    Waiter waiter{std::move(reply)};
    for (const JobId job : jobs)
        classify(waiter, job);
    m_waiters.emplace(client, std::move(waiter));
    answerFinishedWaiters();
}

void Subscriptions::addWatcher(ClientId client) {
    if (!m_server.isConnected(client))
        return;
    m_watchers.insert(client);
    publishMachine();
}

void Subscriptions::remove(ClientId client) {
    m_waiters.erase(client);
    m_watchers.erase(client);
}

void Subscriptions::classify(Waiter& waiter, JobId job) const {
    const JobState state = m_queue.stateOf(job).value_or(JobState::Lost);
    if (!isFinished(state))
        waiter.pending.insert(job);
    else if (state != JobState::Succeeded)
        waiter.unsuccessful.insert(job);
}

void Subscriptions::jobsChanged(const std::set<JobId>& jobs) {
    for (auto& [client, waiter] : m_waiters) {
        for (const JobId job : jobs) {
            if (waiter.pending.erase(job) > 0)
                classify(waiter, job);
        }
    }
    answerFinishedWaiters();
    if (m_watchers.empty() || jobs.empty())
        return;
    m_unpublished.insert(jobs.begin(), jobs.end());
    if (!m_publication.isPending())
        m_publication.start(std::max(publicationDelay, 10 * m_machineCost), [this] { publishJobs(); });
}

void Subscriptions::answerFinishedWaiters() {
    std::erase_if(m_waiters, [this](const auto& entry) {
        const Waiter& waiter = entry.second;
        if (!std::ranges::all_of(waiter.pending, [this](JobId job) { return m_queue.scheduler().isStalled(job); }))
            return false;
        WaitOutcome outcome;
        std::ranges::merge(waiter.unsuccessful, waiter.pending, std::back_inserter(outcome.unsuccessful));
        waiter.reply(std::move(outcome));
        return true;
    });
}

void Subscriptions::publishJobs() {
    std::vector<JobId> page;
    while (!m_unpublished.empty() && page.size() < maxJobsPerPage)
        page.push_back(m_unpublished.extract(m_unpublished.begin()).value());
    sendToWatchers(frameText(m_views.jobs(page)));
    publishMachine();
    if (!m_unpublished.empty() && !m_watchers.empty())
        m_publication.start(publicationDelay, [this] { publishJobs(); });
}

void Subscriptions::publishMachine(bool tick) {
    if (m_watchers.empty())
        return;
    const Duration cpuBefore = cpuClock();
    sendToWatchers(frameText(MachineUpdate{m_machine(), tick}));
    m_machineCost = cpuClock() - cpuBefore;
}

void Subscriptions::publishEvent(const Event& event) {
    if (!m_watchers.empty())
        sendToWatchers(frameText(EventList{{event}}));
}

void Subscriptions::sendToWatchers(const std::string& frame) {
    for (const ClientId client : m_watchers)
        m_server.send(client, frame);
}

} // namespace pitwall
