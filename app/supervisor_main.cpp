#include "core/client/client.h"
#include "core/process/supervisor.h"
#include "core/process/terminal_holder.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "core/system/unix_socket.h"

#include <sys/prctl.h>
#include <unistd.h>

using namespace pitwall;

int main(int argc, char** argv) {
    if (const std::vector<std::string> arguments(argv, argv + argc); asksForTerminal(arguments))
        return holdTerminal(arguments);
    const auto service = ownVariable(serviceVariable);
    if (argc != 2 || !service) {
        writeAll(STDERR_FILENO, "This program holds a job for Pitwall's engine, which starts it.\n");
        return 2;
    }
    // The address must answer before the engine goes on, or a later engine could take this supervisor for dead.
    auto listener = listenAt(argv[1]);
    if (!listener)
        return 1;
    // It may have been started through a descriptor, whose number would then be its name.
    prctl(PR_SET_NAME, "pitwall-supervisor");
    detach();

    if (!Supervisor(Fd(channelDescriptor), std::move(*listener), *service).run())
        return 0;
    // The engine crashed while the job ran. A new one stores the result and moves the queue on.
    const auto paths = StatePaths::from(ownEnvironment());
    return paths && startHeadlessEngine(*paths) ? 0 : 1;
}
