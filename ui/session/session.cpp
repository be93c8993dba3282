#include "ui/session/session.h"

#include "core/health/alert_book.h"
#include "core/process/desktop_environment.h"
#include "ui/session/embedded_engine.h"

#include <QMetaObject>
#include <QTimer>

#include <span>

namespace pitwall {
namespace {

constexpr int retryIntervalMs = 2000;
constexpr int closingPatienceMs = 3000;
constexpr int firstPaintLeadMs = 100;

} // namespace

Session::Session(StatePaths paths, Submitter submitter, bool useLoginPath)
    : m_paths(std::move(paths)), m_engine(std::make_shared<EmbeddedEngine>(m_paths)),
      m_watchClient(m_paths, engineStarter()), m_jobs([this] { QTimer::singleShot(0, this, &Session::fetchWanted); }) {
    logTo(m_paths.engineLog());
    std::promise<Submitter> known;
    known.set_value(std::move(submitter));
    m_submitter = known.get_future();
    for (auto& lane : m_lanes)
        lane = std::make_unique<RequestLane>(m_paths, engineStarter());
    // Any sooner it would take the cores from the window's first paint.
    if (useLoginPath)
        QTimer::singleShot(0, this, [this] { QTimer::singleShot(firstPaintLeadMs, this, &Session::learnLoginPath); });
    m_watcher = std::thread([this] { watch(); });
}

/// It does not keep the engine, which must be handed over when the window closes even if a lane is stuck.
Client::EngineStarter Session::engineStarter() const {
    return [weak = std::weak_ptr(m_engine)](const StatePaths&) {
        const auto engine = weak.lock();
        return engine ? engine->ensureRunning() : failure("the window has closed");
    };
}

void Session::learnLoginPath() {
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
    m_retry.release();
    m_watcher.join();

    // Nothing can interrupt a lane that is stuck on a file, so it is left to end with the process.
    const QDeadlineTimer lastCall(closingPatienceMs);
    for (auto& lane : m_lanes) {
        if (!lane->finish(lastCall))
            std::ignore = lane.release();
    }
}

void Session::load(QObject* context, const PeekRequest& wanted, const std::function<void(const Status&)>& done) {
    m_jobs.keep(wanted);
    const PeekRequest request = m_jobs.lacking(wanted);
    if (request.jobs.empty() && request.sweeps.empty())
        return done(Done{});
    const auto ask = [request](Client& client) { return Result(peekAtJobs(client, request)); };
    peekWith(Lane::Jobs, this, ask,
             [=, this, guard = QPointer(context), expiries = m_jobs.expiries()](Result<JobList> answer) {
                 if (answer) {
                     const bool holdDevices = std::ranges::any_of(answer->jobs, isActive, &Job::state);
                     m_jobs.keep(wanted);
                     m_jobs.fill(request, expiries, std::move(*answer));
                     m_devicesVersion += holdDevices ? 1 : 0;
                     emit jobsRefreshed();
                     if (holdDevices)
                         emit machineChanged();
                 }
                 if (guard)
                     done(answer ? Status(Done{}) : answer.error());
             });
}

void Session::withJobs(QObject* context, const std::vector<JobId>& jobs, const std::function<void()>& done) {
    load(context, {jobs}, [this, done](const Status& loaded) {
        loaded ? done() : emit problem(QString::fromStdString(loaded.error().message));
    });
}

void Session::fetchWanted() {
    if (m_isFetchingJobs)
        return;
    const PeekRequest wanted = m_jobs.takeWanted();
    if (wanted.jobs.empty() && wanted.sweeps.empty())
        return;
    m_isFetchingJobs = true;
    load(this, wanted, [this](const Status& loaded) {
        if (!loaded && !m_outage) {
            return QTimer::singleShot(retryIntervalMs, this, [this] {
                m_isFetchingJobs = false;
                m_jobs.expireAll();
                emit jobsRefreshed();
                fetchWanted();
            });
        }
        m_isFetchingJobs = false;
        fetchWanted();
    });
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

Status Session::follow() {
    return guarded("following the engine", [this] {
        m_watchClient.call(WatchRequest{.takesChanges = true}).orThrow();
        post([this] {
            m_jobs.expireAll();
            emit rowsChanged();
            emit jobsChanged();
        });
        if (!fetchEvents())
            return Done{};
        while (const auto notice = m_watchClient.nextNotice())
            receive(*notice);
        return Done{};
    });
}

bool Session::fetchEvents() {
    // The answer comes over the same connection as notices, so the later of two copies is always the newer.
    auto stored = m_watchClient.callConnected(EventsRequest{}, [this](const Frame& notice) { receive(notice); });
    if (stored) {
        post([this, events = std::move(stored->events)]() mutable {
            m_knowsEvents = true;
            merge(std::move(events));
        });
    }
    return stored.has_value();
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
    } else if (auto list = notice.as<JobList>()) {
        post([this, list = std::move(*list)]() mutable {
            if (!list.gone.empty())
                emit jobsGone(list.gone);
            if (m_jobs.update(std::move(list)))
                emit rowsChanged();
            emit jobsChanged();
        });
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
        for (const Job& fresh : list->jobs)
            m_jobs.refresh(fresh);
        emit jobsRefreshed();
    });
}

} // namespace pitwall
