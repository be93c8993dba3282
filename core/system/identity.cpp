#include "core/system/identity.h"

#include "core/model/text.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

namespace pitwall {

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

Submitter ownSubmitter() {
    const mode_t mask = umask(077);
    umask(mask);
    return {ownEnvironment(), mask};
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
