#include "core/monitor/job_meter.h"

namespace pitwall {
namespace {

// Searching takes at most a thousandth of a CPU.
constexpr int restPerSearch = 1000;
constexpr Duration longestRest = std::chrono::seconds(60);

} // namespace

JobMeter::Members JobMeter::rereadMembers(const RunningJob& job, const Members& known) {
    std::set<int> pids(job.roots.begin(), job.roots.end());
    if (job.pid && known.empty())
        pids.insert(*job.pid);
    for (const auto& [pid, process] : known)
        pids.insert(pid);

    Members members;
    for (const int pid : pids) {
        const auto process = readProcess(pid);
        if (process && (!known.contains(pid) || known.at(pid).startTicks == process->startTicks))
            members.emplace(pid, *process);
    }
    return members;
}

JobMeter::Members JobMeter::findMembers(const RunningJob& job, const ProcessTable& table) {
    Members members;
    for (const int root : job.roots) {
        if (const auto process = std::ranges::find(table, root, &ProcessInfo::pid); process != table.end())
            members.emplace(root, *process);
        for (const ProcessInfo& process : descendantsOf(root, table))
            members.emplace(process.pid, process);
    }
    return members;
}

std::map<JobId, JobMeter::Reading> JobMeter::read(const std::vector<RunningJob>& jobs, Duration now) {
    const auto began = std::chrono::steady_clock::now();
    // A young job is still starting its workers, and would otherwise be measured without them.
    const bool anyNew =
        std::ranges::any_of(jobs, [this](const RunningJob& job) { return !m_members.contains(job.id); });
    const bool searches = !jobs.empty() && (now >= m_nextSearch || (anyNew && !m_searchedLastTime));
    const ProcessTable table = searches ? readAllProcesses() : ProcessTable();
    auto before = std::exchange(m_members, {});
    if (searches)
        m_sharedBytes.clear();

    std::map<JobId, Reading> readings;
    for (const RunningJob& job : jobs) {
        const Members& known = before[job.id];
        const Members& members = m_members[job.id] = searches ? findMembers(job, table) : rereadMembers(job, known);
        // A process that ends hands its time to whoever reaps it, so the sum does not drop.
        Duration spent{};
        for (const auto& [pid, process] : known)
            spent -= process.cpuTime;
        Reading& reading = readings[job.id];
        for (const auto& [pid, process] : members) {
            // One that was found late has used its time over an unknown stretch.
            if (known.contains(pid) || m_searchedLastTime)
                spent += process.cpuTime;
            if (pid == job.supervisor)
                continue;
            // Forked workers share most of their pages, which must count once.
            if (searches && members.size() > (job.supervisor ? 2U : 1U))
                m_sharedBytes[pid] = process.residentBytes - proportionalMemory(pid).value_or(process.residentBytes);
            reading.residentBytes =
                reading.residentBytes.value_or(0) + std::max<Bytes>(0, process.residentBytes - m_sharedBytes[pid]);
        }
        if (!known.empty() && spent >= Duration(0) && now > m_lastRead)
            reading.cpuPercent = 100 * toSeconds(spent) / toSeconds(now - m_lastRead);
    }
    if (searches)
        m_nextSearch =
            now + std::min(longestRest,
                           std::chrono::floor<Duration>((std::chrono::steady_clock::now() - began) * restPerSearch));
    m_searchedLastTime = searches;
    m_lastRead = now;
    return readings;
}

} // namespace pitwall
