#include "core/system/state_paths.h"

#include "core/system/file.h"
#include "core/system/identity.h"

#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>

namespace pitwall {
namespace {

Result<int> parseSimulation(const std::string& text) {
    if (trimmed(text).empty())
        return 0;
    const auto parts = split(lowercased(trimmed(text)), ':');
    const auto count = parts.size() == 2 && parts[0] == "gpu" ? parseInteger(parts[1]) : std::nullopt;
    if (!count || *count < 1 || *count > maxSimulatedGpus) {
        return badInput(fmt::format("PITWALL_SIMULATE is '{}'; this version simulates GPUs only, from gpu:1 to gpu:{}",
                                    abbreviated(text, 40), maxSimulatedGpus));
    }
    return static_cast<int>(*count);
}

std::optional<std::string> xdgDirectory(const Environment& environment, const char* name, const char* belowHome) {
    if (const auto value = lookUp(environment, name); value && value->starts_with('/'))
        return *value + "/pitwall";
    if (const auto home = lookUp(environment, "HOME"); home && home->starts_with('/'))
        return fmt::format("{}/{}/pitwall", *home, belowHome);
    return std::nullopt;
}

} // namespace

Result<StatePaths> StatePaths::from(const Environment& environment) {
    const auto simulatedGpus = parseSimulation(lookUp(environment, "PITWALL_SIMULATE").value_or(""));
    if (!simulatedGpus)
        return simulatedGpus.error();

    StatePaths paths{.simulatedGpus = *simulatedGpus};
    if (const auto home = lookUp(environment, "PITWALL_HOME"); home && !home->empty())
        paths.home = absolutePath(*home, currentDirectory());
    const auto root = paths.home ? paths.home : xdgDirectory(environment, "XDG_STATE_HOME", ".local/state");
    if (!root)
        return failure("Cannot find a folder for Pitwall's state: set HOME or PITWALL_HOME");

    std::string host = hostName();
    std::ranges::replace(host, '/', '_');
    paths.root = *root;
    paths.directory = fmt::format("{}/host-{}", *root, host);
    if (paths.simulatedGpus > 0)
        paths.directory += fmt::format("/simulated-gpu{}", paths.simulatedGpus);
    // Not XDG_RUNTIME_DIR: it is removed at logout and unset under cron, and the engine outlives both.
    paths.socket = paths.home ? paths.directory + "/engine.sock"
                              : fmt::format("/tmp/pitwall-{}/{:016x}.sock", geteuid(), stableHash(paths.directory));
    const auto configuration = paths.home ? paths.home : xdgDirectory(environment, "XDG_CONFIG_HOME", ".config");
    paths.windowSettings = configuration.value_or(*root) + "/window.json";
    return paths;
}

std::string StatePaths::runRecord(JobId job, int attempt) const {
    return fmt::format("{}/{}.{}", recordDirectory(), toString(job), attempt);
}

Status StatePaths::createDirectories() const {
    for (const std::string& path : {directory, logDirectory(), recordDirectory(), parentDirectory(socket)}) {
        if (const auto made = makePrivateDirectory(path); !made)
            return failure(made.error().message + ". Set PITWALL_HOME to a folder that you can write to.");
    }
    return Done{};
}

Environment StatePaths::serviceEnvironment() const {
    Environment environment = ownEnvironment();
    unsetVariable(environment, tokenVariable);
    setVariable(environment, "PITWALL_HOME", home.value_or(""));
    setVariable(environment, "PITWALL_SIMULATE", simulatedGpus > 0 ? fmt::format("gpu:{}", simulatedGpus) : "");
    setVariable(environment, serviceVariable, directory);
    return environment;
}

} // namespace pitwall
