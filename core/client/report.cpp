#include "core/client/report.h"

#include "core/client/job_listing.h"
#include "core/protocol/health_messages.h"
#include "core/protocol/machine_messages.h"

#include <algorithm>
#include <set>

namespace pitwall {

Result<std::vector<Job>> allJobs(Client& client) {
    return tryCall([&] { return jobsIn(listJobs(client, {}).orThrow()); });
}

Result<std::string> reportText(Client& client, const std::vector<JobId>& selection) {
    return tryCall([&] {
        Machine machine = client.call(MachineRequest{}).orThrow();
        Report report{.pitwallVersion = PITWALL_VERSION,
                      .exportedAt = wallClock(),
                      .hostName = machine.hostName,
                      .simulated = machine.simulated,
                      .jobs = allJobs(client).orThrow(),
                      .devices = std::move(machine.devices),
                      .events = client.call(EventsRequest{}).orThrow().events};
        if (const std::set wanted(selection.begin(), selection.end()); !wanted.empty())
            std::erase_if(report.jobs, [&](const Job& job) { return !wanted.contains(job.id); });
        return displayJson(report) + '\n';
    });
}

} // namespace pitwall
