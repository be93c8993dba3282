#include "core/engine/server/subscriptions.h"

#include "core/protocol/device_changes.h"

namespace pitwall {
namespace {

// A burst of short jobs reaches a window as a few updates, and a huge sweep a piece at a time.
constexpr Duration publicationDelay(40);
constexpr Duration delayBetweenNotices(5);
constexpr std::size_t jobsPerNotice = 400;
constexpr Duration patienceForEstimates(100);

} // namespace

Subscriptions::Subscriptions(EventLoop& loop, Server& server, const JobQueue& queue, JobViews& views,
                             const Backends& backends, MachineSource ownMachine)
    : m_server(server), m_queue(queue), m_views(views), m_backends(backends), m_machine(std::move(ownMachine)),
      m_moreChanges(loop), m_publication(loop) {}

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

void Subscriptions::addWatcher(ClientId client, bool takesChanges) {
    if (!m_server.isConnected(client))
        return;
    m_watchers.insert(client);
    if (takesChanges)
        m_told[client] = {};
    publishMachine();
}

void Subscriptions::remove(ClientId client) {
    m_waiters.erase(client);
    m_watchers.erase(client);
    m_told.erase(client);
}

bool Subscriptions::needsWholeTargets() const {
    return !m_watchers.empty() || std::ranges::any_of(m_waiters, [](const auto& entry) {
        return !entry.second.pending.empty() && isForeign(*entry.second.pending.begin());
    });
}

void Subscriptions::classify(Waiter& waiter, JobId job) const {
    const JobState state = m_queue.stateOf(job).value_or(JobState::Lost);
    if (!isFinished(state))
        waiter.pending.insert(job);
    else if (state != JobState::Succeeded && !m_queue.endedAsMeant(job))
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
        m_publication.start(std::max(publicationDelay, 10 * m_machineCost), [this] { publishJobsSoon(); });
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

template <class Notice>
void Subscriptions::send(const std::set<ClientId>& clients, const Notice& notice) {
    std::map<Vocabulary, std::string> frames;
    for (const ClientId client : clients) {
        const auto [frame, isNew] = frames.try_emplace(m_server.vocabularyFor(client));
        if (isNew)
            frame->second = frameText(Notice::kind, notice, frame->first);
        m_server.notify(client, frame->second);
    }
}

void Subscriptions::publishJobsSoon() {
    const Task publish = [this] {
        if (std::exchange(m_awaitsEstimates, false))
            publishJobs(true);
    };
    m_awaitsEstimates = true;
    m_publication.start(patienceForEstimates, publish);
    m_views.afterEstimates(publish);
}

void Subscriptions::publishJobs(bool withMachine) {
    m_publication.cancel();
    JobList list;
    for (std::size_t count = 0; !m_unpublished.empty() && count < jobsPerNotice; ++count)
        m_views.addTo(list, m_unpublished.extract(m_unpublished.begin()).value());
    send(m_watchers, list);
    if (withMachine || m_unpublished.empty())
        publishMachine();
    if (!m_unpublished.empty() && !m_watchers.empty())
        m_publication.start(delayBetweenNotices, [this] { publishJobs(false); });
}

void Subscriptions::publishMachine(bool tick) {
    if (m_watchers.empty())
        return;
    const Duration cpuBefore = cpuClock();
    std::array<std::set<ClientId>, 2> byWhetherTold;
    for (const ClientId client : m_watchers)
        byWhetherTold.at(m_told.count(client)).insert(client);
    publishChanges();
    MachineUpdate update{m_machine(), tick, true};
    send(byWhetherTold.back(), update);
    if (!byWhetherTold.front().empty()) {
        update.leavesOutTargets = false;
        m_backends.addDevicesTo(update.machine);
        send(byWhetherTold.front(), update);
    }
    m_machineCost = cpuClock() - cpuBefore;
}

void Subscriptions::publishChanges() {
    std::vector<std::uint64_t> revisions;
    std::ranges::transform(m_backends.snapshots(), std::back_inserter(revisions), &TargetSnapshot::revision);
    for (auto& [client, told] : m_told) {
        if (told.revisions == revisions)
            continue;
        std::vector<const Device*> present;
        for (const TargetSnapshot* snapshot : m_backends.snapshots())
            std::ranges::transform(snapshot->devices, std::back_inserter(present),
                                   [](const Device& device) { return &device; });
        const DeviceChanges changes = DeviceChanges::between(told.devices, present);
        send({client}, changes);
        if (changes.isPartial)
            m_moreChanges.start(delayBetweenNotices, [this] { publishChanges(); });
        else
            told.revisions = revisions;
    }
}

void Subscriptions::publishEvent(const Event& event) {
    if (!m_watchers.empty())
        send(m_watchers, EventList{{event}});
}

} // namespace pitwall
