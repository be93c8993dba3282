#include "core/display/prometheus_text.h"

#include "core/base/text.h"

#include <cmath>
#include <fmt/format.h>
#include <set>

namespace pitwall {
namespace {

struct LabelledDevice {
    const Device& device;
    PrometheusLabels labels;

    PrometheusLabels with(const PrometheusLabels& more) const {
        PrometheusLabels all = labels;
        all.insert(all.end(), more.begin(), more.end());
        return all;
    }
};

struct ReadingFamily {
    const char* name;
    const char* help;
    std::optional<double> (*read)(const Readings&);
};

std::optional<double> ratioOf(std::optional<double> percent) {
    return percent ? std::optional(*percent / 100) : std::nullopt;
}

std::optional<double> bytesOf(std::optional<Bytes> bytes) {
    return bytes ? std::optional(static_cast<double>(*bytes)) : std::nullopt;
}

constexpr std::array readingFamilies{
    ReadingFamily{"device_utilization_ratio", "The share of the time in which the device ran a kernel.",
                  [](const Readings& readings) { return ratioOf(readings.utilizationPercent); }},
    ReadingFamily{"device_memory_used_bytes", "The device's memory that is in use.",
                  [](const Readings& readings) { return bytesOf(readings.memoryUsedBytes); }},
    ReadingFamily{"device_memory_total_bytes", "All of the device's memory.",
                  [](const Readings& readings) { return bytesOf(readings.memoryTotalBytes); }},
    ReadingFamily{"device_temperature_celsius", "The device's temperature.",
                  [](const Readings& readings) { return readings.temperatureCelsius; }},
    ReadingFamily{"device_power_watts", "The power that the device draws.",
                  [](const Readings& readings) { return readings.powerWatts; }}};

std::vector<LabelledDevice> labelledDevices(const Machine& machine) {
    std::vector<LabelledDevice> all;
    std::set<PrometheusLabels> taken;
    for (const Device& device : machine.devices) {
        const std::string number = device.number();
        const std::string node = device.host.value_or(device.node ? number : machine.hostName);
        PrometheusLabels labels{
            {"target", device.target}, {"node", node}, {"device", number.substr(number.rfind('/') + 1)}};
        // node_exporter drops a series that comes twice, and Cloud TPU nodes of two zones can share a name.
        if (!taken.insert(labels).second)
            labels.back().second = device.id;
        all.push_back({device, std::move(labels)});
    }
    return all;
}

} // namespace

std::string prometheusSeries(std::string_view name, const PrometheusLabels& labels) {
    std::string series(name);
    for (const auto& [label, value] : labels) {
        series += fmt::format("{}{}=\"", series.size() == name.size() ? '{' : ',', label);
        for (const char character : printable(value)) {
            if (character == '"' || character == '\\')
                series += '\\';
            series += character;
        }
        series += '"';
    }
    return labels.empty() ? series : series + '}';
}

void PrometheusText::beginFamily(std::string_view name, std::string_view type, std::string_view help) {
    m_family = name;
    m_unwrittenHeader = fmt::format("# HELP pitwall_{0} {1}\n# TYPE pitwall_{0} {2}\n", name, help, type);
}

void PrometheusText::add(const PrometheusLabels& labels, std::optional<double> value) {
    if (value && std::isfinite(*value))
        addSeries(prometheusSeries(m_family, labels), *value);
}

void PrometheusText::addSeries(std::string_view series, double value) {
    m_text += std::exchange(m_unwrittenHeader, {});
    fmt::format_to(std::back_inserter(m_text), "pitwall_{} {}\n", series, value);
}

void addDeviceFamilies(PrometheusText& text, const Machine& machine, const DeviceExtras& extras) {
    const auto devices = labelledDevices(machine);
    text.beginFamily("device_info", "gauge", "What the device is.");
    for (const LabelledDevice& each : devices) {
        const Device& device = each.device;
        text.add(each.with({{"uuid", device.id},
                            {"kind", std::string(nameOf(device.kind))},
                            {"model", device.name},
                            {"simulated", device.simulated ? "true" : "false"}}),
                 1);
    }
    text.beginFamily("device_job_info", "gauge", "A job that holds the device.");
    for (const LabelledDevice& each : devices) {
        for (const JobId job : each.device.jobs)
            text.add(each.with({{"job_id", toString(job)}, {"user", extras.owners.at(job)}}), 1);
    }
    text.beginFamily("device_health", "gauge", "1 for the device's present health, and 0 for each other.");
    for (const LabelledDevice& each : devices) {
        for (const std::string_view state : enumNames(Health()))
            text.add(each.with({{"state", std::string(state)}}), state == nameOf(each.device.health) ? 1 : 0);
    }
    for (const ReadingFamily& family : readingFamilies) {
        text.beginFamily(family.name, "gauge", family.help);
        for (const auto& [device, labels] : devices)
            text.add(labels, family.read(device.readings));
    }
    text.beginFamily("device_energy_joules_total", "counter", "The device's power, added up while the engine has run.");
    for (const auto& [device, labels] : devices) {
        if (const auto energy = extras.joules.find(device.id); energy != extras.joules.end())
            text.add(labels, std::round(energy->second));
    }
}

void addTargetFamilies(PrometheusText& text, const Machine& machine) {
    text.beginFamily("target_up", "gauge", "Whether the target answered when it was last asked.");
    text.add({{"target", std::string(localTarget)}}, 1);
    for (const TargetStatus& status : machine.targets)
        text.add({{"target", status.target.name}}, status.polledAt && !status.problem ? 1 : 0);
    text.beginFamily("target_last_poll_timestamp_seconds", "gauge", "When the target last answered.");
    text.add({{"target", std::string(localTarget)}}, toSeconds(machine.time.time_since_epoch()));
    for (const TargetStatus& status : machine.targets) {
        if (status.polledAt)
            text.add({{"target", status.target.name}}, toSeconds(status.polledAt->time_since_epoch()));
    }
}

} // namespace pitwall
