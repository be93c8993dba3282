#include "core/model/machine.h"

#include <fmt/format.h>

namespace pitwall {

std::string HostReadings::text() const {
    const std::string cpu =
        cpuPercent ? fmt::format("CPU {:.0f} % of {}", *cpuPercent, cpuCount) : counted(cpuCount, "CPU");
    return memoryUsedBytes && memoryTotalBytes ? cpu + " · RAM " + formatShare(*memoryUsedBytes, *memoryTotalBytes)
                                               : cpu;
}

std::string Settings::applicationXidsText() const {
    return applicationXids.empty() ? "none" : fmt::format("{}", fmt::join(applicationXids, ","));
}

std::string QueueSummary::text() const {
    if (active + queued + held == 0)
        return "Nothing running";
    std::vector<std::string> parts{fmt::format("{} running", active)};
    if (queued > 0)
        parts.push_back(fmt::format("{} queued", queued));
    if (held > 0)
        parts.push_back(fmt::format("{} held", held));
    if (timeToClear && *timeToClear >= std::chrono::seconds(1))
        parts.push_back("queue clears in about " + formatDuration(*timeToClear));
    return join(parts, " · ");
}

std::string Machine::deviceSummary() const {
    std::map<std::string, int> countByName;
    for (const Device& device : devices) {
        if (!device.slice && device.target == localTarget)
            ++countByName[device.name];
    }
    std::vector<std::string> parts;
    parts.reserve(countByName.size());
    for (const auto& [name, count] : countByName)
        parts.push_back(fmt::format("{} × {}", count, name));
    return join(parts, ", ");
}

} // namespace pitwall
