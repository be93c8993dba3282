#include "core/queue/run_tracker.h"

#include "core/model/metric_names.h"
#include "core/monitor/health_monitor.h"
#include "core/training/run_readers.h"

#include <cmath>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration turnInterval = 1s;
constexpr Duration turnIntervalWithEarlyStops = 250ms;
constexpr Duration patienceForEnds = 1s;
/// A turn that takes longer hangs on a file system, and nothing waits for it any more.
constexpr Duration longestSoundTurn = 5s;
constexpr Duration longestCopy = 1min;
constexpr int mostCurvePoints = 2'000'000;

void append(PointList& list, std::int64_t step, double value, std::int64_t time) {
    list.steps.push_back(step);
    list.values.push_back({value});
    list.times.push_back(time);
}

Curve curveOf(JobId job, const std::vector<CurveBucket>& buckets) {
    Curve curve{job};
    const bool areMerged =
        std::ranges::any_of(buckets, [](const CurveBucket& bucket) { return bucket.finitePoints > 1; });
    for (const CurveBucket& bucket : buckets) {
        append(curve.points, bucket.step, bucket.mean, bucket.time);
        if (areMerged) {
            curve.lowest.push_back({bucket.lowest});
            curve.highest.push_back({bucket.highest});
        }
    }
    return curve;
}

} // namespace

RunTracker::RunTracker(EventLoop& loop, const StatePaths& paths, const Settings& settings, Store& store,
                       Journal& journal, JobQueue& queue, Backends& backends, HealthMonitor& health)
    : m_paths(paths), m_settings(settings), m_store(store), m_journal(journal), m_queue(queue), m_backends(backends),
      m_health(health), m_readers(std::make_shared<RunReaders>(paths.metrics())), m_nextTurn(loop), m_patience(loop),
      m_lane(loop) {}

const JobRecord* RunTracker::unfinished(JobId job) const {
    const JobRecord* record = m_journal.live(job);
    return record && !isFinished(record->state) ? record : nullptr;
}

void RunTracker::follow(const JobRecord& job, bool isNew) {
    m_runs.try_emplace(job.id, Run{.batch = job.batch,
                                   .position = job.position,
                                   .startedAt = isNew ? std::optional(wallClock()) : std::nullopt,
                                   .isNew = isNew});
    if (!m_turnBegan && !m_nextTurn.isPending())
        m_nextTurn.start(turnIntervalWithEarlyStops, [this] { beginTurn(); });
}

void RunTracker::attemptEnded(const JobRecord& job) {
    const JobProgress& progress = job.detail().progress;
    follow(job, progress.attempt == 1);
    Run& run = m_runs.at(job.id);
    run.batch = job.batch;
    run.pid = job.batch->ownQueue ? std::nullopt : progress.pid ? progress.pid : run.pid;
    run.startedAt = progress.startedAt;
    run.finishedAt = progress.finishedAt;
    run.watch.reset();
    run.lastAttemptEnded = wallClock();
    m_ended.insert(job.id);
}

RunOrder RunTracker::orderFor(JobId job, Run& run) {
    const JobRecord* record = unfinished(job);
    if (record && isActive(record->state)) {
        // An edit or another target may have changed it.
        run.batch = record->batch;
        const JobProgress& progress = record->detail().progress;
        run.pid = run.batch->ownQueue ? std::nullopt : progress.pid;
        run.startedAt = progress.startedAt ? progress.startedAt : run.startedAt;
        run.finishedAt.reset();
    }
    return {.job = job,
            .batch = run.batch,
            .position = run.position,
            .logPath = m_paths.jobLog(job),
            .pid = run.pid,
            .startedAt = run.startedAt,
            .finishedAt = run.finishedAt,
            .isOver = !record,
            .isNew = run.isNew,
            .hasSummary = run.hadSummary,
            .eventsCopy = run.batch->ownQueue ? std::optional(m_paths.eventFiles(job)) : std::nullopt};
}

void RunTracker::beginTurn() {
    if (m_turnBegan)
        return;
    m_turnBegan = steadyClock();
    m_nextTurn.cancel();
    copyLogs();
    std::vector<RunOrder> orders;
    orders.reserve(m_runs.size());
    for (auto& [job, run] : m_runs)
        orders.push_back(orderFor(job, run));
    std::ranges::rotate(orders, std::ranges::lower_bound(orders, m_resumeAt, {}, &RunOrder::job));
    std::vector<JobId> awaited;
    for (Waiter& waiter : m_waiters) {
        waiter.hasTurn = true;
        awaited.insert(awaited.end(), waiter.jobs.begin(), waiter.jobs.end());
    }
    std::ranges::sort(awaited);
    for (RunOrder& order : orders)
        order.isAwaited = std::ranges::binary_search(awaited, order.job);
    m_lane.run(
        [readers = m_readers, orders = std::move(orders)](const std::stop_token&) { return readers->readOn(orders); },
        [this](const Result<std::vector<RunNews>>& news) { endTurn(news.valueOr({})); });
}

void RunTracker::endTurn(const std::vector<RunNews>& news) {
    m_turnBegan.reset();
    const auto skipped = std::ranges::find_if(news, &RunNews::wasSkipped);
    m_resumeAt = skipped == news.end() ? JobId{} : skipped->job;
    bool hasMore = false;
    for (const RunNews& item : news) {
        hasMore |= item.hasMore;
        if (const auto run = m_runs.find(item.job); run != m_runs.end()) {
            take(item, run->second);
            if (item.isComplete) {
                complete(item.job, run->second);
                m_runs.erase(run);
            }
        }
        if (item.isComplete || unfinished(item.job))
            m_ended.erase(item.job);
        for (Waiter& waiter : m_waiters) {
            if (item.isComplete || (waiter.hasTurn && !item.hasMore))
                waiter.jobs.erase(item.job);
        }
    }
    releaseWaiters();
    const bool stopsEarly =
        std::ranges::any_of(m_runs, [](const auto& entry) { return entry.second.batch->spec.objective.stopsEarly; });
    if (!m_runs.empty() && !m_turnBegan)
        m_nextTurn.start(hasMore || !m_waiters.empty() ? Duration()
                         : stopsEarly                  ? turnIntervalWithEarlyStops
                                                       : turnInterval,
                         [this] { beginTurn(); });
}

void RunTracker::take(const RunNews& news, Run& run) {
    const JobRecord* record = unfinished(news.job);
    const bool isRunning = record && record->state == JobState::Running;
    if (!run.batch->ownQueue)
        run.heardUntil = wallClock();
    auto& progress = run.summary.progress;
    const auto speed = progress ? progress->stepsPerSecond : std::nullopt;
    if (news.summary && !(news.summary->empty() && run.summary.empty())) {
        run.summary = *news.summary;
        m_journal.announce(news.job);
    }
    // What an earlier attempt wrote says nothing of this one.
    if (isRunning && !news.hasMore && news.lastOutputAt > run.lastAttemptEnded) {
        run.watch = run.watch ? std::move(run.watch) : std::make_unique<RunWatch>();
        run.watch->takeOutput(news.lastOutputAt.value_or(TimePoint()), progress);
    }
    if (const auto measured = run.watch ? run.watch->stepsPerSecond() : speed; progress && measured)
        progress->stepsPerSecond = measured;
    if (!isRunning || news.hasMore || !run.batch->spec.objective.stopsEarly)
        return;
    const auto& divergence = run.summary.divergence;
    if (divergence && std::isnan(divergence->value.number) && run.watch)
        m_queue.stopFor(news.job, {divergence->asCause(), CauseKind::EarlyStop});
    else if (news.stopCause)
        m_queue.stopFor(news.job, {*news.stopCause, CauseKind::EarlyStop});
}

void RunTracker::complete(JobId job, const Run& run) {
    TrainingSummary summary = run.summary;
    if (summary.empty())
        return;
    if (const auto& metric = run.batch->spec.objective.metric(); metric && !summary.metrics.contains(*metric))
        summary.notes.push_back(
            printable(fmt::format("It reported no metric named {}, by which it was to be ranked.", *metric)));
    m_unsaved[job] = summary;
    m_journal.write([job, summary](Store& store) { store.saveTraining(job, summary); });
    m_journal.afterWrite([this, job] { m_unsaved.erase(job); });
    if (summary.divergence && !run.isPast && !run.hasWarnedOfDivergence && !run.batch->spec.objective.stopsEarly) {
        const Condition condition = divergenceCondition(*summary.divergence);
        m_health.record({.severity = condition.severity,
                         .job = job,
                         .kind = condition.kind,
                         .message = fmt::format("Job {} {}.", toString(job), condition.phrase),
                         .nextStep = condition.nextStep});
    }
}

/// One at a time from each target, and less often as a run gets older, to spare its login node or API server.
void RunTracker::copyLogs() {
    const Duration now = steadyClock();
    std::map<std::string, JobId> mostOverdue;
    for (const auto& [job, run] : m_runs) {
        const JobRecord* record = run.batch->ownQueue && run.nextCopy <= now ? unfinished(job) : nullptr;
        if (!record || record->state != JobState::Running)
            continue;
        JobId& chosen = mostOverdue.try_emplace(run.batch->spec.targetName(), job).first->second;
        chosen = run.nextCopy < m_runs.at(chosen).nextCopy ? job : chosen;
    }
    for (const auto& [target, job] : mostOverdue) {
        Duration& busyUntil = m_copying[target];
        if (now < busyUntil)
            continue;
        busyUntil = now + longestCopy;
        Run& run = m_runs.at(job);
        run.nextCopy = now + std::clamp<Duration>((wallClock() - run.startedAt.value_or(wallClock())) / 30, 2s, 30s);
        m_backends.of(*unfinished(job)->batch)
            .syncLog(job, [this, gone = m_lane.stopToken(), &busyUntil, id = job,
                           time = wallClock()](const Status& copied) {
                if (gone.stop_requested())
                    return;
                busyUntil = {};
                if (const auto still = m_runs.find(id); still != m_runs.end()) {
                    Run& heard = still->second;
                    heard.heardUntil = copied ? time : heard.heardUntil;
                    heard.nextCopy =
                        std::max(heard.nextCopy, steadyClock() + std::min<Duration>(5 * (wallClock() - time), 5min));
                }
            });
    }
}

void RunTracker::assess(const std::vector<Device>& devices, const HostReadings& host) {
    const TimePoint now = wallClock();
    ProgressReported reported;
    for (auto& [job, run] : m_runs) {
        const JobRecord* record = run.watch ? unfinished(job) : nullptr;
        if (!record || record->state != JobState::Running)
            continue;
        const JobSpec& spec = record->batch->spec;
        if (run.summary.progress && !spec.target) {
            std::vector<const Device*> cards;
            for (const std::string& id : record->detail().progress.devices) {
                if (const Device* card = findDevice(devices, id))
                    cards.push_back(card);
            }
            run.watch->takeSurroundings(now, job, cards, host);
        }
        const auto deadline =
            run.startedAt && spec.timeLimit ? std::optional(*run.startedAt + *spec.timeLimit) : std::nullopt;
        m_health.assessRun(job,
                           run.watch->conditions(run.summary, {now, deadline, run.heardUntil, m_settings.stallAfter}));
        run.hasWarnedOfDivergence = run.summary.divergence.has_value();
        if (run.summary.progress && run.summary.progress->total)
            reported.ends.emplace_back(job, run.watch->expectedEnd(run.summary, now));
    }
    if (!reported.ends.empty())
        m_queue.takeProgress(std::move(reported));
}

std::vector<RunTracker::Signs> RunTracker::signs(Duration patience) const {
    std::vector<Signs> all;
    for (const auto& [job, run] : m_runs) {
        if (const JobRecord* record = unfinished(job); record && record->state == JobState::Running)
            all.push_back(
                {job, run.watch && run.watch->hasFallenSilent(run.heardUntil, patience),
                 run.watch && !hasFiniteTrainingLoss(run.summary.metrics) ? run.summary.divergence : std::nullopt});
    }
    return all;
}

TrainingSummary RunTracker::summaryOf(JobId job) {
    if (const auto run = m_runs.find(job); run != m_runs.end() && !run->second.isPast)
        return run->second.summary;
    if (const auto unsaved = m_unsaved.find(job); unsaved != m_unsaved.end())
        return unsaved->second;
    return unfinished(job) ? TrainingSummary() : m_store.trainingOf(job).value_or(TrainingSummary());
}

std::optional<TimePoint> RunTracker::expectedEnd(JobId job) const {
    const auto found = m_runs.find(job);
    const Run* run = found == m_runs.end() ? nullptr : &found->second;
    const auto end = run && run->watch ? run->watch->expectedEnd(run->summary, wallClock()) : std::nullopt;
    return end && run->startedAt && run->batch->spec.timeLimit
               ? std::min(*end, *run->startedAt + *run->batch->spec.timeLimit)
               : end;
}

bool RunTracker::isStuck() const {
    return m_turnBegan && steadyClock() - *m_turnBegan > longestSoundTurn;
}

bool RunTracker::isBusy() const {
    return (!m_ended.empty() || m_lane.backlog() > 0) && !isStuck();
}

void RunTracker::afterEndsAreRead(Task task) {
    wait(m_ended, patienceForEnds, std::move(task));
}

void RunTracker::open(const std::vector<JobId>& jobs, std::optional<Duration> patience, Task done) {
    std::set<JobId> awaited;
    for (const JobId job : jobs) {
        const auto record = m_runs.contains(job) || isForeign(job) || unfinished(job) ? std::nullopt : m_store.job(job);
        if (const JobProgress* progress = record ? &record->detail().progress : nullptr;
            progress && progress->startedAt)
            m_runs.emplace(job, Run{.batch = record->batch,
                                    .position = record->position,
                                    .pid = record->batch->ownQueue ? std::nullopt : progress->pid,
                                    .startedAt = progress->startedAt,
                                    .finishedAt = progress->finishedAt,
                                    .isPast = true,
                                    .hadSummary = m_unsaved.contains(job) || m_store.trainingOf(job)});
        if (m_runs.contains(job))
            awaited.insert(job);
    }
    wait(std::move(awaited), patience, std::move(done));
}

void RunTracker::wait(std::set<JobId> jobs, std::optional<Duration> patience, Task done) {
    if (jobs.empty() || (patience && isStuck()))
        return done();
    m_waiters.push_back(
        {std::move(jobs), patience ? std::optional(steadyClock() + *patience) : std::nullopt, std::move(done)});
    releaseWaiters();
    beginTurn();
}

void RunTracker::releaseWaiters() {
    const Duration now = steadyClock();
    std::vector<Task> due;
    Duration next = Duration::max();
    for (auto waiter = m_waiters.begin(); waiter != m_waiters.end();) {
        if (waiter->jobs.empty() || waiter->deadline.value_or(Duration::max()) <= now) {
            due.push_back(std::move(waiter->done));
            waiter = m_waiters.erase(waiter);
        } else {
            next = std::min(next, waiter++->deadline.value_or(next));
        }
    }
    next == Duration::max() ? m_patience.cancel() : m_patience.start(next - now, [this] { releaseWaiters(); });
    for (const Task& task : due)
        task();
}

void RunTracker::points(const PointsRequest& request, Receiver<PointList> done) {
    m_lane.run(
        [readers = m_readers, request](const std::stop_token&) {
            PointList list;
            for (const MetricPoint& point :
                 readers->store().points(request.job, request.name, request.fromStep, PointsRequest::pageSize))
                append(list, point.step, point.value, point.time);
            return list;
        },
        std::move(done));
}

void RunTracker::curves(const CurvesRequest& request, Receiver<Curves> done) {
    if (request.mostPoints < 1 || std::ssize(request.jobs) * request.mostPoints > mostCurvePoints)
        return done(badInput(fmt::format("curves can have {} points in all", mostCurvePoints)));
    m_lane.run(
        [readers = m_readers, request](const std::stop_token&) {
            Curves curves;
            for (const JobId job : request.jobs)
                curves.push_back(curveOf(
                    job, readers->store().curve(job, request.name, static_cast<std::size_t>(request.mostPoints))));
            return curves;
        },
        std::move(done));
}

void RunTracker::forget(std::vector<JobId> jobs) {
    for (const JobId job : jobs) {
        m_runs.erase(job);
        m_ended.erase(job);
        for (Waiter& waiter : m_waiters)
            waiter.jobs.erase(job);
    }
    releaseWaiters();
    m_lane.run([readers = m_readers, jobs = std::move(jobs)](const std::stop_token&) { readers->forget(jobs); },
               [](const Status&) {});
}

} // namespace pitwall
