#pragma once

#include "core/client/client.h"
#include "core/protocol/health_messages.h"

namespace pitwall {

/// The exported document for a range of time.
struct HistoryReport {
    int schemaVersion = 1;
    std::string pitwallVersion;
    TimePoint exportedAt;
    std::string hostName;
    bool simulated = false;
    /// As they were at the export, to say what the ids stand for.
    std::vector<Device> devices;
    std::vector<Event> events;
    Timeline timeline;

    static void describe(auto& self, auto&& key) {
        key("schema_version", self.schemaVersion);
        key("pitwall_version", self.pitwallVersion);
        key("exported_at", self.exportedAt);
        key("host_name", self.hostName);
        key("simulated", self.simulated);
        key("devices", self.devices);
        key("events", self.events);
        Timeline::describe(self.timeline, key);
    }
};

/// Every series of the host, the devices and `jobs`. Without a step it is as fine as the size of a request allows.
Result<HistoryReport> historyReport(Client& client, TimePoint from, TimePoint to, std::optional<Duration> step = {},
                                    const std::vector<JobId>& jobs = {});

} // namespace pitwall
