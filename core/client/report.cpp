#include "core/client/report.h"

#include "core/client/job_listing.h"
#include "core/protocol/health_messages.h"
#include "core/protocol/machine_messages.h"

namespace pitwall {

void writeExport(Client& client, const std::vector<JobId>& selection, const TextSink& sink) {
    Machine machine = client.call(MachineRequest{}).orThrow();
    const std::string frame = displayJson(Report{.pitwallVersion = PITWALL_VERSION,
                                                 .exportedAt = wallClock(),
                                                 .hostName = machine.hostName,
                                                 .simulated = machine.simulated,
                                                 .devices = std::move(machine.devices),
                                                 .events = client.call(EventsRequest{}).orThrow().events});
    // The jobs take the place of its first list, which is empty.
    const std::size_t place = frame.find("[]", frame.find("\n  \"jobs\""));
    sink(frame.substr(0, place));
    writeJobs(client, {}, {selection.begin(), selection.end()}, "  ", sink);
    sink(frame.substr(place + 2) + '\n');
}

} // namespace pitwall
