#include "core/system/identity.h"

#include "core/base/text.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <sched.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace pitwall {
namespace {

struct InheritedLimit {
    const char* name;
    decltype(RLIMIT_AS) resource;
    /// Its option of `ulimit`.
    char option;
};

constexpr auto inheritedLimits = std::to_array<InheritedLimit>({{"open_files", RLIMIT_NOFILE, 'n'},
                                                                {"stack", RLIMIT_STACK, 's'},
                                                                {"locked_memory", RLIMIT_MEMLOCK, 'l'},
                                                                {"core", RLIMIT_CORE, 'c'},
                                                                {"processes", RLIMIT_NPROC, 'u'},
                                                                {"address_space", RLIMIT_AS, 'v'},
                                                                {"data", RLIMIT_DATA, 'd'},
                                                                {"file_size", RLIMIT_FSIZE, 'f'},
                                                                {"cpu_time", RLIMIT_CPU, 't'}});

rlimit limitOn(decltype(RLIMIT_AS) resource) {
    rlimit limit{};
    getrlimit(resource, &limit);
    return limit;
}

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
    for (const auto& [name, resource, option] : inheritedLimits)
        traits.softLimits[name] = static_cast<std::int64_t>(limitOn(resource).rlim_cur);
    traits.niceness = getpriority(PRIO_PROCESS, 0);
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
    for (const auto& [name, wanted] : traits.softLimits) {
        const auto* known = std::ranges::find(inheritedLimits, name, &InheritedLimit::name);
        if (known == inheritedLimits.end())
            continue;
        rlimit limit = limitOn(known->resource);
        const rlim_t allowed = std::min(static_cast<rlim_t>(wanted), limit.rlim_max);
        if (std::exchange(limit.rlim_cur, allowed) != allowed)
            setrlimit(known->resource, &limit);
    }
    if (traits.niceness)
        setpriority(PRIO_PROCESS, 0, *traits.niceness);
    cpu_set_t allowed;
    std::memset(&allowed, traits.cpus.empty() ? 0xFF : 0, sizeof allowed);
    for (const int cpu : traits.cpus)
        CPU_SET(static_cast<std::size_t>(cpu), &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

std::vector<std::string> traitsOutOfReach(const ProcessTraits& traits) {
    std::vector<std::string> names;
    for (const auto& [name, resource, option] : inheritedLimits) {
        const auto wanted = traits.softLimits.find(name);
        if (wanted != traits.softLimits.end() && static_cast<rlim_t>(wanted->second) > limitOn(resource).rlim_max)
            names.push_back(fmt::format("ulimit -{}", option));
    }
    // Only root may become less nice, or one whose limit allows it.
    constexpr int nicest = 20;
    if (traits.niceness && traits.niceness < getpriority(PRIO_PROCESS, 0) && geteuid() != 0 &&
        static_cast<rlim_t>(nicest - *traits.niceness) > limitOn(RLIMIT_NICE).rlim_cur)
        names.emplace_back("niceness");
    return names;
}

void liftOwnLimits() {
    for (const auto resource : {RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_CPU}) {
        rlimit limit = limitOn(resource);
        // Programs that the engine runs may close every descriptor up to their limit, one by one.
        constexpr rlim_t enoughFiles = 4096;
        limit.rlim_cur = resource == RLIMIT_NOFILE ? std::max(limit.rlim_cur, std::min(limit.rlim_max, enoughFiles))
                                                   : limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

std::int64_t openFileLimit() {
    return static_cast<std::int64_t>(std::min<rlim_t>(limitOn(RLIMIT_NOFILE).rlim_cur, INT_MAX));
}

std::string siblingProgram(std::string_view name) {
    return absolutePath(name, parentDirectory(readLink("/proc/self/exe")));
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
