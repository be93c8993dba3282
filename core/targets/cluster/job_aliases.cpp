#include "core/targets/cluster/job_aliases.h"

namespace pitwall {

void JobAliases::recall(Store& store) {
    constexpr int mostRecalled = 2000;
    for (const JobRecord& job : store.jobsBefore(std::nullopt, mostRecalled)) {
        const auto& handover = job.detail().handover;
        if (handover && handover->id && job.batch->spec.targetName() == m_target)
            m_jobs.try_emplace(foreignJobId(m_target, *handover->id), job.id);
    }
}

void JobAliases::translate(ClusterState& state) {
    // A host whose state was wiped gives out the same ids again.
    for (const Job& other : state.others)
        m_jobs.erase(other.id);
    for (Device& device : state.devices) {
        for (JobId& holder : device.jobs)
            translate(holder);
        if (device.readings.processes) {
            for (DeviceProcess& process : *device.readings.processes)
                translate(process.job);
        }
    }
    for (Event& event : state.events)
        translate(event.job);
}

void JobAliases::translate(Timeline& timeline) const {
    for (Span& span : timeline.spans)
        translate(span.job);
}

void JobAliases::translate(JobId& job) const {
    if (const auto found = m_jobs.find(job); found != m_jobs.end())
        job = found->second;
}

void JobAliases::translate(std::optional<JobId>& job) const {
    if (job)
        translate(*job);
}

} // namespace pitwall
