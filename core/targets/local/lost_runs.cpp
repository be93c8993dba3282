#include "core/targets/local/lost_runs.h"

#include "core/process/attempt_record.h"
#include "core/system/file.h"

#include <unistd.h>

#include <algorithm>

namespace pitwall {
namespace {

ProcessTable processesOf(const AttemptRecord& record) {
    ProcessTable processes;
    if (record.phase == RunPhase::Ended || record.phase == RunPhase::DeviceBusy)
        return processes;
    if (record.pid && record.startTicks)
        processes.push_back({*record.pid, *record.startTicks});
    if (const auto supervisor = readProcess(record.supervisorPid.value_or(0));
        supervisor && supervisor->name.starts_with("pitwall-"))
        processes.push_back(*supervisor);
    return processes;
}

} // namespace

LostRuns::LostRuns(const StatePaths& paths, Store& store) {
    for (const std::string& name : listDirectory(paths.recordDirectory())) {
        const auto id = parseJobId(name.substr(0, name.find('.')));
        const auto job = id ? store.job(*id) : std::nullopt;
        if (!job || job->detail().progress.causeKind != CauseKind::DamagedRecord)
            continue;
        Run run{job->id, paths.recordDirectory() + '/' + name};
        run.processes = processesOf(readAttemptRecord(run.recordPath).value_or(AttemptRecord()));
        const DeviceIds& devices = job->detail().progress.devices;
        if (!devices.empty() || job->batch->damaged || !job->batch->spec.usesDevices())
            run.devices = devices;
        m_runs.push_back(std::move(run));
    }
}

Inventory LostRuns::withheldFrom(Inventory inventory) {
    for (Run& run : m_runs) {
        std::erase_if(run.processes, std::not_fn(isRunning));
        if (run.processes.empty())
            unlink(run.recordPath.c_str());
    }
    std::erase_if(m_runs, [](const Run& run) { return run.processes.empty(); });
    for (const Run& run : m_runs) {
        for (PoolDevice& entry : inventory.devices) {
            if (run.devices && std::ranges::count(*run.devices, entry.device.id) == 0)
                continue;
            entry.device.schedulable = entry.takesShares = false;
            entry.device.unavailableReason = fmt::format("is kept for the lost job {}, which still runs as process {}",
                                                         toString(run.job), run.processes.front().pid);
            entry.blockingPids.clear();
        }
    }
    return inventory;
}

} // namespace pitwall
