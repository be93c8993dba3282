#pragma once

#include "core/client/client.h"
#include "core/model/device.h"
#include "core/model/event.h"
#include "core/system/file.h"

namespace pitwall {

inline constexpr int reportVersion = 1;

/// The exported document.
struct Report {
    int schemaVersion = reportVersion;
    std::string pitwallVersion;
    TimePoint exportedAt;
    std::string hostName;
    bool simulated = false;
    std::vector<Job> jobs;
    std::vector<Device> devices;
    std::vector<Event> events;

    static void describe(auto& self, auto&& key) {
        key("schema_version", self.schemaVersion);
        key("pitwall_version", self.pitwallVersion);
        key("exported_at", self.exportedAt);
        key("host_name", self.hostName);
        key("simulated", self.simulated);
        key("jobs", self.jobs);
        key("devices", self.devices);
        key("events", self.events);
    }
};

/// With the selected jobs, or with all of them if there is no selection. Throws ErrorException.
void writeExport(Client& client, const std::vector<JobId>& selection, const TextSink& sink);

} // namespace pitwall
