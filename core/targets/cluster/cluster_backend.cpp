#include "core/targets/cluster/cluster_backend.h"

#include "core/monitor/health_monitor.h"
#include "core/targets/cluster/review.h"
#include "core/targets/cluster/snapshot.h"

#include <atomic>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

// Jobs that a script submits one by one then share a poll.
constexpr Duration gatheringTime = 50ms;
constexpr Duration longestPauseInOutage = 30s;
constexpr Duration longestPoll = 90s;
constexpr Duration firstPollPatience = 3s;
constexpr Duration checkPatience = 15s;
constexpr Duration logPatience = 30s;
constexpr Duration cancelPatience = 1min;
constexpr Duration historyPatience = 1s;
constexpr Duration pagePatience = 10s;
constexpr std::size_t mostReviewsAtOnce = 64;
constexpr std::size_t longestBacklog = 5;

} // namespace

ClusterBackend::ClusterBackend(const BackendContext& context, const Target& target, const TargetType& type)
    : m_context(context), m_type(type), m_lane(context.loop), m_reviews(context.loop, mostReviewsAtOnce),
      m_connection(std::make_shared<Connection>(
          Connection{contextFor(target, context.paths, context.paths.serviceEnvironment(), m_lane.stopToken())})),
      m_remoteJobs(context, m_connection->context, type), m_snapshot{{target}},
      m_firstPoll(context.loop, firstPollPatience), m_timer(context.loop), m_pause(target.pollInterval) {
    m_connection->driver = type.open(m_connection->context);
    m_timer.start({}, [this] { beginPoll(); });
}

ClusterBackend::~ClusterBackend() {
    for (const JobId job : clearJobs(m_snapshot))
        m_context.journal.announce(job);
    for (const auto& [number, asked] : m_asked)
        m_context.loop.post([fail = asked.second] { fail(failure("The target was removed or changed")); });
}

template <class Value>
void ClusterBackend::ask(std::function<Value(ClusterDriver&)> work, Duration patience, Receiver<Value> done) {
    const auto answer = [this, number = ++m_lastAsked, done](Result<Value> result) {
        if (const auto asked = m_asked.extract(number))
            done(std::move(result));
    };
    auto& [timer, fail] = m_asked[m_lastAsked] = {std::make_unique<Timer>(m_context.loop), done};
    // Work that nobody waits for any more must not pile up before the next poll.
    const auto givenUp = std::make_shared<std::atomic<bool>>();
    const Error slow = failure(target().name + " is slow to answer.");
    timer->start(patience, [answer, givenUp, slow] {
        *givenUp = true;
        answer(slow);
    });
    m_lane.run([connection = m_connection, work = std::move(work), givenUp,
                slow](const std::stop_token&) { return *givenUp ? Result<Value>(slow) : work(*connection->driver); },
               answer);
}

void ClusterBackend::check(Candidate candidate, Receiver<Checked> done) {
    m_reviews.run([&type = m_type, context = m_connection->context, candidate, site = Site::of(m_snapshot)](
                      const std::stop_token&) { return review(type, context, site, candidate); },
                  [this, candidate, done = std::move(done)](Result<Checked> checked) {
                      checked&& candidate.consults ? consult(candidate, std::move(*checked), done)
                                                   : done(std::move(checked));
                  });
}

void ClusterBackend::consult(const Candidate& candidate, Checked checked, Receiver<Checked> done) {
    const auto take = [checked = std::move(checked), done = std::move(done)](const Status& verdict) mutable {
        if (!verdict && verdict.error().kind == ErrorKind::BadInput)
            return done(verdict.error());
        checked.unanswered = !verdict;
        if (!verdict)
            checked.warnings.push_back("It could not be checked against its target, and goes there when it can. " +
                                       verdict.error().message);
        done(std::move(checked));
    };
    if (const auto& problem = m_snapshot.status.problem)
        return Receiver<Done>(take)(failure(*problem));
    ask<Done>([trial = trialBatch(m_type, m_connection->context, candidate, 2)](
                  ClusterDriver& cluster) { return cluster.check(trial), Done{}; },
              checkPatience, take);
}

int ClusterBackend::capFor(const JobSpec& spec) const {
    const bool capsHere = spec.maxParallel > 0 && !leavesCapToCluster(m_type, spec);
    return std::min(capsHere ? spec.maxParallel : mostRunsAtOnce, mostRunsAtOnce);
}

std::optional<AdoptedRun> ClusterBackend::adopt(JobId job) {
    const JobRecord& record = *m_context.journal.live(job);
    if (!isActive(record.state) && !record.detail().handover)
        return std::nullopt;
    start(job, {});
    return AdoptedRun{job};
}

void ClusterBackend::start(JobId job, const DeviceIds&) {
    m_remoteJobs.add(job);
    m_context.journal.announce(job);
    hurry();
}

void ClusterBackend::stop(JobId job, Duration grace) {
    m_remoteJobs.stop(job, grace);
    hurry();
}

void ClusterBackend::withdraw(JobId job, bool holds) {
    m_remoteJobs.withdraw(job, holds);
    hurry();
}

void ClusterBackend::annotate(Job& job) const {
    const auto trouble = problem();
    m_remoteJobs.describe(job, trouble ? trouble : m_snapshot.status.noJobsReason);
}

void ClusterBackend::syncLog(JobId job, Receiver<Done> done) {
    if (!done && (steadyClock() < m_nextIdleCopy || m_lane.backlog() > 1))
        return;
    m_nextIdleCopy = steadyClock() + std::max<Duration>(800ms, target().pollInterval / 5);
    done = done ? done : [](const Status&) {};

    auto copy = m_remoteJobs.logOf(job);
    if (const auto foreign = m_snapshot.jobs.find(job); foreign != m_snapshot.jobs.end())
        copy = {{.id = foreign->second.idOnTarget.value()}, foreign->second.logPath};
    if (!copy || problem())
        return done(copy ? failure(*problem()) : Status(Done{}));
    ask<Done>([copy = *copy](ClusterDriver& cluster) { return copyLog(cluster, copy), Done{}; }, logPatience,
              std::move(done));
}

void ClusterBackend::cancelForeign(const std::vector<JobId>& jobs, Duration grace, Receiver<Done> done) {
    std::vector<Ticket> tickets;
    for (const JobId job : jobs)
        tickets.push_back({.id = m_snapshot.jobs.at(job).idOnTarget.value()});
    ask<Done>([tickets, grace](ClusterDriver& cluster) { return cluster.cancel(tickets, grace), Done{}; },
              cancelPatience, std::move(done));
    hurry();
}

void ClusterBackend::readHistory(const HistoryRequest& request, Receiver<std::optional<Timeline>> done) {
    if (problem() || m_lane.backlog() > longestBacklog)
        return done(std::optional<Timeline>());
    ask<std::optional<Timeline>>([request](ClusterDriver& cluster) { return cluster.history(request); },
                                 historyPatience, std::move(done));
}

void ClusterBackend::fetchPage(JobId job, const std::string& path, Receiver<std::string> done) {
    ask<std::string>([path, ticket = m_remoteJobs.logOf(job).value_or(LogCopy()).ticket](
                         ClusterDriver& cluster) { return cluster.daskPage(ticket, path); },
                     pagePatience, std::move(done));
}

std::optional<std::string> ClusterBackend::problem() const {
    if (!m_snapshot.isLive())
        return m_snapshot.status.problem.value_or(target().name + " has not answered yet.");
    if (m_busySince && steadyClock() - *m_busySince > longestPoll)
        return target().name + " is busy, perhaps with the copy of a directory.";
    return std::nullopt;
}

void ClusterBackend::quickenPace() {
    m_pause = std::max<Duration>(100ms, target().pollInterval / 20);
}

void ClusterBackend::hurry() {
    quickenPace();
    if (!std::exchange(m_hurried, true) && !m_busySince)
        m_timer.start(gatheringTime, [this] { beginPoll(); });
}

void ClusterBackend::beginPoll() {
    m_busySince = steadyClock();
    m_hurried = false;
    // Until then a job is certainly not on the cluster, and can be killed or held with no word from there.
    if (!m_snapshot.isLive() || m_snapshot.status.noJobsReason || !m_remoteJobs.seal())
        return sendPoll();
    m_context.journal.afterSync([this, gone = m_lane.stopToken()] {
        if (!gone.stop_requested())
            sendPoll();
    });
}

void ClusterBackend::sendPoll() {
    auto planned = tryCall([this] { return std::make_shared<const Poll>(m_remoteJobs.plan()); });
    if (!planned)
        return takePoll({}, {.survey = planned.error()});
    m_lane.run([connection = m_connection,
                poll = *planned](const std::stop_token&) { return perform(*poll, *connection->driver); },
               [this, poll = *planned](Result<PollResult> result) {
                   takePoll(*poll, result ? std::move(*result) : PollResult{.survey = result.error()});
               });
}

void ClusterBackend::takePoll(const Poll& poll, PollResult result) {
    const bool wasLive = m_snapshot.isLive();
    std::map<JobId, JobId> ours;
    for (const Poll::Watched& run : poll.watched)
        ours[foreignJobId(target().name, run.log.ticket.id)] = run.job;
    for (const JobId job : result.survey ? takeState(m_snapshot, *result.survey, ours, m_context.paths)
                                         : takeSilence(m_snapshot, result.survey.error().message))
        m_context.journal.announce(job);
    // A host that is only watched has no engine to keep it.
    m_snapshot.keepsHistory = m_type.keepsHistory && !m_snapshot.status.noJobsReason;

    if (result.survey && m_type.keepsHistory)
        m_context.health.takeEventsOf(target().name, result.survey->events);
    else if (result.survey)
        m_context.health.assessNodes(target().name, m_snapshot.devices);

    const bool turned = wasLive != m_snapshot.isLive();
    if (turned) {
        for (const JobId job : m_remoteJobs.jobs())
            m_context.journal.announce(job);
    }
    if (m_remoteJobs.take(poll, result) || (turned && m_snapshot.isLive() && m_remoteJobs.hasNewJobs()))
        quickenPace();

    m_pause = std::min(m_pause * 3 / 2, m_snapshot.isLive() ? target().pollInterval
                                                            : std::max(target().pollInterval, longestPauseInOutage));
    m_busySince.reset();
    m_timer.start(m_hurried ? gatheringTime : m_pause, [this] { beginPoll(); });
    m_firstPoll.arrive();
}

} // namespace pitwall
