#include "core/targets/cluster/cluster_backend.h"

#include "core/monitor/health_monitor.h"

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

ClusterBackend::ClusterBackend(EventLoop& loop, const Target& target, const StatePaths& paths, Store& store,
                               Journal& journal, HealthMonitor& health)
    : m_loop(loop), m_journal(journal), m_health(health), m_link(loop, target, paths),
      m_remoteJobs(m_link.context(), store, journal), m_snapshot(target, paths), m_timer(loop),
      m_pause(target.pollInterval) {
    m_timer.start({}, [this] { beginRound(); });
}

ClusterBackend::~ClusterBackend() {
    for (const JobId job : m_snapshot.clear())
        m_journal.announce(job);
    for (const auto& [number, asked] : m_asked)
        m_loop.post([done = asked.second] { done(failure("The target was removed or changed")); });
}

std::optional<std::string> ClusterBackend::problem() const {
    if (m_snapshot.isLive() && m_busySince && steadyClock() - *m_busySince > longestRound)
        return target().name + " is busy, perhaps with the copy of a directory.";
    return m_snapshot.isLive()
               ? std::nullopt
               : std::optional(m_snapshot.status().problem.value_or(target().name + " has not answered yet."));
}

void ClusterBackend::quickenPace() {
    m_pause = std::max<Duration>(100ms, target().pollInterval / 20);
}

void ClusterBackend::hurry() {
    quickenPace();
    if (!std::exchange(m_hurried, true) && !m_busySince)
        m_timer.start(gatheringTime, [this] { beginRound(); });
}

void ClusterBackend::beginRound() {
    m_busySince = steadyClock();
    m_hurried = false;
    // Until then a job is certainly not on the cluster, and can be killed or held with no word from there.
    if (!m_snapshot.isLive() || m_snapshot.status().noJobsReason || !m_remoteJobs.seal())
        return sendRound();
    m_journal.afterSync([this, alive = std::weak_ptr(m_alive)] {
        if (!alive.expired())
            sendRound();
    });
}

void ClusterBackend::sendRound() {
    auto planned = tryCall([this] { return std::make_shared<const Poll>(m_remoteJobs.plan()); });
    if (!planned)
        return takeRound({}, {.survey = planned.error()});
    m_link.call([round = *planned](ClusterDriver& cluster) { return perform(*round, cluster); },
                [this, round = *planned](Result<PollResult> result) {
                    takeRound(*round, result ? std::move(*result) : PollResult{.survey = result.error()});
                });
}

void ClusterBackend::takeRound(const Poll& round, PollResult result) {
    const bool wasLive = m_snapshot.isLive();
    std::map<JobId, JobId> ours;
    for (const Poll::Watched& run : round.watched)
        ours[foreignJobId(target().name, run.log.ticket.id)] = run.job;
    for (const JobId job :
         result.survey ? m_snapshot.take(*result.survey, ours) : m_snapshot.takeSilence(result.survey.error().message))
        m_journal.announce(job);
    if (result.survey && targetType(target().kind).keepsHistory)
        m_health.takeEventsOf(target().name, result.survey->events);
    else if (result.survey)
        m_health.assessNodes(target().name, m_snapshot.devices());

    const bool turned = wasLive != m_snapshot.isLive();
    if (turned) {
        for (const JobId job : m_remoteJobs.jobs())
            m_journal.announce(job);
    }
    if (m_remoteJobs.take(round, result) || (turned && m_snapshot.isLive() && m_remoteJobs.hasNewJobs()))
        quickenPace();

    m_pause = std::min(m_pause * 3 / 2, m_snapshot.isLive() ? target().pollInterval
                                                            : std::max(target().pollInterval, longestPauseInOutage));
    m_busySince.reset();
    m_timer.start(m_hurried ? gatheringTime : m_pause, [this] { beginRound(); });
    if (onHeard)
        std::exchange(onHeard, {})();
}

void ClusterBackend::ask(std::function<void(ClusterDriver&)> work, Duration patience, Receiver done) {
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
        [work = std::move(work), givenUp](ClusterDriver& cluster) {
            if (!*givenUp)
                work(cluster);
            return Done{};
        },
        answer);
}

void ClusterBackend::copyLogOf(JobId job, Receiver done) {
    if (!done && (steadyClock() < m_nextIdleCopy || m_link.backlog() > 0))
        return;
    m_nextIdleCopy = steadyClock() + std::max<Duration>(800ms, target().pollInterval / 5);
    done = done ? done : [](const Status&) {};

    auto copy = m_remoteJobs.logOf(job);
    if (const auto foreign = m_snapshot.jobs().find(job); foreign != m_snapshot.jobs().end())
        copy = {{.id = foreign->second.idOnTarget.value()}, foreign->second.logPath};
    if (!copy || problem())
        return done(copy ? failure(*problem()) : Status(Done{}));
    ask([copy = *copy](ClusterDriver& cluster) { copyLog(cluster, copy); }, logPatience, std::move(done));
}

} // namespace pitwall
