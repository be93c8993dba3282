#include "core/process/cgroup.h"

#include "core/base/text.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

// A cgroup that hands controllers to its children may hold no process itself, so Pitwall's own move into this child.
constexpr std::string_view servicesLeaf = "/pitwall-services";
// A child that is still starting shares the supervisor's memory, and the kernel would kill both for a tiny limit.
constexpr Bytes leastMemoryMax = 8 * mebibyte;
constexpr std::int64_t cpuPeriodMicroseconds = 100'000;

std::vector<std::string> wordsOf(const std::string& path) {
    auto text = readFile(path);
    if (!text)
        return {};
    std::ranges::replace(*text, '\n', ' ');
    return split(trimmed(*text), ' ');
}

bool namesBothControllers(const std::string& path) {
    const auto names = wordsOf(path);
    return std::ranges::count(names, "cpu") > 0 && std::ranges::count(names, "memory") > 0;
}

bool writeControl(const std::string& path, std::string_view value) {
    const Fd file = openFile(path, O_WRONLY);
    return file && writeAll(file.get(), value);
}

bool enter(const std::string& cgroup) {
    return writeControl(cgroup + "/cgroup.procs", "0");
}

} // namespace

Result<std::string> ownCgroup() {
    const auto memberships = readFile("/proc/self/cgroup");
    if (memberships && exists("/sys/fs/cgroup/cgroup.controllers")) {
        for (const std::string& line : split(*memberships, '\n')) {
            if (line.starts_with("0::"))
                return absolutePath("/sys/fs/cgroup" + line.substr(3), "/");
        }
    }
    return failure("this system does not use cgroup v2");
}

Result<std::string> prepareJobCgroups(const std::string& own) {
    const std::string root = own.ends_with(servicesLeaf) ? parentDirectory(own) : own;
    if (!namesBothControllers(root + "/cgroup.controllers") || access((root + "/cgroup.procs").c_str(), W_OK) != 0)
        return failure("the engine's cgroup is not delegated to you with the cpu and memory controllers");
    if (namesBothControllers(root + "/cgroup.subtree_control"))
        return root;
    if (wordsOf(root + "/cgroup.procs") != std::vector{std::to_string(getpid())})
        return failure("the engine shares its cgroup with other programs");

    const std::string leaf = root + std::string(servicesLeaf);
    mkdir(leaf.c_str(), 0755);
    if (!enter(leaf) || !writeControl(root + "/cgroup.subtree_control", "+cpu +memory"))
        return systemFailure("the engine's cgroup cannot be divided");
    return root;
}

JobCgroup::JobCgroup(std::string path) : m_path(std::move(path)) {
    mkdir(m_path.c_str(), 0755);
}

JobCgroup::~JobCgroup() {
    rmdir(m_path.c_str());
}

bool JobCgroup::startWithin(const std::function<void()>& start, const HostAmounts& limits) {
    const auto home = ownCgroup();
    const bool entered = home && enter(m_path);
    start();
    // The limits come only after this process has left, or a small one would end the supervisor too.
    if (!entered || !enter(*home))
        return false;

    bool applied = true;
    if (limits.cpus) {
        const auto quota = std::max<std::int64_t>(1000, std::llround(*limits.cpus * cpuPeriodMicroseconds));
        applied = writeControl(m_path + "/cpu.max", fmt::format("{} {}", quota, cpuPeriodMicroseconds));
    }
    if (limits.memoryBytes) {
        writeControl(m_path + "/memory.swap.max", "0"); // Absent where there is no swap accounting.
        applied = applied && writeControl(m_path + "/memory.oom.group", "1") &&
                  writeControl(m_path + "/memory.max", std::to_string(std::max(*limits.memoryBytes, leastMemoryMax))) &&
                  *limits.memoryBytes >= leastMemoryMax;
    }
    return applied;
}

bool JobCgroup::ranOutOfMemory() const {
    const auto words = wordsOf(m_path + "/memory.events");
    const auto happened = [&](std::string_view event) {
        const auto name = std::ranges::find(words, event);
        return words.end() - name > 1 && name[1] != "0";
    };
    // A kill with no "oom" of its own was the whole machine running out.
    return happened("oom") && happened("oom_kill");
}

} // namespace pitwall
