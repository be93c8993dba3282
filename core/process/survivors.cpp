#include "core/process/survivors.h"

#include "core/model/job.h"
#include "core/system/state_paths.h"

#include <algorithm>
#include <csignal>

namespace pitwall {
namespace {

bool isAmong(const ProcessInfo& process, const ProcessTable& table) {
    return std::ranges::any_of(table, [&](const ProcessInfo& other) {
        return other.pid == process.pid && other.startTicks == process.startTicks;
    });
}

bool isRunning(const ProcessInfo& process) {
    const auto current = readProcess(process.pid);
    return current && current->startTicks == process.startTicks && !current->zombie;
}

} // namespace

Survivors::Survivors(std::string token, const AttemptRecord& record)
    : m_marker(tokenVariable + ('=' + std::move(token))),
      m_leader{.pid = record.pid.value_or(0), .startTicks = record.startTicks.value_or(0)}, m_processes{m_leader} {
    search();
    // The supervisor may have died while it had them paused for a CPU limit.
    signalAll(SIGCONT);
}

void Survivors::search() {
    const ProcessTable table = readAllProcesses();
    ProcessTable found;
    for (const ProcessInfo& process : table) {
        if (isAmong(process, found) || !(isAmong(process, m_processes) || hasVariable(process.pid, m_marker)))
            continue;
        found.push_back(process);
        const auto known = [&](const ProcessInfo& below) {
            return isAmong(below, found) || below.name.starts_with("pitwall-");
        };
        std::ranges::move(descendantsOf(process.pid, table, known), std::back_inserter(found));
    }
    std::erase_if(found, [](const ProcessInfo& process) { return process.zombie; });
    m_processes = std::move(found);
}

void Survivors::signalAll(int signal) const {
    for (const ProcessInfo& process : m_processes)
        signalProcess(process, signal);
}

void Survivors::stop(Duration grace) {
    if (!m_killAt) {
        search();
        signalAll(SIGTERM);
        signalAll(SIGCONT);
    }
    m_killAt = std::min(m_killAt.value_or(Duration::max()), steadyClock() + grace);
}

void Survivors::lookAgain() {
    if (!m_killAt && isRunning(m_leader))
        return;
    search();
    if (m_leader.pid != 0 && !m_killAt)
        stop(defaultGrace);
    if (m_killAt && steadyClock() >= *m_killAt)
        signalAll(SIGKILL);
}

} // namespace pitwall
