#include "core/display/summaries.h"

namespace pitwall {

std::string summaryOf(const HostReadings& host) {
    const std::string cpu = host.cpuPercent ? fmt::format("CPU {:.0f} % of {}", *host.cpuPercent, host.cpuCount)
                                            : counted(host.cpuCount, "CPU");
    return host.memoryUsedBytes && host.memoryTotalBytes
               ? cpu + " · RAM " + formatShare(*host.memoryUsedBytes, *host.memoryTotalBytes)
               : cpu;
}

std::string summaryOf(const QueueSummary& queue) {
    if (queue.active + queue.queued + queue.held == 0)
        return "Nothing running";
    std::vector<std::string> parts{fmt::format("{} running", queue.active)};
    if (queue.queued > 0)
        parts.push_back(fmt::format("{} queued", queue.queued));
    if (queue.held > 0)
        parts.push_back(fmt::format("{} held", queue.held));
    if (queue.timeToClear && *queue.timeToClear >= std::chrono::seconds(1))
        parts.push_back("queue clears in about " + formatDuration(*queue.timeToClear));
    return join(parts, " · ");
}

std::string summaryOf(const TargetStatus& status, TimePoint now) {
    if (status.problem)
        return status.polledAt ? "last seen " + formatDuration(now - *status.polledAt) + " ago" : "unreachable";
    if (!status.polledAt)
        return "connecting";
    if (status.noJobsReason)
        return "watched only";
    const auto waiting =
        std::ranges::count_if(status.queued, [](const QueuedResource& each) { return each.state != "ACTIVE"; });
    return counted(status.nodeCount, "node") + (waiting > 0 ? fmt::format(" · {} queued", waiting) : "");
}

std::string summaryOf(const DaskStatus& cluster) {
    const std::string wanted = cluster.size.isFixed() ? fmt::format("{} wanted", cluster.size.most)
                                                      : fmt::format("{} to {}", cluster.size.least, cluster.size.most);
    if (!cluster.counts)
        return fmt::format("no answer from its scheduler yet ({})", wanted);
    return fmt::format("{} ({}) · {}, {} pending", counted(cluster.counts->workers, "worker"), wanted,
                       counted(cluster.counts->tasks, "task"), cluster.counts->pending);
}

std::string deviceSummary(const Machine& machine) {
    std::map<std::string, int> countByName;
    for (const Device& device : machine.devices) {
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
