#include "core/targets/cluster/cluster_desk.h"

#include "core/targets/local/health_keeper.h"

#include <atomic>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

// Jobs that a script submits one by one then share a round.
constexpr Duration gatheringTime = 50ms;
constexpr Duration longestPauseInOutage = 30s;
constexpr Duration logPatience = 30s;
constexpr Duration longestRound = 90s;

} // namespace

ClusterDesk::ClusterDesk(EventLoop& loop, const Target& target, const StatePaths& paths, Store& store, Journal& journal,
                         HealthKeeper& health)
    : m_loop(loop), m_journal(journal), m_health(health), m_link(loop, target, paths),
      m_handovers(m_link.context(), store, journal), m_picture(target, paths), m_timer(loop),
      m_pause(target.pollInterval) {
    m_timer.start({}, [this] { beginRound(); });
}

ClusterDesk::~ClusterDesk() {
    for (const JobId job : m_picture.clear())
        m_journal.announce(job);
    for (const auto& [number, asked] : m_asked)
        m_loop.post([done = asked.second] { done(failure("The target was removed or changed")); });
}

std::optional<std::string> ClusterDesk::problem() const {
    if (m_picture.isLive() && m_busySince && steadyClock() - *m_busySince > longestRound)
        return target().name + " is busy, perhaps with the copy of a directory.";
    return m_picture.isLive()
               ? std::nullopt
               : std::optional(m_picture.status().problem.value_or(target().name + " has not answered yet."));
}

void ClusterDesk::quickenPace() {
    m_pause = std::max<Duration>(100ms, target().pollInterval / 20);
}

void ClusterDesk::hurry() {
    quickenPace();
    if (!std::exchange(m_hurried, true) && !m_busySince)
        m_timer.start(gatheringTime, [this] { beginRound(); });
}

void ClusterDesk::beginRound() {
    m_busySince = steadyClock();
    m_hurried = false;
    // Until then a job is certainly not on the cluster, and can be killed or held with no word from there.
    if (!m_picture.isLive() || m_picture.status().noJobsReason || !m_handovers.seal())
        return sendRound();
    m_journal.afterSync([this, alive = std::weak_ptr(m_alive)] {
        if (!alive.expired())
            sendRound();
    });
}

void ClusterDesk::sendRound() {
    auto planned = attempt([this] { return std::make_shared<const Round>(m_handovers.plan()); });
    if (!planned)
        return takeRound({}, {.survey = planned.error()});
    m_link.call([round = *planned](Cluster& cluster) { return perform(*round, cluster); },
                [this, round = *planned](Result<RoundResult> result) {
                    takeRound(*round, result ? std::move(*result) : RoundResult{.survey = result.error()});
                });
}

void ClusterDesk::takeRound(const Round& round, RoundResult result) {
    const bool wasLive = m_picture.isLive();
    std::map<JobId, JobId> ours;
    for (const Round::Watched& run : round.watched)
        ours[foreignJobId(target().name, run.log.ticket.id)] = run.job;
    for (const JobId job :
         result.survey ? m_picture.take(*result.survey, ours) : m_picture.takeSilence(result.survey.error().message))
        m_journal.announce(job);
    if (result.survey && clusterKind(target().kind).keepsHistory)
        m_health.takeEventsOf(target().name, result.survey->events);
    else if (result.survey)
        m_health.assessNodes(target().name, m_picture.devices());

    const bool turned = wasLive != m_picture.isLive();
    if (turned) {
        for (const JobId job : m_handovers.jobs())
            m_journal.announce(job);
    }
    if (m_handovers.take(round, result) || (turned && m_picture.isLive() && m_handovers.hasNewJobs()))
        quickenPace();

    m_pause = std::min(m_pause * 3 / 2, m_picture.isLive() ? target().pollInterval
                                                           : std::max(target().pollInterval, longestPauseInOutage));
    m_busySince.reset();
    m_timer.start(m_hurried ? gatheringTime : m_pause, [this] { beginRound(); });
    if (onHeard)
        std::exchange(onHeard, {})();
}

void ClusterDesk::ask(std::function<void(Cluster&)> work, Duration patience, Receiver done) {
    const auto answer = [this, number = ++m_lastAsked](const Status& status) {
        if (const auto asked = m_asked.extract(number))
            asked.mapped().second(status);
    };
    auto& [timer, receiver] = m_asked[m_lastAsked] = {std::make_unique<Timer>(m_loop), std::move(done)};
    // Work that nobody waits for any more must not pile up before the next round.
    const auto givenUp = std::make_shared<std::atomic<bool>>();
    timer->start(patience, [answer, givenUp, name = target().name] {
        *givenUp = true;
        answer(failure(name + " is slow to answer."));
    });
    m_link.call(
        [work = std::move(work), givenUp](Cluster& cluster) {
            if (!*givenUp)
                work(cluster);
            return Done{};
        },
        answer);
}

void ClusterDesk::copyLogOf(JobId job, Receiver done) {
    if (!done && (steadyClock() < m_nextIdleCopy || m_link.backlog() > 0))
        return;
    m_nextIdleCopy = steadyClock() + std::max<Duration>(800ms, target().pollInterval / 5);
    done = done ? done : [](const Status&) {};

    auto copy = m_handovers.logOf(job);
    if (const auto foreign = m_picture.jobs().find(job); foreign != m_picture.jobs().end())
        copy = {{.id = foreign->second.idOnTarget.value()}, foreign->second.logPath};
    if (!copy || problem())
        return done(copy ? failure(*problem()) : Status(Done{}));
    ask([copy = *copy](Cluster& cluster) { copyLog(cluster, copy); }, logPatience, std::move(done));
}

} // namespace pitwall
