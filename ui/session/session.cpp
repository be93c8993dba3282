#include "ui/session/session.h"

#include "core/health/alert_book.h"
#include "core/process/desktop_environment.h"
#include "core/protocol/cluster_messages.h"
#include "ui/session/embedded_engine.h"

#include <QMetaObject>
#include <QTimer>

namespace pitwall {
namespace {

constexpr int retryIntervalMs = 2000;
constexpr int closingPatienceMs = 3000;
constexpr int firstPaintLeadMs = 100;
// The first page is for the first paint. The engine does nothing else while it reads one, so the rest are small too.
constexpr int jobsAtFirst = 100;
constexpr int jobsAtOnce = 400;

} // namespace

Session::Session(StatePaths paths, Submitter submitter, bool useLoginPath)
    : m_paths(std::move(paths)), m_engine(std::make_shared<EmbeddedEngine>(m_paths)),
      m_watchClient(m_paths, engineStarter()) {
    logTo(m_paths.engineLog());
    std::promise<Submitter> known;
    known.set_value(std::move(submitter));
    m_submitter = known.get_future();
    for (auto& lane : m_lanes)
        lane = std::make_unique<RequestLane>(m_paths, engineStarter());
    QTimer::singleShot(
        0, this, [=, this] { QTimer::singleShot(firstPaintLeadMs, this, [=, this] { settleIn(useLoginPath); }); });
    m_watcher = std::thread([this] { watch(); });
}

/// It does not keep the engine, which must be handed over when the window closes even if a lane is stuck.
Client::EngineStarter Session::engineStarter() const {
    return [weak = std::weak_ptr(m_engine)](const StatePaths&) {
        const auto engine = weak.lock();
        return engine ? engine->ensureRunning() : failure("the window has closed");
    };
}

/// Starts the work that would take the cores from the window's first paint.
void Session::settleIn(bool useLoginPath) {
    m_settled = true;
    m_settled.notify_all();
    if (!useLoginPath)
        return;
    // Nobody can have filled in the launch form yet, so every launch waits for this.
    m_submitter = std::async(std::launch::async, [submitter = m_submitter.get()]() mutable {
        submitter.environment = withLoginPath(std::move(submitter.environment));
        return submitter;
    });
}

Session::~Session() {
    // A launch or a kill from just before the window closed still goes through.
    const QDeadlineTimer patience(closingPatienceMs);
    for (const auto& lane : m_lanes)
        lane->finish(patience);
    m_closing = true;
    for (const auto& lane : m_lanes)
        lane->interrupt();
    m_watchClient.interrupt();
    m_settled = true;
    m_settled.notify_all();
    m_retry.release();
    m_watcher.join();

    // Nothing can interrupt a lane that is stuck on a file, so it is left to end with the process.
    const QDeadlineTimer lastCall(closingPatienceMs);
    for (auto& lane : m_lanes) {
        if (!lane->finish(lastCall))
            std::ignore = lane.release();
    }
}

std::optional<Job> Session::job(JobId id) const {
    const JobEntry* entry = m_jobs.find(id);
    if (!entry)
        return std::nullopt;
    Job job = entry->whole();
    if (job.logPath.empty() && !isForeign(id))
        job.logPath = m_paths.jobLog(id);
    return job;
}

std::shared_ptr<const JobEntry> Session::entryFor(Job job) const {
    // It would be a fifth of the entry, and `job` can put it back.
    if (!isForeign(job.id) && job.logPath == m_paths.jobLog(job.id))
        job.logPath.clear();
    return std::make_shared<const JobEntry>(job);
}

const std::vector<Device>& Session::devices() const {
    static const std::vector<Device> none;
    return m_machine ? m_machine->devices : none;
}

const TargetStatus* Session::target(std::string_view name) const {
    for (std::size_t index = 0; m_machine && index < m_machine->targets.size(); ++index) {
        if (m_machine->targets[index].target.name == name)
            return &m_machine->targets[index];
    }
    return nullptr;
}

void Session::post(std::function<void()> change) {
    QMetaObject::invokeMethod(this, std::move(change));
}

void Session::watch() {
    while (!m_closing) {
        const Status followed = follow();
        // An engine that crashed or handed over is replaced at once.
        if (followed && !m_watchClient.engineWasStopped())
            continue;
        post([this, outage = followed ? "The engine was stopped. Running jobs carry on, but nothing starts."
                                      : followed.error().message] {
            catchUp();
            m_outage = outage;
            emit machineChanged();
        });
        while (!m_retry.tryAcquire(1, retryIntervalMs) && !m_watchClient.attach()) {
        }
    }
}

// Answers come over the same connection as notices, so the later of two copies is always the newer.
template <class Request>
auto Session::fetch(const Request& request) {
    return m_watchClient.callConnected(request, [this](const Frame& notice) { receive(notice); });
}

Status Session::follow() {
    return guarded("following the engine", [this] {
        m_watchClient.call(WatchRequest{.takesChanges = true}).orThrow();
        std::optional page = ListRequest{.limit = jobsAtFirst};
        bool connected = fetchOldestUnfinished() && fetchPage(page);
        if (page)
            m_settled.wait(false);
        connected = connected && fetchEvents();
        while (connected && page)
            connected = fetchPage(page);
        if (!connected || !fetchForeignJobs())
            return Done{};
        while (const auto notice = m_watchClient.nextNotice())
            receive(*notice);
        return Done{};
    });
}

// A run that has gone on for a week should not wait behind all the history since.
bool Session::fetchOldestUnfinished() {
    auto unfinished = fetch(UnfinishedRequest{});
    if (!unfinished)
        return false;
    unfinished->jobs.resize(std::min<std::size_t>(unfinished->jobs.size(), jobsAtFirst));
    const auto oldest = tryCall([&] { return fetch(ShowRequest{selectionOf(unfinished->jobs)}); });
    // It is refused if one of them has just been cleared.
    if (!oldest)
        return true;
    if (*oldest)
        postJobs((*oldest)->jobs);
    return oldest->has_value();
}

/// It leaves `page` at the next older one, or empty after the last.
bool Session::fetchPage(std::optional<ListRequest>& page) {
    const auto list = fetch(page.value());
    if (!list)
        return false;
    const bool isLast = std::ssize(list->jobs) < page->limit;
    const JobId oldest = isLast ? JobId{1} : list->jobs.back().id;
    postRange(oldest, page->before.value_or(JobId{INT64_MAX}), list->jobs);
    page = isLast ? std::nullopt : std::optional(ListRequest{oldest, jobsAtOnce});
    return true;
}

bool Session::fetchEvents() {
    auto stored = fetch(EventsRequest{});
    if (stored) {
        post([this, events = std::move(stored->events)]() mutable {
            m_knowsEvents = true;
            merge(std::move(events));
        });
    }
    return stored.has_value();
}

bool Session::fetchForeignJobs() {
    const auto foreign = fetch(ForeignJobsRequest{});
    if (foreign)
        postRange(JobId{INT64_MIN}, JobId{0}, foreign->jobs);
    return foreign.has_value();
}

void Session::receive(const Frame& notice) {
    if (m_resting && notice.kind == MachineUpdate::kind) {
        post([this, notice] {
            m_unreadUpdate = notice;
            if (!m_resting)
                catchUp();
        });
    } else if (auto update = notice.as<MachineUpdate>()) {
        post([this, update = std::move(*update)]() mutable { apply(std::move(update)); });
    } else if (auto changes = notice.as<DeviceChanges>()) {
        post([this, changes = std::move(*changes)]() mutable { apply(std::move(changes)); });
    } else if (const auto list = notice.as<JobList>()) {
        postJobs(list->jobs);
        post([this, gone = list->gone] { drop(gone); });
    } else if (auto news = notice.as<EventList>()) {
        post([this, events = std::move(news->events)]() mutable { merge(std::move(events)); });
    }
}

void Session::setResting(bool resting) {
    m_resting = resting;
    if (!resting)
        catchUp();
}

void Session::catchUp() {
    if (auto update = m_unreadUpdate ? m_unreadUpdate->as<MachineUpdate>() : std::nullopt)
        apply(std::move(*update));
}

void Session::apply(MachineUpdate update) {
    m_unreadUpdate.reset();
    std::vector<Device>& own = update.machine.devices;
    const std::size_t before = std::exchange(m_ownDevices, own.size());
    if (update.leavesOutTargets && m_machine && before == own.size()) {
        std::ranges::move(own, m_machine->devices.begin());
        own = std::move(m_machine->devices);
    } else {
        if (update.leavesOutTargets && m_machine)
            std::ranges::move(std::span(m_machine->devices).subspan(before), std::back_inserter(own));
        ++m_devicesVersion;
    }
    m_machine = std::move(update.machine);
    takeChanges();
    m_outage.reset();
    emit machineChanged();
    if (update.tick)
        emit ticked();
}

void Session::apply(DeviceChanges changes) {
    const bool isWhole = !m_changes.emplace_back(std::move(changes)).isPartial;
    if (isWhole && m_machine && !m_outage) {
        takeChanges();
        emit machineChanged();
    }
}

void Session::takeChanges() {
    if (m_changes.empty() || m_changes.back().isPartial)
        return;
    for (DeviceChanges& changes : std::exchange(m_changes, {}))
        changes.applyTo(m_machine->devices, m_ownDevices);
    ++m_devicesVersion;
}

void Session::postJobs(std::span<const Job> jobs) {
    JobEntries entries;
    for (const Job& job : jobs)
        entries.push_back(entryFor(job));
    post([this, entries = std::move(entries)]() mutable {
        m_jobs.put(std::move(entries));
        emit jobsChanged();
    });
}

void Session::drop(const std::vector<JobId>& jobs) {
    if (jobs.empty())
        return;
    m_jobs.remove(jobs);
    emit jobsChanged();
}

void Session::postRange(JobId first, JobId end, std::span<const Job> jobs) {
    std::vector<JobId> listed(jobs.size());
    std::ranges::transform(jobs, listed.begin(), &Job::id);
    std::ranges::sort(listed);
    post([=, this] {
        std::vector<JobId> gone;
        std::ranges::set_difference(m_jobs.idsIn(first, end), listed, std::back_inserter(gone));
        drop(gone);
    });
    // In parts, with the window's own events in between.
    for (std::size_t at = 0; at < jobs.size(); at += maxJobsPerPage)
        postJobs(jobs.subspan(at, std::min<std::size_t>(maxJobsPerPage, jobs.size() - at)));
}

void Session::merge(std::vector<Event> events) {
    for (Event& event : events) {
        const EventId id = event.id.value();
        m_events[id] = std::move(event);
    }
    // As the engine does, which sends no word of it.
    for (auto oldest = m_events.begin(); m_events.size() > AlertBook::maxEvents && oldest != m_events.end();)
        oldest = oldest->second.ongoing ? std::next(oldest) : m_events.erase(oldest);
    emit eventsChanged();
}

void Session::refresh(const std::vector<JobId>& jobs) {
    if (jobs.empty() || m_outage)
        return;
    peek(this, ShowRequest{selectionOf(jobs)}, [this](const Result<JobList>& list) {
        if (!list)
            return;
        for (const Job& fresh : list->jobs) {
            // The answer came by another connection and may be older than a notice, so it changes no state.
            if (const JobEntry* known = m_jobs.find(fresh.id); known && known->state == fresh.state)
                m_jobs.put({entryFor(fresh)});
        }
        emit jobsRefreshed();
    });
}

} // namespace pitwall
