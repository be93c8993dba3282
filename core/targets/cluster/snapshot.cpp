#include "core/targets/cluster/snapshot.h"

#include "core/targets/cluster/log_copy.h"
#include "core/targets/cluster/slots.h"

#include <algorithm>
#include <unistd.h>

namespace pitwall {
namespace {

// Both must fit into one frame, with room to spare.
constexpr std::size_t mostJobs = 50'000;
constexpr std::size_t mostDevices = 20'000;

auto likenessOf(const Job& job) {
    return std::tie(job.state, job.name, job.waitingReason, job.progress.warning, job.progress.devices,
                    job.progress.startedAt);
}

void markUnread(Device& device, const char* reason) {
    makeUnavailable(device, reason, Health::Unknown);
    device.readings = {};
    device.activity.reset();
    device.quarantined = false;
    device.unread = false;
    device.idleSince.reset();
}

} // namespace

void dropRecorded(ClusterState& state, const std::set<std::string>& liveTokens, const TargetSnapshot& snapshot) {
    std::erase_if(state.others, [&](const Job& job) {
        const auto token = state.tokens.find(job.id);
        return token != state.tokens.end() &&
               (liveTokens.contains(token->second) || (isFinished(job.state) && !snapshot.jobs.contains(job.id)));
    });
}

std::vector<JobId> takeState(TargetSnapshot& snapshot, ClusterState& state, const StatePaths& paths) {
    snapshot.status = {snapshot.status.target,
                       wallClock(),
                       std::nullopt,
                       state.nodeCount,
                       {},
                       std::move(state.offers),
                       std::move(state.facts),
                       state.site.noJobsReason};
    if (state.others.size() > mostJobs || state.devices.size() > mostDevices) {
        snapshot.status.facts["Left out"] = fmt::format("All beyond {} jobs and {} devices", mostJobs, mostDevices);
        std::ranges::stable_partition(state.others, [](const Job& job) { return job.own || isActive(job.state); });
        state.others.resize(std::min(state.others.size(), mostJobs));
        state.devices.resize(std::min(state.devices.size(), mostDevices));
    }
    snapshot.devices = std::move(state.devices);
    snapshot.touch();

    std::vector<JobId> changed;
    std::map<JobId, Job> present;
    for (Job& job : state.others) {
        if (const auto before = snapshot.jobs.extract(job.id);
            !before || likenessOf(before.mapped()) != likenessOf(job))
            changed.push_back(job.id);
        job.logPath = paths.jobLog(job.id);
        present.emplace(job.id, std::move(job));
    }
    std::ranges::copy(clearJobs(snapshot), std::back_inserter(changed));
    snapshot.jobs = std::move(present);
    return changed;
}

std::vector<JobId> clearJobs(TargetSnapshot& snapshot) {
    std::vector<JobId> gone;
    for (const auto& [id, job] : std::exchange(snapshot.jobs, {})) {
        if (unlink(job.logPath.c_str()) == 0)
            forgetCursor(job.logPath);
        gone.push_back(id);
    }
    return gone;
}

void dropReadings(TargetSnapshot& snapshot) {
    snapshot.touch();
    for (Device& device : snapshot.devices) {
        if (device.readings.utilizationPercent || device.readings.memoryUsedBytes)
            markUnread(device, "is on a target that is slow to answer");
    }
}

std::vector<JobId> takeSilence(TargetSnapshot& snapshot, const std::string& problem) {
    snapshot.status.problem = problem;
    snapshot.touch();
    for (Device& device : snapshot.devices) {
        markUnread(device, "cannot be reached");
        device.nextStep = problem;
    }
    std::vector<JobId> changed;
    for (auto& [id, job] : snapshot.jobs) {
        if (!isFinished(job.state) && std::exchange(job.state, JobState::Unknown) != JobState::Unknown) {
            job.waitingReason.reset();
            changed.push_back(id);
        }
    }
    return changed;
}

} // namespace pitwall
