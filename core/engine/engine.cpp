#include "core/engine/engine_core.h"

#include "core/process/logout.h"
#include "core/queue/job_view.h"
#include "core/system/identity.h"

#include <fcntl.h>
#include <unistd.h>

namespace pitwall {
namespace {

constexpr Duration tickInterval = std::chrono::seconds(1);
// Ticks fall just after each second of the wall clock, so that every second of the history gets one sample.
constexpr Duration tickOffset(100);
// Long enough that a script's next command finds the same engine.
constexpr Duration idleLifetime = std::chrono::seconds(10);

/// Nothing if another engine holds it. An open-file lock also works on NFS and between threads of one process.
Fd takeLock(const std::string& path) {
    Fd file = openFile(path, O_RDWR | O_CREAT);
    flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (file && fcntl(file.get(), F_OFD_SETLK, &whole) == 0)
        return file;
    if (file && (errno == EAGAIN || errno == EACCES))
        return {};
    throw ErrorException(systemFailure("Cannot lock " + path));
}

/// Puts an empty database in place of a damaged one, and returns where that is now.
std::string setAsideDatabase(const StatePaths& paths) {
    std::string kept = fmt::format("{}/damaged-{}.db", paths.directory, randomToken().substr(0, 8));
    for (const char* suffix : {"-wal", ""}) {
        if (rename((paths.database() + suffix).c_str(), (kept + suffix).c_str()) != 0 && errno != ENOENT)
            throw ErrorException(systemFailure("Cannot move the damaged database " + paths.database()));
    }
    // Every job that has started has a log, which a new job with its id would write to.
    JobId last{};
    for (const std::string& log : listDirectory(paths.logDirectory()))
        last = std::max(last, parseJobId(log.substr(0, log.find('.'))).value_or(JobId{}));
    Store(paths.database()).continueAfter(last);
    return kept;
}

} // namespace

Result<std::unique_ptr<Engine>> Engine::open(const StatePaths& paths, Hosting hosting) {
    return tryCall([&] {
        paths.createDirectories().orThrow();
        Fd lock = takeLock(paths.lock());
        return std::unique_ptr<Engine>(lock ? new Engine(std::make_unique<Core>(paths, hosting, std::move(lock)))
                                            : nullptr);
    });
}

Engine::Engine(std::unique_ptr<Core> core) : m_core(std::move(core)) {}

Engine::~Engine() = default;

Result<bool> Engine::run() {
    return m_core->run();
}

void Engine::handOver() {
    m_core->handOver();
}

Engine::Core::Core(StatePaths paths, Hosting hosting, Fd lock)
    : m_paths(std::move(paths)), m_hosting(hosting), m_lock(std::move(lock)), m_server(m_loop, m_paths.socket),
      m_user(userName(geteuid())), m_tick(m_loop) {
    openQueue();
    m_subscriptions.emplace(m_loop, m_server, *m_queue, [this] { return machine(); });
    m_queue->journal().onChanged = [this](const std::set<JobId>& jobs) {
        m_subscriptions->jobsChanged(jobs);
        stopIfDue();
    };
    m_notifier.emplace(m_loop, *m_queue);
    m_clearing.emplace(m_loop, *m_queue);
    m_queue->onJobFinished = [this](const JobRecord& job) { m_notifier->announceFinished(job); };
    m_queue->health().onEvent = [this](const Event& event, bool isNew) {
        m_subscriptions->publishEvent(event);
        if (!isNew)
            return;
        m_notifier->announce(event);
        // What led up to a fault must survive the crash that may follow it.
        if (event.severity == Severity::Fault)
            m_queue->recorder().saveSoon();
    };
    m_server.onRequest = [this](ClientId client, const Frame& frame) { receive(client, frame); };
    m_server.onLeft = [this](ClientId client) {
        m_subscriptions->remove(client);
        m_lastBusy = steadyClock();
        // Interrupting `engine stop --wait` calls the stop off.
        if (std::erase(m_stoppers, client) > 0 && m_stoppers.empty() && m_stopMode == StopMode::WaitForJobs)
            m_stopMode.reset();
    };
    m_server.listen().orThrow();
    if (hosting != Hosting::Embedded) {
        m_loop.onTermination([this] {
            m_stopMode = StopMode::LeaveJobs;
            stopIfDue();
        });
    }
    tick();
}

void Engine::Core::openQueue() {
    try {
        m_queue.emplace(m_loop, m_paths);
    } catch (const DamagedDatabase& damage) {
        const std::string kept = setAsideDatabase(m_paths);
        m_queue.emplace(m_loop, m_paths);
        // The old queue's jobs may still be running, and nothing says on which devices.
        m_queue->setSettings({.hostDrained = true});
        m_queue->health().record(
            {.severity = Severity::Fault,
             .kind = "database_damaged",
             .message = fmt::format("{}. It is kept as {}, and the queue has started afresh.", damage.what(), kept),
             .nextStep = "Jobs that were running carry on unwatched, so this machine is drained. Resume it once they "
                         "are done. sqlite3's .recover may save the rest."});
    }
}

Result<bool> Engine::Core::run() {
    auto workRemains = tryCall([this] {
        m_loop.run();
        m_queue->recorder().save();
        m_queue->runner().clearance().revokeAll();
        m_queue->journal().flush();
        if (m_stopMode)
            m_queue->runner().sayFarewell();
        return !m_stopMode && (m_queue->hasWork() || m_queue->settings().keepsEngine());
    });
    m_server.stopListening();
    m_subscriptions.reset();
    m_notifier.reset();
    m_clearing.reset();
    m_queue.reset();
    m_lock = {};

    // Only now, so that a command which follows `engine stop` finds the state free.
    for (const ClientId client : m_stoppers)
        m_server.send(client, frameText(replyKind, Done{}));
    if (m_stopMode)
        m_server.broadcast(frameText(Stopped{}));
    return workRemains;
}

void Engine::Core::tick() {
    m_tick.start(tickInterval + tickOffset - wallClock().time_since_epoch() % tickInterval, [this] { tick(); });
    if (m_queue->hasWork() || m_server.hasClients() || m_queue->journal().problem() ||
        m_queue->settings().keepsEngine() || m_notifier->isBusy())
        m_lastBusy = steadyClock();
    const bool idle = m_hosting == Hosting::Background && steadyClock() - m_lastBusy > idleLifetime;
    // With its folder deleted, another engine could take a new lock and book the same devices.
    if (idle || (!exists(m_paths.lock()) && errno == ENOENT)) {
        m_loop.stop();
        return;
    }
    // A cleaner of /tmp may have removed the socket. If it cannot be put back, the next tick tries again.
    (void)m_server.listen();

    if (std::exchange(m_tickAwaitsSample, true))
        return;
    m_queue->observe([this] {
        m_tickAwaitsSample = false;
        m_subscriptions->publishMachine(true);
    });
}

void Engine::Core::stopIfDue() {
    if (m_stopMode == StopMode::LeaveJobs || (m_stopMode && !m_queue->hasWork()))
        m_loop.stop();
}

Machine Engine::Core::machine() {
    const auto& cgroupRoot = m_queue->runner().cgroupRoot();
    auto devices = m_queue->devices();
    m_queue->clusters().appendDevices(devices);
    return {.hostName = hostName(),
            .simulated = m_paths.isSimulated(),
            .time = wallClock(),
            .host = m_queue->monitor().host(),
            .driver = m_queue->monitor().driver(),
            .devices = std::move(devices),
            .targets = m_queue->targets(),
            .daskClusters = m_queue->dask().statuses(),
            .settings = m_queue->settings(),
            .queue = viewQueue(*m_queue),
            .noCgroupReason = cgroupRoot ? std::nullopt : std::optional(cgroupRoot.error().message),
            .logoutWarning = logoutWarning(m_user),
            .storeProblem = m_queue->journal().problem(),
            .historyProblem = m_queue->recorder().problem(),
            .noDesktopReason = m_notifier->noDesktopReason()};
}

} // namespace pitwall
