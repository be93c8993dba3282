#include "core/engine/engine.h"

#include "core/engine/services.h"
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

/// The engine's life: from taking the lock to letting it go.
class Engine::Core {
public:
    Core(StatePaths paths, Hosting hosting, Fd lock);

    Result<bool> run();
    void handOver() { m_loop.stop(); }

private:
    void openServices();
    void serveOwnRequests();
    void clientLeft(ClientId client);
    void tick();
    void stopIfDue();

    StatePaths m_paths;
    Hosting m_hosting;
    Fd m_lock;
    EventLoop m_loop;
    Server m_server;
    Router m_router;
    std::optional<Services> m_services;

    Timer m_tick;
    Duration m_lastBusy = steadyClock();
    std::optional<StopMode> m_stopMode;
    std::vector<Reply<Done>> m_stoppers;
};

Result<std::unique_ptr<Engine>> Engine::open(const StatePaths& paths, Hosting hosting) {
    return guarded("starting the engine", [&] {
        liftOwnLimits();
        paths.createDirectories().orThrow();
        paths.markHostFolder();
        logTo(paths.engineLog());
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
    : m_paths(std::move(paths)), m_hosting(hosting), m_lock(std::move(lock)),
      m_server(
          m_loop, m_paths.socket, [this](ClientId client, const Frame& frame) { m_router.receive(client, frame); },
          [this](ClientId client) { clientLeft(client); }),
      m_router(m_loop, m_server), m_tick(m_loop) {
    openServices();
    m_services->serve(m_router);
    serveOwnRequests();
    m_server.listen().orThrow();
    if (hosting != Hosting::Embedded) {
        m_loop.onTermination([this] {
            logLine("Asked to stop by a signal");
            m_stopMode = StopMode::LeaveJobs;
            stopIfDue();
        });
    }
    logLine(fmt::format("Engine {} started{}", PITWALL_VERSION, hosting == Hosting::Embedded ? " in a window" : ""));
    tick();
}

void Engine::Core::openServices() {
    const auto open = [this] { m_services.emplace(m_loop, m_paths, m_server, [this] { stopIfDue(); }); };
    try {
        open();
    } catch (const DamagedDatabase& damage) {
        logLine(damage.what());
        const std::string kept = setAsideDatabase(m_paths);
        open();
        m_services->reportNewDatabase(damage.what(), kept);
    }
}

void Engine::Core::serveOwnRequests() {
    m_router.on<StatusRequest>([this](const StatusRequest&, const Reply<EngineStatus>& reply) {
        reply(EngineStatus{true, getpid(), PITWALL_VERSION, m_hosting == Hosting::Embedded, m_paths.directory});
    });

    m_router.on<StopRequest>(
        [this](const StopRequest& request, const Reply<Done>& reply) {
            logLine(fmt::format("Asked to stop, in the mode '{}'", nameOf(request.mode)));
            if (request.mode == StopMode::KillJobs)
                m_services->killAll();
            m_services->refuseJobs(request.mode == StopMode::KillJobs);
            m_stopMode = request.mode;
            m_stoppers.push_back(reply);
            stopIfDue();
        },
        Router::Pace::Patient);
}

void Engine::Core::clientLeft(ClientId client) {
    m_services->clientLeft(client);
    m_lastBusy = steadyClock();
    // Interrupting `engine stop --wait` calls the stop off.
    const auto isIts = [client](const Reply<Done>& reply) { return reply.client() == client; };
    if (std::erase_if(m_stoppers, isIts) > 0 && m_stoppers.empty() && m_stopMode == StopMode::WaitForJobs)
        m_stopMode.reset();
}

Result<bool> Engine::Core::run() {
    // After an exception nothing in memory is trusted, and so nothing more is written. It is then as after a crash.
    auto workRemains = guarded("running the engine", [this] {
        m_loop.run();
        m_services->finish(m_stopMode.has_value());
        return !m_stopMode && m_services->needsEngine();
    });
    logLine(workRemains ? "Engine stopped" : "Engine stopped by a failure: " + workRemains.error().message);
    m_server.stopListening();
    m_router.close();
    m_services.reset();
    m_lock = {};

    // Only now, so that a command which follows `engine stop` finds the state free.
    for (const Reply<Done>& reply : std::exchange(m_stoppers, {}))
        reply(Done{});
    if (m_stopMode)
        m_server.broadcast(frameText(Stopped{}));
    else
        m_server.disconnectAll();
    return workRemains || !m_stopMode ? workRemains : Result(false);
}

void Engine::Core::tick() {
    m_tick.start(tickInterval + tickOffset - wallClock().time_since_epoch() % tickInterval, [this] { tick(); });
    if (m_services->isBusy() || m_server.hasClients())
        m_lastBusy = steadyClock();
    const bool idle = m_hosting == Hosting::Background && steadyClock() - m_lastBusy > idleLifetime;
    // With its folder deleted, another engine could take a new lock and book the same devices.
    if (idle || (!exists(m_paths.lock()) && errno == ENOENT)) {
        m_loop.stop();
        return;
    }
    // A cleaner of /tmp may have removed the socket. If it cannot be put back, the next tick tries again.
    (void)m_server.listen();

    m_services->tick();
}

void Engine::Core::stopIfDue() {
    if (m_stopMode == StopMode::LeaveJobs || (m_stopMode && !m_services->hasWork()))
        m_loop.stop();
}

} // namespace pitwall
