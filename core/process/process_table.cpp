#include "core/process/process_table.h"

#include "core/base/text.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <set>
#include <span>
#include <sys/ioctl.h>
#include <sys/stat.h>

// The headers of a portable build are too old to name these. The numbers are the same on every architecture.
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

namespace pitwall {

std::optional<ProcessInfo> readProcess(int pid) {
    const auto text = readFile(fmt::format("/proc/{}/stat", pid));
    // The name may itself hold spaces and brackets, so it ends at the last bracket.
    const auto nameEnd = text ? text->rfind(") ") : std::string::npos;
    if (nameEnd == std::string::npos)
        return std::nullopt;
    const auto nameStart = text->find('(') + 1;
    const auto fields = split(std::string_view(*text).substr(nameEnd + 2), ' ');
    // Numbered as in proc(5), where the state is field 3.
    const auto field = [&](std::size_t number) {
        return number - 3 < fields.size() ? parseInteger(fields[number - 3]).value_or(0) : 0;
    };
    return ProcessInfo{.pid = pid,
                       .startTicks = field(22),
                       .parent = static_cast<int>(field(4)),
                       .group = static_cast<int>(field(5)),
                       // A main thread that exits before the others also shows as Z.
                       .zombie = fields[0] == "Z" && field(20) <= 1,
                       .name = text->substr(nameStart, nameEnd - nameStart),
                       .cpuTime =
                           Duration((field(14) + field(15) + field(16) + field(17)) * 1000 / sysconf(_SC_CLK_TCK)),
                       .residentBytes = field(24) * sysconf(_SC_PAGESIZE),
                       .suspended = fields[0] == "T",
                       .blocked = fields[0] == "D",
                       .caughtSignals = static_cast<std::uint32_t>(field(34)),
                       .exitStatus = static_cast<int>(field(52))};
}

ProcessTable readAllProcesses() {
    ProcessTable table;
    for (const std::string& name : listDirectory("/proc")) {
        const auto pid = parseInteger(name);
        if (auto process = pid ? readProcess(static_cast<int>(*pid)) : std::nullopt)
            table.push_back(std::move(*process));
    }
    return table;
}

ProcessTable descendantsOf(int root, const ProcessTable& table, const std::function<bool(const ProcessInfo&)>& prune) {
    std::multimap<int, const ProcessInfo*> byParent;
    for (const ProcessInfo& process : table)
        byParent.emplace(process.parent, &process);

    ProcessTable found;
    for (std::vector<int> pending{root}; !pending.empty();) {
        const auto [first, last] = byParent.equal_range(pending.back());
        pending.pop_back();
        for (auto child = first; child != last; ++child) {
            if (!prune || !prune(*child->second)) {
                found.push_back(*child->second);
                pending.push_back(child->second->pid);
            }
        }
        // The table is not read in one instant, so with reused pids it could hold a cycle.
        byParent.erase(first, last);
    }
    return found;
}

ProcessTable readDescendants(int root, const std::function<bool(const ProcessInfo&)>& prune) {
    static const bool listsChildren = exists("/proc/thread-self/children");
    if (!listsChildren)
        return descendantsOf(root, readAllProcesses(), prune);

    ProcessTable found;
    std::set<int> seen;
    for (std::vector<int> pending{root}; !pending.empty();) {
        const std::string threads = fmt::format("/proc/{}/task", pending.back());
        pending.pop_back();
        // Each thread has children of its own.
        for (const std::string& thread : listDirectory(threads)) {
            for (const std::string& number :
                 split(readFile(fmt::format("{}/{}/children", threads, thread)).valueOr(""), ' ')) {
                const auto pid = static_cast<int>(parseInteger(number).value_or(0));
                auto child = pid > 0 && seen.insert(pid).second ? readProcess(pid) : std::nullopt;
                if (child && !prune(*child))
                    pending.push_back(found.emplace_back(std::move(*child)).pid);
            }
        }
    }
    return found;
}

std::optional<std::string> describeProcesses(const ProcessTable& processes) {
    constexpr std::size_t mostNamed = 3;
    std::vector<std::string> names;
    for (const ProcessInfo& process : std::span(processes).first(std::min(processes.size(), mostNamed))) {
        const std::string words =
            process.blocked ? "" : readFile(fmt::format("/proc/{}/cmdline", process.pid)).valueOr("");
        const std::string_view program = std::string_view(words).substr(0, words.find('\0'));
        const std::string command = abbreviated(words.substr(program.rfind('/') + 1), 60);
        names.push_back(fmt::format(
            "{} (pid {})", words.empty() ? printable(process.name) : std::string(trimmed(command)), process.pid));
    }
    if (processes.size() > mostNamed)
        names.push_back(fmt::format("and {} more", processes.size() - mostNamed));
    return names.empty() ? std::nullopt : std::optional(join(names, ", "));
}

bool isRunning(const ProcessInfo& process) {
    const auto current = readProcess(process.pid);
    return current && current->startTicks == process.startTicks && !current->zombie;
}

Fd openProcess(const ProcessInfo& process) {
    // The descriptor pins whichever process has the pid now; the start time then proves that it is the right one.
    Fd handle(static_cast<int>(syscall(SYS_pidfd_open, process.pid, 0)));
    const auto current = readProcess(process.pid);
    return current && current->startTicks == process.startTicks ? std::move(handle) : Fd();
}

std::optional<int> exitStatusOf(const ProcessInfo& process, const Fd& opened) {
    // Linux shows the status of another user's zombie as 0.
    struct stat owner {};
    if (const auto current = readProcess(process.pid);
        current && current->startTicks == process.startTicks && current->zombie &&
        (current->exitStatus != 0 ||
         (stat(fmt::format("/proc/{}", process.pid).c_str(), &owner) == 0 && owner.st_uid == geteuid())))
        return current->exitStatus;

    // struct pidfd_info and PIDFD_GET_INFO, which older headers lack.
    constexpr std::uint64_t exitWanted = 1U << 3;
    struct {
        std::uint64_t mask = exitWanted;
        std::uint64_t cgroup = 0;
        std::array<std::uint32_t, 11> ids{};
        std::int32_t exitStatus = 0;
    } info;
    const bool known =
        opened && ioctl(opened.get(), _IOWR(0xFF, 11, info), &info) == 0 && (info.mask & exitWanted) != 0;
    return known ? std::optional(info.exitStatus) : std::nullopt;
}

void signalProcess(const ProcessInfo& process, int signal) {
    if (const Fd handle = openProcess(process))
        syscall(SYS_pidfd_send_signal, handle.get(), signal, nullptr, 0);
    else if (isRunning(process))
        kill(process.pid, signal); // Before Linux 5.3.
}

bool hasVariable(int pid, std::string_view entry) {
    const auto block = readFile(fmt::format("/proc/{}/environ", pid));
    return block && ('\0' + *block).find('\0' + std::string(entry) + '\0') != std::string::npos;
}

std::optional<Bytes> proportionalMemory(int pid) {
    const auto text = readFile(fmt::format("/proc/{}/smaps_rollup", pid));
    const auto all = text ? kibibyteField(*text, "Pss") : std::nullopt;
    if (!all)
        return std::nullopt;
    // Mapped files can be dropped and read again, and the kernel's own limit would not end a job over them.
    return *all - kibibyteField(*text, "Pss_File").value_or(0);
}

std::optional<Bytes> kibibyteField(std::string_view text, std::string_view key) {
    for (const std::string& line : split(text, '\n')) {
        if (!line.starts_with(key) || line[key.size()] != ':')
            continue;
        const auto amount = parseInteger(split(trimmed(line.substr(key.size() + 1)), ' ').front());
        return amount ? std::optional(*amount * kibibyte) : std::nullopt;
    }
    return std::nullopt;
}

} // namespace pitwall
