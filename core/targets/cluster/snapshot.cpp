#include "core/targets/cluster/snapshot.h"

#include "core/targets/cluster/slots.h"

#include <algorithm>
#include <unistd.h>

namespace pitwall {
namespace {

// Both must fit into one frame, with room to spare.
constexpr std::size_t mostJobs = 50'000;
constexpr std::size_t mostDevices = 20'000;

auto likenessOf(const Job& job) {
    return std::tie(job.state, job.name, job.waitingReason, job.warning, job.progress.devices, job.progress.startedAt);
}

} // namespace

std::vector<JobId> TargetSnapshot::take(ClusterState& survey, const std::map<JobId, JobId>& ours) {
    m_status = {m_status.target,
                wallClock(),
                std::nullopt,
                survey.nodeCount,
                {},
                std::move(survey.offers),
                std::move(survey.facts),
                std::move(survey.noJobsReason)};
    if (survey.others.size() > mostJobs || survey.devices.size() > mostDevices) {
        m_status.facts["Left out"] = fmt::format("All beyond {} jobs and {} devices", mostJobs, mostDevices);
        std::ranges::stable_partition(survey.others, [](const Job& job) { return job.own || isActive(job.state); });
        survey.others.resize(std::min(survey.others.size(), mostJobs));
        survey.devices.resize(std::min(survey.devices.size(), mostDevices));
    }
    m_devices = std::move(survey.devices);
    for (Device& device : m_devices) {
        for (JobId& holder : device.jobs)
            holder = ours.contains(holder) ? ours.at(holder) : holder;
    }

    std::vector<JobId> changed;
    std::map<JobId, Job> present;
    for (Job& job : survey.others) {
        if (const auto before = m_jobs.extract(job.id); !before || likenessOf(before.mapped()) != likenessOf(job))
            changed.push_back(job.id);
        job.logPath = m_paths.jobLog(job.id);
        present.emplace(job.id, std::move(job));
    }
    std::ranges::copy(clear(), std::back_inserter(changed));
    m_jobs = std::move(present);
    return changed;
}

std::vector<JobId> TargetSnapshot::clear() {
    std::vector<JobId> gone;
    for (const auto& [id, job] : std::exchange(m_jobs, {})) {
        unlink(job.logPath.c_str());
        gone.push_back(id);
    }
    return gone;
}

std::vector<JobId> TargetSnapshot::takeSilence(const std::string& problem) {
    m_status.problem = problem;
    for (Device& device : m_devices) {
        makeUnavailable(device, "cannot be reached", Health::Unknown);
        device.readings = {};
        device.activity.reset();
        device.quarantined = false;
        device.nextStep = problem;
    }
    std::vector<JobId> changed;
    for (auto& [id, job] : m_jobs) {
        if (!isFinished(job.state) && std::exchange(job.state, JobState::Unknown) != JobState::Unknown) {
            job.waitingReason.reset();
            changed.push_back(id);
        }
    }
    return changed;
}

void merge(Timeline& timeline, Timeline other) {
    for (Series& series : timeline.series) {
        const Series* source = other.step > Duration() ? other.find(series.key) : nullptr;
        for (std::size_t index = 0; source && index < series.mean.size(); ++index) {
            const auto step = static_cast<std::size_t>((timeline.timeOf(index) - other.from) / other.step);
            for (const auto values : {&Series::minimum, &Series::mean, &Series::maximum})
                (series.*values)[index] = step < (source->*values).size() ? (source->*values)[step] : std::nullopt;
        }
    }
    std::ranges::move(other.spans, std::back_inserter(timeline.spans));
    std::ranges::stable_sort(timeline.spans, {}, &Span::from);
}

} // namespace pitwall
