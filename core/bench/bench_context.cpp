#include "core/bench/bench_context.h"

#include "core/system/spawn.h"

#include <fcntl.h>
#include <sys/utsname.h>

namespace pitwall {

namespace {

std::optional<std::string> cpuModel() {
    for (const std::string& line : split(readFile("/proc/cpuinfo").valueOr(""), '\n')) {
        if (line.starts_with("model name"))
            return std::string(trimmed(line.substr(line.find(':') + 1)));
    }
    return std::nullopt;
}

std::optional<std::string> askGit(std::vector<std::string> arguments, const BenchContext& context,
                                  const std::string& directory) {
    const Environment& environment = context.submitter.environment;
    const Fd quiet = openFile("/dev/null", O_WRONLY);
    const auto git = findProgram("git", environment, directory);
    arguments.insert(arguments.begin(), {"git", "--no-optional-locks"});
    const auto output = git ? runToEnd({.program = *git,
                                        .arguments = arguments,
                                        .environment = environment,
                                        .directory = directory,
                                        .errors = quiet.get()},
                                       std::chrono::seconds(10), context.stop)
                            : git.error();
    return output && output->exitCode == 0 ? std::optional(std::string(trimmed(output->text))) : std::nullopt;
}

} // namespace

void BenchContext::throwIfCancelled() const {
    if (stop.stop_requested())
        throw ErrorException(failure("The benchmark was cancelled"));
}

BenchReport beginReport(BenchKind kind, const Machine& machine, const BenchContext& context,
                        const std::string& directory) {
    utsname system{};
    uname(&system);
    BenchReport report{
        .kind = kind,
        .producer = "Pitwall " PITWALL_VERSION,
        .startedAt = wallClock(),
        .simulated = machine.simulated,
        .host = {machine.hostName, cpuModel(), machine.host.cpuCount, machine.host.memoryTotalBytes, system.release},
        .driverVersion = machine.driver.version,
        .cudaVersion = machine.driver.cudaVersion,
        .commit = askGit({"rev-parse", "HEAD"}, context, directory)};
    if (const auto changes = report.commit
                                 ? askGit({"status", "--porcelain", "--untracked-files=no"}, context, directory)
                                 : std::nullopt)
        report.uncommittedChanges = !changes->empty();
    return report;
}

} // namespace pitwall
