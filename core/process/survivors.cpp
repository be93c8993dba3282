#include "core/process/survivors.h"

#include "core/process/job_output.h"
#include "core/system/state_paths.h"

#include <algorithm>
#include <csignal>

namespace pitwall {
namespace {

bool isIn(const ProcessInfo& process, const ProcessTable& table) {
    return std::ranges::any_of(table, [&](const ProcessInfo& other) {
        return other.pid == process.pid && other.startTicks == process.startTicks;
    });
}

} // namespace

Survivors::Survivors(std::string token, const AttemptRecord& record, StopPolicy policy)
    : m_marker(tokenVariable + ('=' + std::move(token))),
      m_leader{.pid = record.pid.value_or(0), .startTicks = record.startTicks.value_or(0)}, m_processes{m_leader},
      m_policy(std::move(policy)), m_leaderHandle(std::make_shared<const Fd>(openProcess(m_leader))) {
    search();
    // The supervisor may have died while it had them paused for a CPU limit.
    for (const ProcessInfo& process : m_processes)
        signalProcess(process, SIGCONT);
}

void Survivors::search() {
    const ProcessTable table = readAllProcesses();
    ProcessTable found;
    for (const ProcessInfo& process : table) {
        if (isIn(process, found) || !(isIn(process, m_processes) || hasVariable(process.pid, m_marker)))
            continue;
        found.push_back(process);
        const auto known = [&](const ProcessInfo& below) {
            return isIn(below, found) || below.name.starts_with("pitwall-") || below.name == JobOutput::standbyName;
        };
        std::ranges::move(descendantsOf(process.pid, table, known), std::back_inserter(found));
    }
    std::erase_if(found, [](const ProcessInfo& process) { return process.zombie; });
    m_processes = std::move(found);
}

void Survivors::stop(Duration grace) {
    if (m_stop)
        return m_stop->shorten(grace);
    search();
    m_stop.emplace(m_processes, leader(), m_policy.signalOrDefault(), grace);
}

void Survivors::signal(int number) {
    search();
    signalMainPrograms(m_processes, leader(), number);
}

void Survivors::lookAgain() {
    if (!m_stop && leader())
        return;
    search();
    if (!m_exitStatus && !leader())
        m_exitStatus = exitStatusOf(m_leader, *m_leaderHandle);
    if (m_leader.pid != 0 && !m_stop && !m_processes.empty()) {
        if (m_policy.waitsForBackground) {
            // How these end is never learnt.
            m_leaderHandle = std::make_shared<const Fd>();
            m_leader = {};
            m_exitStatus.reset();
            return;
        }
        m_leftovers = describeProcesses(mainPrograms(m_processes, std::nullopt));
        stop(m_policy.graceOrDefault());
    }
    if (m_stop)
        m_stop->press(m_processes);
}

} // namespace pitwall
