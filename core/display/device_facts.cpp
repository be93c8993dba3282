#include "core/display/device_facts.h"

#include "core/base/json.h"
#include "core/model/timeline.h"

namespace pitwall {
namespace {

std::string slowdownText(const std::vector<Slowdown>& slowdowns) {
    constexpr std::array words{"the power cap", "heat", "the power brake", "the hardware"};
    std::vector<std::string> parts;
    for (const Slowdown slowdown : slowdowns)
        parts.emplace_back(words[static_cast<std::size_t>(slowdown)]);
    return parts.empty() ? "nothing" : join(parts, ", ");
}

} // namespace

std::vector<std::pair<std::string, std::string>> deviceFacts(const Device& device, TimePoint now) {
    auto facts = deviceDetails(device, now);
    // The details of all but a node begin with its id, which belongs beside the name.
    auto place = facts.emplace(facts.begin(), "Name", device.name) + (device.node ? 1 : 2);
    place =
        facts.emplace(place, "Health",
                      std::string(nameOf(device.health)) + (device.healthReason ? ": it " + *device.healthReason : ""));
    if (device.nextStep)
        facts.emplace(place + 1, "Next step", *device.nextStep);
    return facts;
}

std::vector<std::pair<std::string, std::string>> deviceDetails(const Device& device, TimePoint now) {
    const Readings& readings = device.readings;
    const MemoryErrors& errors = readings.errors;
    std::vector<std::pair<std::string, std::string>> facts;
    const auto add = [&](std::string_view label, const auto& value, auto format) {
        facts.emplace_back(label, value ? format(*value) : "n/a");
    };
    const auto as = [](Metric metric) { return [metric](double value) { return formatMetric(metric, value); }; };
    const auto number = [](std::int64_t value) { return std::to_string(value); };

    if (!device.node)
        facts.emplace_back("Id", device.id);
    facts.emplace_back("Takes jobs", device.quarantined ? "no: it is quarantined"
                                     : device.unavailableReason && device.unavailableReason == device.healthReason
                                         ? "no"
                                     : device.unavailableReason ? "no: it " + *device.unavailableReason
                                                                : "yes");
    add("Read", device.sampledAt, [&](TimePoint time) {
        return formatDuration(now - time) + " ago" +
               (device.source ? fmt::format(", from {}", titleOf(*device.source)) : "");
    });
    if (device.idleSince)
        facts.emplace_back("Idle for", formatDuration(now - *device.idleSince));
    if (device.host)
        facts.emplace_back("Where",
                           *device.host == device.target ? device.target : *device.host + " of " + device.target);
    if (!device.nodePartitions.empty())
        facts.emplace_back("Partitions", join(device.nodePartitions, ", "));
    if (device.node) {
        std::ranges::copy(nodeFacts(*device.node), std::back_inserter(facts));
        return facts;
    }
    facts.emplace_back("Utilisation", readings.utilizationText());
    facts.emplace_back("Memory", readings.memoryText());
    if (device.activity) {
        facts.emplace_back("Activity", activityText(*device.activity));
        add("HBM", readings.memoryTotalBytes, formatBytes);
        return facts;
    }
    const auto addIfKnown = [&](std::string_view label, const auto& value, auto format) {
        if (value)
            add(label, value, format);
    };
    if (device.unifiedMemory)
        facts.back().second += ", shared with the host";
    addIfKnown("Unexplained memory", device.unexplainedMemoryBytes,
               [&](Bytes bytes) { return formatBytes(bytes) + (device.memoryIgnored ? ", ignored" : ""); });
    add("Reserved memory", readings.memoryReservedBytes, formatBytes);
    for (const Metric metric : activityMetrics)
        addIfKnown(titleOf(metric), readingOf(readings, metric), as(metric));
    if (device.asleep)
        facts.emplace_back("Sensors", "not read while it sleeps");
    addIfKnown("Partition", device.partition,
               [&](int part) { return number(part) + "; the sensors are its whole card's"; });
    facts.emplace_back("Temperature", readings.temperatureText());
    addIfKnown("Junction", readings.junctionCelsius, as(Metric::Temperature));
    add("Slows down at", readings.slowdownCelsius, as(Metric::Temperature));
    add("Fan", readings.fanPercent, as(Metric::Utilization));
    facts.emplace_back("Power", readings.powerText());
    add("Power limit", readings.powerLimitWatts, as(Metric::Power));
    add("Clock", readings.smClockMhz, as(Metric::Clock));
    add("Memory clock", readings.memoryClockMhz, as(Metric::Clock));
    add("Slowed by", readings.slowdowns, slowdownText);
    add("Corrected errors", errors.corrected, number);
    add("Uncorrected errors", errors.uncorrected, number);
    add("Remapped rows", errors.remappedRows, [&](std::int64_t rows) {
        return number(rows) + (errors.remapPending == true ? ", more pending" : "") +
               (errors.remapFailed == true ? ", one failed" : "");
    });
    addIfKnown("Recovery action", readings.recoveryAction,
               [](RecoveryAction action) { return inWords(nameOf(action)); });
    addIfKnown("Fabric", readings.fabric, [](FabricState state) { return inWords(nameOf(state)); });
    if (!device.brokenPeers.empty())
        facts.emplace_back("Broken paths", "to " + counted(std::ssize(device.brokenPeers), "other card"));
    add("PCI address", device.pciBusId, std::identity());
    return facts;
}

} // namespace pitwall
