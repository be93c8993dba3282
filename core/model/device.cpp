#include "core/model/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace pitwall {
namespace {

constexpr const char* notAvailable = "n/a";

std::string withUnit(std::optional<double> value, std::string_view unit) {
    return value ? fmt::format("{:.0f} {}", *value, unit) : notAvailable;
}

} // namespace

std::string DeviceProcess::summary() const {
    std::vector<std::string> facts{owner.value_or("owner unknown"), fmt::format("pid {}", pid)};
    if (memoryBytes)
        facts.push_back(formatBytes(*memoryBytes));
    if (idle && *idle >= std::chrono::seconds(1))
        facts.push_back("idle " + formatDuration(*idle));
    return printable(fmt::format("{} ({})", name.value_or("a process"), join(facts, ", ")));
}

const std::vector<DeviceProcess>& Readings::knownProcesses() const {
    static const std::vector<DeviceProcess> none;
    return processes ? *processes : none;
}

std::optional<Bytes> Readings::memoryOfProcesses() const {
    std::optional<Bytes> total = processes ? std::optional<Bytes>(0) : std::nullopt;
    for (const DeviceProcess& process : knownProcesses())
        total = total && process.memoryBytes ? std::optional(*total + *process.memoryBytes) : std::nullopt;
    return total;
}

std::string Readings::utilizationText() const {
    return withUnit(utilizationPercent, "%");
}

std::string Readings::memoryText() const {
    return memoryUsedBytes && memoryTotalBytes ? formatShare(*memoryUsedBytes, *memoryTotalBytes) : notAvailable;
}

std::string Readings::temperatureText() const {
    return withUnit(temperatureCelsius, "°C");
}

std::string Readings::powerText() const {
    return withUnit(powerWatts, "W");
}

std::string_view activityText(ChipActivity activity) {
    return std::to_array<std::string_view>({"idle", "in use", "in use, no metrics", "metrics unreachable"})
        .at(static_cast<std::size_t>(activity));
}

std::string_view titleOf(ReadingSource source) {
    return std::to_array<std::string_view>({"the sampler in your job", "inside your pod", "the site's Prometheus",
                                            "Ray's dashboard", "its driver, over SSH", "the host's engine"})
        .at(static_cast<std::size_t>(source));
}

std::string Device::label() const {
    if (host)
        return fmt::format("{} {} {}{}", *host, isGpu() ? "GPU" : "TPU", index,
                           slice ? fmt::format(":{}", *slice) : "");
    return node ? number() : isGpu() ? "GPU " + number() : fmt::format("TPU {}", index);
}

std::string Device::number() const {
    if (node)
        return node->shortName();
    return fmt::format("{}{}{}{}", host ? *host + '/' : "", isGpu() ? "" : "tpu", index,
                       slice ? fmt::format(":{}", *slice) : "");
}

bool Device::answersTo(std::string_view text) const {
    if (!isGpu() || host)
        return text == number() || text == id;
    constexpr std::size_t uuidPrefixLength = std::string_view("GPU-").size();
    return text == number() || text == std::to_string(index) ||
           (text.size() > uuidPrefixLength && id.starts_with(text));
}

std::string_view titleOf(Vendor vendor) {
    return std::to_array<std::string_view>({"NVIDIA", "AMD", "Intel", "Google"}).at(static_cast<std::size_t>(vendor));
}

const Device* findDevice(const std::vector<Device>& devices, std::string_view id) {
    const auto found = std::ranges::find(devices, id, &Device::id);
    return found == devices.end() ? nullptr : &*found;
}

std::string deviceNumbers(const std::vector<std::string>& ids, const std::vector<Device>& devices) {
    std::set<std::string> unmatched(ids.begin(), ids.end());
    std::vector<std::string> parts;
    const Device* runStart = nullptr;
    const Device* previous = nullptr;
    for (const Device& device : devices) {
        if (unmatched.erase(device.id) == 0)
            continue;
        if (previous && !previous->slice && !device.slice && !device.node && previous->kind == device.kind &&
            previous->host == device.host && device.index == previous->index + 1) {
            parts.back() = fmt::format("{}–{}", runStart->number(), device.index);
        } else {
            parts.push_back(device.number());
            runStart = &device;
        }
        previous = &device;
    }
    for (const std::string& id : unmatched)
        parts.push_back(abbreviated(id.substr(id.rfind('/') + 1), 13));
    return join(parts, ", ");
}

} // namespace pitwall
