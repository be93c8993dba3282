#include "core/system/identity.h"

#include "core/base/text.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <sched.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstring>

namespace pitwall {
namespace {

// The ones that people raise in their shells for training jobs.
constexpr std::array inheritedLimits{std::pair("open_files", RLIMIT_NOFILE), std::pair("stack", RLIMIT_STACK),
                                     std::pair("locked_memory", RLIMIT_MEMLOCK), std::pair("core", RLIMIT_CORE)};

} // namespace

Environment ownEnvironment() {
    Environment environment;
    for (char** entry = environ; *entry; ++entry)
        environment.emplace_back(*entry);
    return environment;
}

std::optional<std::string> ownVariable(const char* name) {
    const char* value = std::getenv(name);
    return value && *value ? std::optional<std::string>(value) : std::nullopt;
}

ProcessTraits ownTraits() {
    ProcessTraits traits{.umask = umask(077)};
    umask(traits.umask);
    for (const auto& [name, resource] : inheritedLimits) {
        if (rlimit limit{}; getrlimit(resource, &limit) == 0)
            traits.softLimits[name] = static_cast<std::int64_t>(limit.rlim_cur);
    }
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) < sysconf(_SC_NPROCESSORS_ONLN)) {
        for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
            if (CPU_ISSET(cpu, &allowed))
                traits.cpus.push_back(static_cast<int>(cpu));
        }
    }
    return traits;
}

Submitter ownSubmitter() {
    return {ownEnvironment(), ownTraits()};
}

void takeOn(const ProcessTraits& traits) {
    umask(traits.umask);
    for (const auto& [name, resource] : inheritedLimits) {
        const auto wanted = traits.softLimits.find(name);
        if (rlimit limit{}; wanted != traits.softLimits.end() && getrlimit(resource, &limit) == 0) {
            limit.rlim_cur = std::min(static_cast<rlim_t>(wanted->second), limit.rlim_max);
            setrlimit(resource, &limit);
        }
    }
    cpu_set_t allowed;
    std::memset(&allowed, traits.cpus.empty() ? 0xFF : 0, sizeof allowed);
    for (const int cpu : traits.cpus)
        CPU_SET(static_cast<std::size_t>(cpu), &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

std::string siblingProgram(std::string_view name) {
    std::array<char, PATH_MAX> path;
    const auto size =
        static_cast<std::size_t>(std::max<ssize_t>(readlink("/proc/self/exe", path.data(), path.size()), 0));
    return absolutePath(name, parentDirectory({path.data(), size}));
}

std::string hostName() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), HOST_NAME_MAX);
    return name.data();
}

const std::string& bootId() {
    static const std::string id = [] {
        const auto text = readFile("/proc/sys/kernel/random/boot_id");
        return text ? std::string(trimmed(*text)) : std::string();
    }();
    return id;
}

std::string randomToken() {
    std::array<std::uint64_t, 2> bits{};
    if (getentropy(bits.data(), sizeof bits) != 0)
        throw ErrorException(systemFailure("Cannot get random numbers"));
    return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

} // namespace pitwall
