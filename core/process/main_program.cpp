#include "core/process/main_program.h"

#include "core/base/shell_script.h"
#include "core/base/text.h"
#include "core/process/terminal_holder.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <map>

namespace pitwall {
namespace {

/// For `tee` to pass on the last of what the main program wrote.
constexpr Duration flushingTime(50);

class ProcessTree {
public:
    enum class Role { Program, Shell, Launcher };

    ProcessTree(const ProcessTable& table, std::optional<int> leader) {
        std::set<int> pids;
        for (const ProcessInfo& process : table) {
            if (!process.zombie && pids.insert(process.pid).second)
                m_children[process.parent].push_back(&process);
        }
        for (const ProcessInfo& process : table) {
            if (!process.zombie && (leader ? process.pid == leader : !pids.contains(process.parent)))
                m_roots.push_back(&process);
            if (process.name == terminalHolderName && !m_children[process.pid].empty())
                m_clientInputs.insert(inputOf(*m_children[process.pid].front()));
        }
    }

    /// From the top down. `visit` gets each process with its role, and returns whether to go on to its children.
    void walk(const std::function<bool(const ProcessInfo&, Role)>& visit) {
        std::set<int> seen;
        std::vector<const ProcessInfo*> pending = m_roots;
        for (std::size_t next = 0; next < pending.size(); ++next) {
            const ProcessInfo& process = *pending[next];
            if (seen.insert(process.pid).second && visit(process, roleOf(process)))
                std::ranges::copy(m_children[process.pid], std::back_inserter(pending));
        }
    }

    /// As `tee` does, which ends by itself once the stage before it has.
    bool isLaterStage(const ProcessInfo& process) const {
        const std::string input = inputOf(process);
        return input.starts_with("pipe:") && !m_clientInputs.contains(input);
    }

private:
    static std::string inputOf(const ProcessInfo& process) {
        return readLink(fmt::format("/proc/{}/fd/0", process.pid));
    }

    Role roleOf(const ProcessInfo& process) {
        if (m_children[process.pid].empty())
            return Role::Program;
        // A script's process has the script's name.
        const std::string program = readLink(fmt::format("/proc/{}/exe", process.pid));
        if (isShell(program) || fileName(program) == "busybox")
            return Role::Shell;
        return isAmong(process.name, {"timeout", "time", terminalHolderName}) || startsRanks(process) ? Role::Launcher
                                                                                                      : Role::Program;
    }

    /// Launchers pass a signal to each rank's whole group, or allow only seconds. They are known by the variables that
    /// they add for their ranks, which DeepSpeed starts through a second launcher.
    bool startsRanks(const ProcessInfo& process, int depth = 2) {
        const int own = launcherMarksOf(process);
        return std::ranges::any_of(m_children[process.pid], [&](const ProcessInfo* child) {
            return launcherMarksOf(*child) > own || (depth > 1 && startsRanks(*child, depth - 1));
        });
    }

    int launcherMarksOf(const ProcessInfo& process) {
        const auto [entry, isNew] = m_marks.try_emplace(process.pid, 0);
        if (isNew && !process.blocked) {
            const std::string block = '\0' + readFile(fmt::format("/proc/{}/environ", process.pid)).valueOr("");
            for (const char* name : {"TORCHELASTIC_RUN_ID=", "CROSS_RANK=", "ACCELERATE_DYNAMO_BACKEND="})
                entry->second += mentions(block, '\0' + std::string(name)) ? 1 : 0;
        }
        return entry->second;
    }

    std::map<int, std::vector<const ProcessInfo*>> m_children;
    std::vector<const ProcessInfo*> m_roots;
    std::map<int, int> m_marks;
    /// The pipes through which `pitwall shell` passes its own input on.
    std::set<std::string> m_clientInputs;
};

using Role = ProcessTree::Role;

} // namespace

ProcessTable mainPrograms(const ProcessTable& tree, std::optional<int> leader) {
    ProcessTable programs;
    ProcessTree(tree, leader).walk([&](const ProcessInfo& process, Role role) {
        if (role == Role::Program)
            programs.push_back(process);
        return role != Role::Program;
    });
    return programs;
}

void signalMainPrograms(const ProcessTable& tree, std::optional<int> leader, int signal) {
    ProcessTable handlers;
    ProcessTable shells;
    ProcessTable others;
    // Until it runs its command, a shell's child has the shell's name and handlers, and must not stand in for it.
    const auto isForkOfShell = [&](const ProcessInfo& child) {
        return std::ranges::any_of(
            shells, [&](const ProcessInfo& shell) { return shell.pid == child.parent && shell.name == child.name; });
    };
    ProcessTree processes(tree, leader);
    processes.walk([&](const ProcessInfo& process, Role role) {
        if (role != Role::Launcher && process.catches(signal))
            (role == Role::Shell || isForkOfShell(process) ? shells : handlers).push_back(process);
        else if (role == Role::Program && !processes.isLaterStage(process))
            others.push_back(process);
        return role != Role::Program;
    });
    // Every bash catches these two for itself.
    if (signal == SIGINT || signal == SIGCHLD)
        shells.clear();
    for (const ProcessInfo& process : !handlers.empty() ? handlers : !shells.empty() ? shells : others)
        signalProcess(process, signal);
}

GracefulStop::GracefulStop(const ProcessTable& tree, std::optional<int> leader, int signal, Duration grace)
    : m_killAt(steadyClock() + grace) {
    if (grace == Duration(0))
        return;
    // A shell gets the signal before its command does, or it would go on to the next.
    std::vector<std::pair<ProcessInfo, int>> receivers;
    ProcessTree processes(tree, leader);
    processes.walk([&](const ProcessInfo& process, Role role) {
        const bool handles = process.catches(signal) && (role != Role::Shell || signal != SIGINT);
        if (role == Role::Launcher || (!handles && processes.isLaterStage(process)))
            return true;
        receivers.emplace_back(process, role == Role::Shell && !handles ? SIGTERM : signal);
        if (role == Role::Program || handles)
            m_awaited.push_back(process);
        return role == Role::Shell || !handles;
    });
    for (const auto& [process, sent] : receivers) {
        signalProcess(process, sent);
        if (sent == SIGTERM)
            m_askedToEnd.insert(process.pid);
    }
    for (const ProcessInfo& process : tree)
        signalProcess(process, SIGCONT);
}

void GracefulStop::shorten(Duration grace) {
    m_killAt = std::min(m_killAt, steadyClock() + grace);
}

void GracefulStop::press(const ProcessTable& tree) {
    const Duration now = steadyClock();
    std::erase_if(m_awaited, [](const ProcessInfo& process) { return !isRunning(process); });
    if (m_awaited.empty() && !m_restAt)
        m_restAt = now + flushingTime;

    // A new process whose parent lives may be part of the clean-up, and is left until the deadline.
    std::set<int> living;
    for (const ProcessInfo& process : tree) {
        if (!process.zombie)
            living.insert(process.pid);
    }
    const bool isFirstRound = m_restAt && now >= m_restAt && !std::exchange(m_restWasAsked, true);
    for (const ProcessInfo& process : tree) {
        if (now >= m_killAt)
            signalProcess(process, SIGKILL);
        else if ((isFirstRound || (m_restWasAsked && !living.contains(process.parent))) &&
                 m_askedToEnd.insert(process.pid).second)
            signalProcess(process, SIGTERM);
    }
}

} // namespace pitwall
