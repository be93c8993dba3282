#include "core/system/state_paths.h"

#include "core/system/file.h"
#include "core/system/identity.h"

#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>

namespace pitwall {
namespace {

Status readSimulation(const std::string& text, StatePaths& paths) {
    if (trimmed(text).empty())
        return Done{};
    for (const std::string& entry : split(lowercased(text), ',')) {
        const auto parts = split(trimmed(entry), ':');
        int* chosen = parts[0] == "gpu" ? &paths.simulatedGpus : parts[0] == "tpu" ? &paths.simulatedTpus : nullptr;
        const auto count = parts.size() == 2 ? parseInteger(parts[1]) : std::nullopt;
        if (!chosen || *chosen != 0 || !count || *count < 1 || *count > maxSimulatedDevices) {
            return badInput(
                fmt::format("PITWALL_SIMULATE is '{}'; write gpu:8, tpu:4 or gpu:8,tpu:4, with counts from 1 to {}",
                            abbreviated(text, 40), maxSimulatedDevices));
        }
        *chosen = static_cast<int>(*count);
    }
    return Done{};
}

/// "gpu:8,tpu:4", with other marks in place of the colon and the comma.
std::string simulationText(const StatePaths& paths, std::string_view colon, std::string_view comma) {
    std::vector<std::string> parts;
    if (paths.simulatedGpus > 0)
        parts.push_back(fmt::format("gpu{}{}", colon, paths.simulatedGpus));
    if (paths.simulatedTpus > 0)
        parts.push_back(fmt::format("tpu{}{}", colon, paths.simulatedTpus));
    return join(parts, comma);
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
    StatePaths paths;
    if (const Status read = readSimulation(lookUp(environment, "PITWALL_SIMULATE").value_or(""), paths); !read)
        return read.error();
    if (const auto home = lookUp(environment, "PITWALL_HOME"); home && !home->empty())
        paths.home = absolutePath(*home, currentDirectory());
    const auto root = paths.home ? paths.home : xdgDirectory(environment, "XDG_STATE_HOME", ".local/state");
    if (!root)
        return failure("Cannot find a folder for Pitwall's state: set HOME or PITWALL_HOME");

    std::string host = hostName();
    std::ranges::replace(host, '/', '_');
    paths.root = *root;
    paths.directory = fmt::format("{}/host-{}", *root, host);
    if (paths.isSimulated())
        paths.directory += "/simulated-" + simulationText(paths, "", "-");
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
    setVariable(environment, "PITWALL_SIMULATE", simulationText(*this, ":", ","));
    setVariable(environment, serviceVariable, directory);
    return environment;
}

} // namespace pitwall
