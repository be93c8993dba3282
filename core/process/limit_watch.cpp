#include "core/process/limit_watch.h"

#include <algorithm>
#include <csignal>

namespace pitwall {

bool LimitWatch::exceedsMemory(const ProcessTable& tree, Duration now) {
    Bytes resident = 0;
    for (const ProcessInfo& process : tree)
        resident += process.residentBytes;
    const Bytes limit = m_limits.memoryBytes.value_or(0);
    const bool isFirstLook = m_resident == 0;
    m_isNearLimit =
        resident - std::exchange(m_resident, resident) > limit / 100 || resident > limit / 10 * 8 || isFirstLook;
    if (!m_limits.memoryBytes || resident <= *m_limits.memoryBytes || now < m_nextExactMeasure)
        return false;

    // Forked data loaders share most of their pages, so the cheap sum overstates; only the exact one may end a job.
    const Duration cpuBefore = cpuClock();
    Bytes exact = 0;
    for (const ProcessInfo& process : tree)
        exact += proportionalMemory(process.pid).value_or(0);
    m_nextExactMeasure = now + 10 * (cpuClock() - cpuBefore);
    return exact > *m_limits.memoryBytes;
}

void LimitWatch::throttle(const ProcessTable& tree, Duration now) {
    if (!m_limits.cpus)
        return;
    Duration cpuTime{};
    for (const ProcessInfo& process : tree)
        cpuTime += process.cpuTime;
    // The sum drops when an orphan is reaped and takes its time with it.
    const Duration used = std::max(Duration(0), cpuTime - std::exchange(m_cpuTime, cpuTime));
    const double earned = toSeconds(now - std::exchange(m_lastLook, now)) * *m_limits.cpus;
    m_creditSeconds = std::min(m_creditSeconds + earned - toSeconds(used), toSeconds(interval) * *m_limits.cpus);

    const bool pause = m_creditSeconds < 0;
    if (pause || m_paused) {
        for (const ProcessInfo& process : tree)
            signalProcess(process, pause ? SIGSTOP : SIGCONT);
    }
    m_paused = pause;
}

} // namespace pitwall
