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

/// The same for as long as this host is up, whatever it is called. Nodes that were cloned share a machine id, and
/// containers a boot id.
std::string runningHost() {
    return fmt::format("{} {} {}\n", bootId(), readLink("/proc/self/ns/pid"), readLink("/proc/self/ns/uts"));
}

std::string machineId() {
    return std::string(trimmed(readFile("/etc/machine-id").valueOr("")));
}

std::vector<std::string> hostFoldersIn(const std::string& root) {
    std::vector<std::string> folders;
    for (const std::string& name : listDirectory(root)) {
        if (name.starts_with("host-") && readLink(root + '/' + name).empty())
            folders.push_back(name);
    }
    return folders;
}

/// The folder that this host has under any earlier name. Its new name is a link to that.
std::string hostFolderIn(const std::string& root) {
    std::string name = "host-" + hostName();
    std::ranges::replace(name, '/', '_');
    const std::string path = root + '/' + name;
    if (const std::string earlier = readLink(path); earlier.starts_with("host-") && !mentions(earlier, "/"))
        return root + '/' + earlier;
    for (const std::string& other : exists(path) ? std::vector<std::string>() : hostFoldersIn(root)) {
        if (readFile(fmt::format("{}/{}/host", root, other)).valueOr("").starts_with(runningHost()) &&
            (symlink(other.c_str(), path.c_str()) == 0 || errno == EEXIST))
            return root + '/' + other;
    }
    return path;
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

    paths.root = *root;
    paths.directory = paths.hostFolder = hostFolderIn(*root);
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

void StatePaths::markHostFolder() const {
    const std::string mark = runningHost() + machineId();
    if (!hostFolder.empty() && readFile(hostFolder + "/host").valueOr("") != mark)
        (void)writeAtomically(hostFolder + "/host", mark);
}

std::optional<std::string> StatePaths::otherHostsAdvice() const {
    std::vector<std::string> others;
    for (const std::string& name : hostFoldersIn(root)) {
        // One that names another machine is another's, as in a home that nodes share.
        const auto mark = readFile(fmt::format("{}/{}/host", root, name));
        if (root + '/' + name != hostFolder && (!mark || mark->ends_with('\n' + machineId())))
            others.push_back(name);
    }
    if (others.empty())
        return std::nullopt;
    return fmt::format("{0} also holds {1}. If that was this machine's name before, stop the engine, move {2} aside, "
                       "and run: ln -s {3} {2}",
                       root, abbreviated(join(others, ", "), 100), hostFolder, others.front());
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
