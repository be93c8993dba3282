#include "core/devices/intel/intel_reader.h"

#include "core/devices/sysfs/sysfs_gpus.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

constexpr Duration shortestPowerInterval(500);

/// Cards differ in which of their numbered sensors work, and one that does not reads zero.
std::optional<double> firstWorking(SystemFiles& files, const std::string& hwmon,
                                   std::initializer_list<const char*> names, double divisor) {
    for (const char* name : names) {
        if (const auto value = files.scaled(fmt::format("{}/{}", hwmon, name), divisor); value > 0)
            return value;
    }
    return std::nullopt;
}

} // namespace

void IntelReader::discover(SystemFiles& files) {
    auto listing = files.list(drmFolder);
    if (listing == m_listing)
        return;
    std::vector<Slot> slots;
    for (const DrmCard& card : findDrmCards(files, {"i915", "xe"})) {
        const std::string name = pciName(card.pciId).value_or("GPU " + card.pciId);
        slots.push_back({card,
                         {.id = "Intel-" + card.address,
                          .vendor = Vendor::Intel,
                          .name = name.starts_with("Intel") ? name : "Intel " + name,
                          .pciBusId = card.address,
                          .integrated = card.address.ends_with(":00:02.0")}});
    }
    m_seesNvidia =
        std::ranges::any_of(slots, [](const Slot& slot) { return slot.device.integrated; }) && hasNvidiaCard(files);
    m_slots = std::move(slots);
    m_listing = std::move(listing);
}

void IntelReader::readSensors(SystemFiles& files, const DrmCard& card, Duration now, Readings& readings) {
    readings.smClockMhz = files.scaled(card.folder + "/gt_act_freq_mhz", 1);
    if (!readings.smClockMhz)
        readings.smClockMhz = files.scaled(card.folder + "/device/tile0/gt0/freq0/act_freq", 1);
    const auto hwmon = findHwmon(files, card.folder + "/device");
    if (!hwmon)
        return;
    readings.temperatureCelsius = firstWorking(files, *hwmon, {"temp1_input", "temp2_input"}, 1e3);
    readings.powerLimitWatts = firstWorking(files, *hwmon, {"power1_max", "power2_max", "power1_cap"}, 1e6);

    const auto joules = firstWorking(files, *hwmon, {"energy1_input", "energy2_input"}, 1e6);
    Meter& meter = m_meters[card.address];
    if (!joules || !meter.joules || joules < meter.joules)
        meter = {joules, now};
    else if (now - meter.readAt >= shortestPowerInterval)
        meter = {joules, now, (*joules - *meter.joules) / toSeconds(now - meter.readAt)};
    readings.powerWatts = meter.watts;
}

void IntelReader::takeClients(const std::vector<DrmClient>& clients, Device& device) {
    Readings& readings = device.readings;
    auto& processes = readings.processes.emplace();
    std::map<std::string, double> busy;
    for (const DrmClient& client : clients) {
        DeviceProcess& process = processes.emplace_back(
            DeviceProcess{.pid = client.pid, .memoryBytes = device.integrated ? client.hostBytes : client.cardBytes});
        process.compute = client.computes && !(client.draws && isSmall(process, readings));
        m_owners.fill(process);
        for (const auto& [engine, share] : client.busy)
            busy[engine] += share;
    }
    // Other users' work cannot be seen, so the load of a desktop alone would pass for that of an idle card.
    if (std::ranges::none_of(processes, &DeviceProcess::compute))
        return;
    for (const auto& [engine, share] : busy)
        readings.utilizationPercent = std::clamp(100 * share, readings.utilizationPercent.value_or(0), 100.0);
}

DeviceSample IntelReader::sample(SystemFiles& files, Duration now) {
    discover(files);
    DeviceSample sample{.driver = {DriverState::Ready}, .seesDiscreteGpu = m_seesNvidia};
    std::map<std::string, std::string> addresses;
    for (auto [card, device] : m_slots) {
        if (isWithheld(files, card.folder + "/device"))
            continue;
        device.index = static_cast<int>(sample.cards.size());
        device.sampledAt = wallClock();
        device.asleep = isAsleep(files, card.folder + "/device");
        if (device.asleep) {
            m_meters.erase(card.address);
        } else {
            readSensors(files, card, now, device.readings);
            addDeviceFiles(addresses, files, card.folder + "/device", card.address);
        }
        sample.cards.push_back({.device = std::move(device), .computeMode = ComputeMode::OneProcess});
    }
    auto clients = m_clients.read(files, addresses, now);
    for (SampledDevice& card : sample.cards)
        takeClients(clients[card.device.pciBusId.value()], card.device);
    return sample.cards.empty() ? DeviceSample{SysfsGpus::absentDriver(Vendor::Intel)} : sample;
}

} // namespace pitwall
