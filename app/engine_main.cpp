#include "core/engine/engine.h"
#include "core/system/identity.h"
#include "core/system/log.h"
#include "core/system/spawn.h"
#include "core/targets/ssh/remote_engine.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

using namespace pitwall;

namespace {

/// Jobs may be queued for days with nobody there to start another engine, so one that fails is followed by the next,
/// unless they keep failing.
void serveUntilStopped(std::unique_ptr<Engine> engine, const StatePaths& paths, Engine::Hosting hosting) {
    constexpr int mostFailuresInARow = 3;
    constexpr Duration soundLife = std::chrono::minutes(1);
    for (int failures = 0; engine;) {
        const Duration began = steadyClock();
        const Result<bool> outcome = engine->run();
        if (outcome)
            return;
        failures = steadyClock() - began < soundLife ? failures + 1 : 1;
        if (failures == mostFailuresInARow)
            throw ErrorException(outcome.error());
        engine.reset();
        engine = Engine::open(paths, hosting).orThrow();
    }
}

} // namespace

// With --bridge it is the far end of an SSH target's connection.
// With --detach, a client is waiting on the channel: it is closed once the engine listens, or told why it cannot.
int main(int argc, char** argv) {
    const bool background = argc == 2 && std::string_view(argv[1]) == "--detach";
    const bool bridge = argc == 2 && std::string_view(argv[1]) == "--bridge";
    if (argc > 1 && !background && !bridge) {
        writeAll(STDERR_FILENO, "This is Pitwall's engine. Use 'pitwall engine --help'.\n");
        return 2;
    }
    if (background)
        detach();
    for (const int signal : {SIGPIPE, SIGHUP, SIGXFSZ})
        (void)std::signal(signal, SIG_IGN);

    Fd client(background ? channelDescriptor : -1);
    const auto outcome = tryCall([&] {
        const StatePaths paths = StatePaths::from(ownEnvironment()).orThrow();
        if (bridge)
            return runBridge(paths).orThrow(), Done{};
        const auto hosting = background ? Engine::Hosting::Background : Engine::Hosting::Foreground;
        auto engine = Engine::open(paths, hosting).orThrow();
        if (!engine && !background)
            throw ErrorException(failure("An engine is already running for " + paths.directory));
        if (engine && background)
            dup2(openFile(paths.engineLog(), O_WRONLY | O_CREAT | O_APPEND).get(), STDERR_FILENO);
        client = {};
        serveUntilStopped(std::move(engine), paths, hosting);
        return Done{};
    });
    if (outcome)
        return 0;
    if (client) {
        logLine("The engine could not start: " + outcome.error().message);
        writeAll(client.get(), outcome.error().message);
    } else {
        writeAll(STDERR_FILENO, formatTimestamp(wallClock()) + ' ' + outcome.error().message + '\n');
    }
    return 1;
}
