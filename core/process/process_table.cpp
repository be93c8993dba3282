#include "core/process/process_table.h"

#include "core/base/text.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <map>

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
                       .residentBytes = field(24) * sysconf(_SC_PAGESIZE)};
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

void signalProcess(const ProcessInfo& process, int signal) {
    // The descriptor pins whichever process has the pid now; the start time then proves that it is the right one.
    const Fd handle(static_cast<int>(syscall(SYS_pidfd_open, process.pid, 0)));
    const auto current = readProcess(process.pid);
    if (!current || current->startTicks != process.startTicks)
        return;
    if (handle)
        syscall(SYS_pidfd_send_signal, handle.get(), signal, nullptr, 0);
    else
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
