#include "core/targets/local/start_trouble.h"

#include "core/monitor/health_monitor.h"
#include "core/system/identity.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

/// For the stores, the clients, the idle supervisors and the rest. Each running job takes one more.
constexpr std::int64_t reservedFiles = 48;

} // namespace

StartTrouble::StartTrouble(HealthMonitor& health) : m_health(health), m_openFiles(openFileLimit()) {}

void StartTrouble::noteFailure(const std::string& problem) {
    const Duration now = steadyClock();
    if (now >= m_nextTry)
        m_pause = m_problem ? std::min<Duration>(2 * m_pause, 4s) : 500ms;
    m_nextTry = now + m_pause;
    m_problem = printable(problem);
}

void StartTrouble::noteStart() {
    // One that was on its way when another failed proves nothing.
    if (m_problem && steadyClock() >= m_nextTry)
        m_problem.reset();
}

JobCap StartTrouble::assess(std::size_t running, bool anyQueued) {
    if (!anyQueued && running == 0)
        m_problem.reset();
    JobCap cap;
    std::string remedy;
    if (m_problem) {
        cap = {running + (steadyClock() >= m_nextTry ? 1 : 0), *m_problem};
        remedy = "Jobs wait, and start by themselves once that is put right. Check the state folder's space and "
                 "permissions, and ulimit -n and -u. If Pitwall was moved, run 'pitwall engine stop'; jobs carry on.";
    } else if (const auto room = static_cast<std::size_t>(std::max<std::int64_t>(m_openFiles - reservedFiles, 1));
               room < cap.jobs) {
        cap = {room, fmt::format("The engine may open only {} files, so it runs {} at once", m_openFiles,
                                 counted(static_cast<std::int64_t>(room), "job"))};
        remedy = "Run 'pitwall engine stop', and then any command from a shell with a higher ulimit -n. Jobs carry on.";
    }
    const bool holdsUp = cap.reason && (m_problem || (anyQueued && running >= cap.jobs));
    m_health.setStartProblem(holdsUp ? cap.reason : std::nullopt, remedy);
    return cap;
}

} // namespace pitwall
