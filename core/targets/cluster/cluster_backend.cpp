#include "core/targets/cluster/cluster_backend.h"

#include "core/monitor/health_monitor.h"
#include "core/targets/cluster/review.h"
#include "core/targets/cluster/snapshot.h"

namespace pitwall {
namespace {

using namespace std::chrono_literals;

// Jobs that a script submits one by one then share a poll.
constexpr Duration gatheringTime = 50ms;
constexpr Duration restingPause = 30s;
constexpr Duration firstPauseAfterDenial = 5min;
constexpr Duration longestPauseAfterDenial = 4h;
constexpr Duration shortestLateness = 4s;
constexpr Duration longestPoll = 90s;
constexpr Duration firstPollPatience = 3s;
constexpr Duration checkPatience = 15s;
constexpr Duration cancelPatience = 1min;
constexpr Duration historyPatience = 5s;
constexpr Duration pagePatience = 10s;
constexpr std::size_t mostReviewsAtOnce = 64;
constexpr std::size_t longestBacklog = 5;

int mostGpusOnOneNode(const std::vector<Device>& devices) {
    std::map<std::optional<std::string>, int> gpus;
    int most = 0;
    for (const Device& device : devices)
        most = std::max(most, gpus[device.host] += device.isGpu() ? 1 : 0);
    return most;
}

} // namespace

ClusterBackend::ClusterBackend(const BackendContext& context, const Target& target, const TargetType& type)
    : m_context(context), m_type(type),
      m_cluster(contextFor(target, context.paths, context.paths.serviceEnvironment(), {})),
      m_remoteJobs(context, m_cluster, type), m_aliases(target.name), m_snapshot{{target}},
      m_firstPoll(context.loop, firstPollPatience), m_control(context.loop, type, m_cluster),
      m_handovers(context, type, m_cluster, m_remoteJobs, [this] { hurry(); }),
      m_logs(context.loop, type, m_cluster, m_remoteJobs, [this] { hurry(); }),
      m_readings(context, m_snapshot, m_remoteJobs, [this] { askForReadings(); }),
      m_samplers(context, type, m_cluster, m_snapshot, m_remoteJobs, m_readings,
                 [this](JobId job) { collectLogOf(job); }),
      m_prometheus(context.loop, type, m_cluster, m_snapshot, m_readings), m_accounting(context, type, m_cluster),
      m_questions(context.loop, type, m_cluster), m_reviews(context.loop, mostReviewsAtOnce), m_timer(context.loop),
      m_pause(target.pollInterval) {
    m_timer.start({}, [this] { beginPoll(); });
}

ClusterBackend::~ClusterBackend() {
    for (const JobId job : clearJobs(m_snapshot))
        m_context.journal.announce(job);
}

void ClusterBackend::check(Candidate candidate, Receiver<Checked> done) {
    m_cluster.credentials->takeFrom(candidate.submitter->environment);
    m_firstPoll.then([this, gone = m_reviews.stopToken(), candidate = std::move(candidate), done = std::move(done)] {
        if (gone.stop_requested())
            return done(failure("The target was removed or changed"));
        m_reviews.run([&type = m_type, context = m_cluster, candidate, site = m_remoteJobs.site()](
                          const std::stop_token&) { return review(type, context, site, candidate); },
                      [this, candidate, done](Result<Checked> checked) {
                          if (checked && (candidate.consults ||
                                          (candidate.asksForVictims && runsPreemptibleBelow(candidate.spec.priority))))
                              return consult(candidate, std::move(*checked), done);
                          done(std::move(checked));
                      });
    });
}

void ClusterBackend::consult(const Candidate& candidate, Checked checked, Receiver<Checked> done) {
    using Warnings = std::vector<std::string>;
    const Receiver<Warnings> take = [checked = std::move(checked),
                                     done = std::move(done)](const Result<Warnings>& verdict) mutable {
        if (!verdict && verdict.error().kind == ErrorKind::BadInput)
            return done(verdict.error());
        checked.unanswered = !verdict;
        if (!verdict)
            checked.warnings.push_back("It could not be checked against its target, and goes there when it can. " +
                                       verdict.error().message);
        std::ranges::copy(verdict.valueOr({}), std::back_inserter(checked.warnings));
        done(std::move(checked));
    };
    if (const auto& problem = m_snapshot.status.problem)
        return take(failure(*problem));
    m_questions.ask<Warnings>([trial = trialBatch(m_type, m_cluster, m_remoteJobs.site(), candidate, 2)](
                                  ClusterDriver& driver) { return driver.check(trial); },
                              checkPatience, take);
}

bool ClusterBackend::runsPreemptibleBelow(int priority) const {
    const auto isOurs = [&](JobId id) {
        const JobRecord& job = *m_context.journal.live(id);
        return job.state == JobState::Running && job.batch->spec.preemptible && job.batch->spec.priority < priority;
    };
    return !problem() && (std::ranges::any_of(m_remoteJobs.jobs(), isOurs) ||
                          std::ranges::any_of(m_snapshot.jobs, [&](const auto& entry) {
                              const Job& job = entry.second;
                              return job.state == JobState::Running && job.preemptible && job.priority < priority;
                          }));
}

int ClusterBackend::capFor(const JobSpec& spec) const {
    const bool capsHere = spec.maxParallel > 0 && capThere(m_type, spec) == 0;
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
    collectLogOf(job);
    hurry();
}

void ClusterBackend::signal(JobId job, int number, Receiver<Done> done) {
    m_control.ask<Done>([ticket = m_remoteJobs.logOf(job).value_or(LogCopy()).ticket,
                         number](ClusterDriver& driver) { return driver.signal(ticket, number), Done{}; },
                        cancelPatience, std::move(done));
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
    if (!done && (steadyClock() < m_nextIdleCopy || !m_logs.isIdle()))
        return;
    m_nextIdleCopy = steadyClock() + std::max<Duration>(800ms, target().pollInterval / 5);
    done = done ? done : [](const Status&) {};

    auto copy = m_remoteJobs.logOf(job);
    if (const auto foreign = m_snapshot.jobs.find(job); foreign != m_snapshot.jobs.end())
        copy = {{.id = foreign->second.idOnTarget.value()}, foreign->second.logPath};
    if (!copy || problem())
        return done(copy ? failure(*problem()) : Status(Done{}));
    m_logs.copyNow(*copy, std::move(done));
}

void ClusterBackend::cancelForeign(const std::vector<JobId>& jobs, Duration grace, Receiver<Done> done) {
    std::vector<Ticket> tickets;
    for (const JobId job : jobs)
        tickets.push_back({.id = m_snapshot.jobs.at(job).idOnTarget.value()});
    m_control.ask<Done>([tickets, grace](ClusterDriver& driver) { return driver.cancel(tickets, grace), Done{}; },
                        cancelPatience, std::move(done));
    hurry();
}

void ClusterBackend::importAccounting(TimePoint from, TimePoint fresh, Receiver<Done> done) {
    if (const auto trouble = problem())
        return done(failure(*trouble));
    if (m_remoteJobs.site().hasAccounting)
        return m_accounting.import(from, fresh, std::move(done));
    done(
        failure("it has no accounting, so jobs that were started elsewhere count only for as long as they were seen."));
}

void ClusterBackend::readHistory(const HistoryRequest& request, Receiver<std::optional<Timeline>> done) {
    if (!m_snapshot.keepsHistory)
        return m_readings.timeline().read(request, std::move(done));
    if (problem() || m_questions.backlog() > longestBacklog)
        return done(std::optional<Timeline>());
    m_questions.ask<std::optional<Timeline>>([request](ClusterDriver& driver) { return driver.history(request); },
                                             historyPatience,
                                             [this, done = std::move(done)](Result<std::optional<Timeline>> timeline) {
                                                 if (timeline && *timeline)
                                                     m_aliases.translate(**timeline);
                                                 done(std::move(timeline));
                                             });
}

void ClusterBackend::fetchPage(JobId job, const std::string& path, Receiver<std::string> done) {
    const JobRecord* record = m_context.journal.live(job);
    m_questions.ask<std::string>([path, role = record ? record->batch->spec.dask.value_or(DaskRole()) : DaskRole(),
                                  ticket = m_remoteJobs.logOf(job).value_or(LogCopy()).ticket](
                                     ClusterDriver& driver) { return driver.daskPage(ticket, role, path); },
                                 pagePatience, std::move(done));
}

std::optional<std::string> ClusterBackend::problem() const {
    if (!m_snapshot.isLive())
        return m_snapshot.status.problem.value_or(target().name + " has not answered yet.");
    if (m_busySince && steadyClock() - *m_busySince > longestPoll)
        return target().name + " is slow to answer.";
    return std::nullopt;
}

void ClusterBackend::show(std::optional<JobId> job) {
    for (const JobId each : job ? std::vector{*job} : m_remoteJobs.jobs())
        m_samplers.show(each);
}

void ClusterBackend::afterReadings(Task task) {
    m_samplers.rounds().afterCatchingUp([this, gone = m_reviews.stopToken(), task = std::move(task)] {
        gone.stop_requested() ? task() : m_prometheus.rounds().afterCatchingUp(task);
    });
}

void ClusterBackend::askForReadings() {
    m_samplers.rounds().whenDue();
    m_remoteJobs.countWaiting() < std::ssize(m_remoteJobs.jobs()) ? m_prometheus.want()
                                                                  : m_prometheus.rounds().whenDue();
}

void ClusterBackend::look(Task task) {
    m_prometheus.want();
    if (!m_widePoll && target().rests() && m_snapshot.isLive() && steadyClock() - m_wideAt.value() > pace()) {
        m_widePoll.emplace(m_context.loop, firstPollPatience);
        pollSoon();
    }
    (m_widePoll ? *m_widePoll : m_firstPoll).then(std::move(task));
}

void ClusterBackend::refresh(const NodeChangeRequest&) {
    m_pauseAfterDenial.reset();
    m_refreshed = true;
    hurry();
}

Duration ClusterBackend::pace() const {
    return target().rests() ? usualPollInterval(target().kind) : target().pollInterval;
}

void ClusterBackend::hurry() {
    m_pause = std::max<Duration>(100ms, pace() / 20);
    pollSoon();
}

void ClusterBackend::pollSoon() {
    if (!m_pauseAfterDenial && !std::exchange(m_hurried, true) && !m_busySince)
        m_timer.start(gatheringTime, [this] { beginPoll(); });
}

Duration ClusterBackend::nextPause(const Poll& poll, const PollResult& result) {
    // A plug-in may open a browser at every try, and a site may lock the account.
    if (!result.state && result.state.error().field == signInField && !m_refreshed) {
        m_hurried = false;
        return m_pauseAfterDenial.emplace(
            std::clamp(3 * m_pauseAfterDenial.value_or(Duration()), firstPauseAfterDenial, longestPauseAfterDenial));
    }
    m_pauseAfterDenial.reset();
    const bool rests = !m_snapshot.isLive() || (target().rests() && !m_remoteJobs.hasUnsent());
    const Duration longest = rests ? std::max(pace(), restingPause) : pace();
    // Where a finished job may still hold something, the next poll releases that.
    if (m_type.cancelErases && result.state && std::ranges::any_of(result.state->ours, isFinished, &Job::state))
        m_pause = std::min(m_pause, pace() / 2);
    else if (!poll.watched.empty() && target().rests() && m_remoteJobs.areAllFinished())
        m_pause = longest;
    m_pause = std::min(m_pause * 3 / 2, longest);
    return m_hurried ? gatheringTime : m_pause;
}

void ClusterBackend::beginPoll() {
    m_busySince = steadyClock();
    m_hurried = false;
    m_refreshed = false;
    if (m_type.sampling == Sampling::Never)
        m_timer.start(std::max(2 * pace(), shortestLateness), [this] { dropReadings(m_snapshot); });
    else
        m_timer.cancel();
    offerJobs();
    const bool isWide =
        !m_snapshot.status.polledAt || m_widePoll || (!target().rests() && steadyClock() - m_wideAt.value() >= pace());
    m_wideAt = isWide ? m_busySince : m_wideAt;
    auto planned = tryCall([&] {
        Poll poll = m_remoteJobs.plan(m_handovers.tokenInFlight());
        poll.isWide = isWide;
        poll.holders = m_prometheus.takeHolders();
        return std::make_shared<const Poll>(std::move(poll));
    });
    if (!planned)
        return takePoll({}, {planned.error()});
    m_control.run([poll = *planned, type = m_type](ClusterDriver& driver) { return perform(*poll, type, driver); },
                  [this, poll = *planned](Result<PollResult> result) {
                      takePoll(*poll, result ? std::move(*result) : PollResult{result.error()});
                  });
}

void ClusterBackend::takePoll(const Poll& poll, PollResult result) {
    const bool wasLive = m_snapshot.isLive();
    if (result.state) {
        learn(*result.state);
    } else {
        for (const JobId job : takeSilence(m_snapshot, result.state.error().message))
            m_context.journal.announce(job);
        m_handovers.pause();
    }
    m_remoteJobs.take(poll, result);
    result.state ? m_readings.takePoll(std::move(result.state->unplaced)) : m_readings.publish();

    const bool turned = wasLive != m_snapshot.isLive();
    for (const JobId job : m_remoteJobs.jobs()) {
        if (turned)
            m_context.journal.announce(job);
        collectLogOf(job);
    }
    if (m_remoteJobs.hasUnsent() || turned)
        offerJobs();
    if (turned && m_snapshot.isLive())
        m_questions.run([](ClusterDriver& driver) { driver.connect(); }, [](const Status&) {});

    askForReadings();
    m_busySince.reset();
    m_timer.start(nextPause(poll, result), [this] { beginPoll(); });
    m_firstPoll.arrive();
    if (poll.isWide || !result.state)
        m_widePoll.reset();
}

void ClusterBackend::learn(ClusterState& state) {
    dropRecorded(state, m_remoteJobs.tokens(), m_snapshot);
    updateAliases(state);
    m_aliases.translate(state);
    for (const JobId job : takeState(m_snapshot, state, m_context.paths))
        m_context.journal.announce(job);
    if (state.nodeCount > 0)
        state.site.mostGpusOnNode = mostGpusOnOneNode(m_snapshot.devices);
    m_remoteJobs.setSite(std::move(state.site));
    // A host that is only watched has no engine to keep it.
    m_snapshot.keepsHistory = m_type.keepsHistory && !m_snapshot.status.noJobsReason;
    if (m_type.keepsHistory)
        m_context.health.takeEventsOf(target().name, state.events);
    else
        m_context.health.assessNodes(target().name, m_snapshot.devices);
}

void ClusterBackend::updateAliases(const ClusterState& state) {
    if (!m_type.keepsHistory)
        m_aliases.clear();
    else if (!state.tokens.empty() && !std::exchange(m_hasRecalled, true))
        (void)guarded("recalling finished jobs", [this] { m_aliases.recall(m_context.store); });
    for (const JobId job : m_remoteJobs.jobs()) {
        if (const auto& handover = m_remoteJobs.handoverOf(job); handover && handover->id)
            m_aliases.add(*handover->id, job);
    }
}

void ClusterBackend::offerJobs() {
    if (m_snapshot.isLive() && !m_snapshot.status.noJobsReason)
        m_handovers.proceed();
}

/// That of a job which was killed goes first, as somebody waits for it.
void ClusterBackend::collectLogOf(JobId job) {
    if (m_snapshot.isLive() && m_remoteJobs.needsLog(job) && (!m_remoteJobs.outcomeOf(job) || m_samplers.settle(job)))
        m_logs.collect(job, m_remoteJobs.handoverOf(job)->killGrace.has_value());
}

} // namespace pitwall
