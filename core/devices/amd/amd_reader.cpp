#include "core/devices/amd/amd_reader.h"

#include "core/devices/sysfs/drm_cards.h"
#include "core/devices/sysfs/sysfs_gpus.h"
#include "core/system/file.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

// It outweighs anything else, as NVLink does.
constexpr int xgmiCloseness = 100;

std::string folderOf(const std::string& address) {
    return fmt::format("{}/{}", pciFolder, address);
}

/// libdrm's list tells apart the products that share a chip, by lines like "73BF,\tC0,\tAMD Radeon RX 6900 XT".
std::optional<std::string> marketingName(const std::string& pciId, const std::string& revision) {
    const std::string start =
        lowercased(fmt::format("{},\t{},\t", split(pciId, ':').back(), split(revision, 'x').back()));
    for (const std::string& line : split(readFile("/usr/share/libdrm/amdgpu.ids").valueOr(""), '\n')) {
        if (lowercased(line).starts_with(start))
            return line.substr(start.size());
    }
    return std::nullopt;
}

std::string nameOfCard(SystemFiles& files, const std::string& address, const std::string& pciId) {
    std::string name = files.text(folderOf(address) + "/product_name");
    if (name.empty()) {
        const auto marketed = marketingName(pciId, files.text(folderOf(address) + "/revision"));
        name = marketed ? *marketed : pciName(pciId).value_or("GPU " + pciId);
    }
    return abbreviated(name.starts_with("AMD") ? name : "AMD " + name, 80);
}

std::optional<Bytes> vramOf(SystemFiles& files, const std::string& address) {
    return isAsleep(files, folderOf(address)) ? std::nullopt
                                              : files.integer(folderOf(address) + "/mem_info_vram_total");
}

Device deviceFor(SystemFiles& files, const KfdNode& node, const std::vector<KfdNode>& all) {
    const auto parts = std::ranges::count(all, node.address, &KfdNode::address);
    Device device{.vendor = Vendor::Amd, .name = nameOfCard(files, node.address, node.pciId), .pciBusId = node.address};
    // The runtime refuses a UUID that is not unique.
    device.id = node.uuid && std::ranges::count(all, node.uuid, &KfdNode::uuid) == 1
                    ? *node.uuid
                    : fmt::format("AMD-{}{}", node.address.substr(0, node.address.size() - 1), node.partition);
    if (parts > 1 || node.partition > 0) {
        device.partition = node.partition;
        device.name += " partition";
    }
    // Unless the firmware has set more aside, an APU is offered the host's memory. The two sizes of a card differ a
    // little.
    const auto vram = vramOf(files, node.address);
    device.unifiedMemory = vram ? node.memoryBytes > *vram + *vram / 8 : node.isApu();
    device.integrated = node.isApu() || device.unifiedMemory;
    return device;
}

Device deviceFor(SystemFiles& files, const DrmCard& card) {
    const std::string folder = folderOf(card.address);
    const auto vram = vramOf(files, card.address);
    // Its unique id cannot be read while it sleeps, and two ids would book it twice.
    return {.id = "AMD-" + card.address,
            .vendor = Vendor::Amd,
            .name = nameOfCard(files, card.address, card.pciId),
            .pciBusId = card.address,
            .integrated = vram && *vram <= 2 * gibibyte && !files.has(folder + "/mem_info_vram_vendor")};
}

DriverStatus readyDriver(SystemFiles& files, bool hasKfd) {
    DriverStatus driver{DriverState::Ready};
    // Only the module that comes with ROCm has a version. The kernel's own has none.
    if (const std::string version = files.text("/sys/module/amdgpu/version"); !version.empty())
        driver.version = printable(version);
    if (!hasKfd || (files.has("/dev") && !files.has("/dev/kfd")))
        driver.caveat = "There is no /dev/kfd, so ROCm cannot use these cards. A container needs --device /dev/kfd.";
    else if (files.access("/dev/kfd") == SystemFiles::Access::Denied)
        driver.caveat = "This user may not open /dev/kfd. Join the render group, log in again and stop the engine.";
    return driver;
}

} // namespace

bool AmdReader::discover(SystemFiles& files) {
    std::string generation = kfdGeneration(files) + join(files.list(drmFolder), " ");
    if (generation == m_generation &&
        std::ranges::all_of(m_unread, [&](const std::string& path) { return files.text(path).empty(); }))
        return true;
    std::vector<std::string> unread;
    const auto nodes = readKfdNodes(files, unread);
    if (!nodes)
        return false;
    std::vector<Slot> slots;
    for (const KfdNode& node : *nodes)
        slots.push_back({{deviceFor(files, node, *nodes)}, node});
    for (const DrmCard& card : findDrmCards(files, {"amdgpu"})) {
        if (std::ranges::count(*nodes, card.address, &KfdNode::address) > 0)
            continue;
        SampledDevice& added = slots.emplace_back(Slot{{deviceFor(files, card)}}).card;
        added.outOfReach = !nodes->empty();
        if (added.outOfReach)
            added.unavailable = "is not offered to this user by ROCm's driver";
    }
    m_seesNvidia = std::ranges::any_of(slots, [](const Slot& slot) { return slot.card.device.integrated; }) &&
                   hasNvidiaCard(files);
    m_slots = std::move(slots);
    m_unread = std::move(unread);
    m_generation = std::move(generation);
    return true;
}

/// The runtime skips a node whose device file it is not given, and the rest move up.
std::vector<AmdReader::Slot> AmdReader::reachableSlots(SystemFiles& files) const {
    // A copy of /sys alone says nothing of them.
    const bool knowsDeviceFiles = files.has("/dev");
    std::vector<Slot> slots;
    for (const Slot& slot : m_slots) {
        const auto access = slot.node && knowsDeviceFiles ? files.access("/dev/dri/" + slot.node->renderNode)
                                                          : SystemFiles::Access::Granted;
        if (access == SystemFiles::Access::Absent ||
            (!slot.node && isWithheld(files, folderOf(slot.card.device.pciBusId.value()))))
            continue;
        SampledDevice& card = slots.emplace_back(slot).card;
        card.device.index = static_cast<int>(slots.size()) - 1;
        if (access == SystemFiles::Access::Denied)
            card.unavailable =
                fmt::format("needs the right to open /dev/dri/{}, which the render group has", slot.node->renderNode);
    }
    for (Slot& from : slots) {
        for (const Slot& to : slots)
            from.card.closeness.push_back(!from.node || !to.node                   ? 0
                                          : from.node->address == to.node->address ? 2 * xgmiCloseness
                                          : from.node->hasXgmiTo(*to.node)         ? xgmiCloseness
                                                                                   : 0);
    }
    return slots;
}

DeviceSample AmdReader::sample(SystemFiles& files, Duration now) {
    if (!discover(files))
        return {{.state = DriverState::Unreadable,
                 .problem = "The AMD driver does not answer for its list of cards. See what dmesg says.",
                 .trouble = DriverTrouble::Hung}};
    std::vector<Slot> slots = reachableSlots(files);
    if (slots.empty())
        return {SysfsGpus::absentDriver(Vendor::Amd)};

    DeviceSample sample{.driver = readyDriver(files, slots.front().node.has_value()), .seesDiscreteGpu = m_seesNvidia};
    auto processes = readKfdProcesses(files);
    std::map<std::string, AmdSensors::Result> sensed;
    for (auto& [card, node] : slots) {
        Device& device = card.device;
        const std::string address = device.pciBusId.value();
        if (!sensed.contains(address))
            sensed.emplace(address, m_sensors[address].read(files, folderOf(address), now));
        const AmdSensors::Result& result = sensed.at(address);
        Readings& readings = device.readings = result.readings;
        device.asleep = result.asleep;
        device.sampledAt = wallClock();
        if (result.silent) {
            card.fault = CardFault::CannotOpen;
            card.faultDetail = "it is powered but none of its sensors answers";
        }
        if (node && processes && parseInteger(node->gpuId))
            readings.processes = (*processes)[node->gpuId];
        if (node && (device.partition || device.unifiedMemory || !readings.memoryTotalBytes))
            readings.memoryTotalBytes = node->memoryBytes;
        if (device.partition || device.unifiedMemory)
            readings.memoryUsedBytes = device.partition ? readings.memoryOfProcesses() : result.gttUsedBytes;
        sample.cards.push_back(std::move(card));
    }
    return sample;
}

void AmdReader::completeProcesses(DeviceSample& sample, SystemFiles& files, Duration now) {
    sample.foreignPids = isInPidNamespace();
    std::map<std::string, std::string> addresses;
    for (const SampledDevice& card : sample.cards) {
        if (const Device& device = card.device; !device.asleep && !device.partition)
            addDeviceFiles(addresses, files, folderOf(device.pciBusId.value()), *device.pciBusId);
    }
    auto clients = m_clients.read(files, addresses, now);
    for (SampledDevice& card : sample.cards) {
        const auto& ofCard = clients[card.device.pciBusId.value()];
        auto& processes = card.device.readings.processes;
        if (!processes && ofCard.empty())
            continue;
        for (DeviceProcess& process : processes ? *processes : processes.emplace())
            m_owners.fillIfItHolds(process, {"/dev/kfd"});
        for (const DrmClient& client : ofCard) {
            const Bytes memory = card.device.unifiedMemory ? client.hostBytes : client.cardBytes;
            const auto known = std::ranges::find_if(
                *processes, [&](const DeviceProcess& process) { return process.name && process.pid == client.pid; });
            if (known == processes->end()) {
                m_owners.fill(
                    processes->emplace_back(DeviceProcess{.pid = client.pid, .compute = false, .memoryBytes = memory}));
                continue;
            }
            known->memoryBytes = std::max(known->memoryBytes.value_or(0), memory);
            known->compute = !client.draws || !isSmall(*known, card.device.readings);
        }
    }
}

} // namespace pitwall
