#include "core/devices/nvml/nvml_reader.h"

#include "core/devices/nvml/nvml_processes.h"
#include "core/process/process_table.h"

#include <fmt/format.h>

#include <climits>
#include <dlfcn.h>

#include <algorithm>

namespace pitwall {
namespace {

constexpr const char* libraryName = "libnvidia-ml.so.1";
constexpr int maxXidsPerSample = 1000;
constexpr Duration slowSensorInterval = std::chrono::seconds(5);

template <class Pointer>
void resolve(void* library, const char* symbol, Pointer& address) {
    address = reinterpret_cast<Pointer>(dlsym(library, symbol));
}

template <class Call>
std::optional<std::string> askText(Call call) {
    std::array<char, nvml::textSize + 1> text{};
    return call(text.data(), nvml::textSize) == nvml::success ? std::optional(printable(text.data())) : std::nullopt;
}

/// NVML gives neither version while they differ, so they are taken from the kernel and from the library's file name.
std::string bothVersions(const nvml::Api& api) {
    constexpr std::string_view stem = ".so.";
    Dl_info library{};
    std::array<char, PATH_MAX> path{};
    if (dladdr(reinterpret_cast<void*>(api.init.address), &library) == 0 || !realpath(library.dli_fname, path.data()))
        return {};
    const std::string_view file = path.data();
    const auto kernel = readFile("/sys/module/nvidia/version");
    const std::string_view version = file.substr(std::min(file.rfind(stem), file.size() - stem.size()) + stem.size());
    return fmt::format(" (library {}, module {})", version.size() > 1 ? printable(version) : "unknown",
                       kernel ? printable(trimmed(*kernel)) : "unknown");
}

/// GB10 and Jetson have no memory of their own, and their drivers give no figure for it, or the host's.
bool hasUnifiedMemory(const Device& card) {
    const auto words = split(card.name, ' ');
    return std::ranges::any_of(words, [](const std::string& word) {
        return isAmong(word, {"GB10", "Thor", "Orin", "Xavier", "Tegra", "Jetson", "(nvgpu)"});
    });
}

void readUnifiedMemory(Readings& readings) {
    readings.memoryTotalBytes = kibibyteField(readFile("/proc/meminfo").valueOr(""), "MemTotal");
    readings.memoryReservedBytes.reset();
    readings.memoryUsedBytes = readings.memoryOfProcesses();
}

} // namespace

void NvmlReader::recordInto(std::vector<DriverCall>& calls) {
#define PITWALL_RECORD(member, ...) m_api.member.record = &calls;
    PITWALL_NVML_FUNCTIONS(PITWALL_RECORD)
#undef PITWALL_RECORD
}

void NvmlReader::close() {
    if (std::exchange(m_status, {}).state == DriverState::Ready)
        m_api.shutdown();
}

bool NvmlReader::loadLibrary() {
    void* library = dlopen(libraryName, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const std::string cause = dlerror();
        const bool missing = cause.starts_with(libraryName) && cause.find("No such file") != std::string::npos;
        m_status = {DriverState::Absent,
                    missing ? fmt::format("No NVIDIA driver is installed: {} was not found.", libraryName)
                            : fmt::format("The NVIDIA driver's library cannot be loaded: {}.", cause)};
        return false;
    }
#define PITWALL_RESOLVE(member, symbol, ...) resolve(library, #symbol, m_api.member.address);
    PITWALL_NVML_FUNCTIONS(PITWALL_RESOLVE)
#undef PITWALL_RESOLVE
    resolve(library, "nvmlErrorString", m_api.errorText);
    // The drivers with the wide record are those that have the first of these calls but not yet the second.
    if (dlsym(library, "nvmlDeviceGetConfComputeMemSizeInfo") &&
        !dlsym(library, "nvmlDeviceGetRunningProcessDetailList"))
        m_api.processRecordV3Size = nvml::processRecordWideSize;
    return true;
}

std::string NvmlReader::errorText(nvml::Code code) const {
    return m_api.errorText ? m_api.errorText(code) : fmt::format("error {}", code);
}

DriverStatus NvmlReader::describeFailure(nvml::Code code) const {
    switch (code) {
    case nvml::driverNotLoaded:
    case nvml::libraryNotFound:
        return {
            DriverState::Absent,
            "The NVIDIA driver is installed but not loaded. Check that the machine has an NVIDIA GPU, then reboot."};
    case nvml::operatingSystem:
    case nvml::noPermission:
        return {DriverState::Unreadable,
                "The system blocks access to the GPUs. Check the rights on /dev/nvidia*, and a container's --gpus."};
    case nvml::versionMismatch:
        return {.state = DriverState::Unreadable,
                .problem = "The NVIDIA library and kernel module have different versions" + bothVersions(m_api) +
                           ", as after an upgrade. Reboot to match them.",
                .trouble = DriverTrouble::Mismatch};
    default:
        return {DriverState::Unreadable, fmt::format("The NVIDIA driver cannot be read: {}.", errorText(code))};
    }
}

void NvmlReader::open() {
    if (!m_loaded && !(m_loaded = loadLibrary()))
        return;
    if (const nvml::Code code = m_api.init(); code != nvml::success) {
        m_status = describeFailure(code);
        return;
    }
    unsigned count = 0;
    if (const nvml::Code code = m_api.count(&count); code != nvml::success || count == 0) {
        m_status = code == nvml::success ? DriverStatus{DriverState::Absent, "The NVIDIA driver reports no GPU."}
                                         : describeFailure(code);
        m_api.shutdown();
        return;
    }

    m_status = {.state = DriverState::Ready, .version = askText(m_api.driverVersion)};
    if (int cuda = 0; m_api.cudaVersion(&cuda) == nvml::success)
        m_status.cudaVersion = fmt::format("{}.{}", cuda / 1000, cuda % 1000 / 10);
    if (m_api.createEventSet(&m_events) != nvml::success)
        m_events = nullptr;
    m_slots.resize(count);
    for (unsigned index = 0; index < count; ++index)
        identify(m_slots[index], index);
    for (Slot& from : m_slots) {
        for (const Slot& to : m_slots)
            from.card.closeness.push_back(closeness(from.handle, to.handle));
    }
}

void NvmlReader::identify(Slot& slot, unsigned index) {
    Device& device = slot.card.device;
    device.index = static_cast<int>(index);
    const nvml::Code code = m_api.handleByIndex(index, &slot.handle);
    if (code == nvml::success)
        readIdentity(slot.handle, device);
    slot.card.fault.reset();
    slot.card.outOfReach = code == nvml::noPermission;
    slot.card.unknownBecause = slot.card.unavailable =
        slot.card.outOfReach ? std::optional("is not open to this user") : std::nullopt;
    device.vendor = Vendor::Nvidia;
    if (slot.card.outOfReach) {
        slot.handle = nullptr;
        return;
    }
    if (code != nvml::success || device.id.empty()) {
        slot.handle = nullptr;
        slot.card.fault = faultFor(code).value_or(CardFault::CannotOpen);
        slot.card.faultDetail = code == nvml::success ? "it does not give its UUID" : errorText(code);
        return;
    }
    device.unifiedMemory = hasUnifiedMemory(device);
    // A card that announces no Xids refuses this, and is watched through its readings alone.
    if (m_events)
        m_api.registerEvents(slot.handle, nvml::xidEvent, m_events);
    if (nvml::PciInfo pci{}; m_api.pciInfo(slot.handle, &pci) == nvml::success)
        device.pciBusId = fmt::format("{:08X}:{:02X}:{:02X}.0", pci.domain, pci.bus, pci.device);
}

void NvmlReader::readIdentity(nvml::Handle handle, Device& device) const {
    device.id = askText(std::bind_front(m_api.uuid, handle)).value_or("");
    device.name = askText(std::bind_front(m_api.name, handle)).value_or("NVIDIA GPU");
}

int NvmlReader::closeness(nvml::Handle from, nvml::Handle to) const {
    int answer = 0;
    if (!from || !to || from == to)
        return 0;
    // NVLink outweighs any number of shared switches among the cards of one job.
    if (m_api.peerStatus(from, to, nvml::nvlinkCapability, &answer) == nvml::success && answer == nvml::peerStatusOk)
        return 100;
    if (m_api.commonAncestor(from, to, &answer) != nvml::success)
        return 0;
    return answer <= nvml::topologySingleSwitch ? 10 : answer <= nvml::topologyMultipleSwitches ? 1 : 0;
}

DeviceSample NvmlReader::sample() {
    if (m_status.state != DriverState::Ready)
        open();
    DeviceSample sample{.driver = m_status, .xids = takeXids(), .foreignPids = isInPidNamespace()};
    for (unsigned index = 0; index < m_slots.size(); ++index) {
        Slot& slot = m_slots[index];
        if (!slot.handle)
            identify(slot, index);
        const SampledDevice card = slot.handle ? readCard(slot) : slot.card;
        sample.cards.push_back(card);
        if (card.partitioned && !card.fault)
            readSlices(slot, sample.cards);
    }
    return sample;
}

std::vector<Xid> NvmlReader::takeXids() {
    std::vector<Xid> xids;
    nvml::EventData event{};
    for (int taken = 0;
         m_events && taken < maxXidsPerSample && m_api.waitForEvent(m_events, &event, 0) == nvml::success; ++taken) {
        const auto slot = std::ranges::find(m_slots, event.device, &Slot::handle);
        if (event.eventType != nvml::xidEvent || !event.device || slot == m_slots.end())
            continue;
        Xid xid{slot->card.device.id, static_cast<int>(event.eventData)};
        // Slices that share a GPU instance are not told apart.
        if (slot->slicesByInstance.count(event.gpuInstanceId) == 1)
            xid.slice = slot->slicesByInstance.find(event.gpuInstanceId)->second;
        const auto same = std::ranges::find_if(xids, [&](const Xid& other) {
            return other.device == xid.device && other.code == xid.code && other.slice == xid.slice;
        });
        ++(same == xids.end() ? xids.emplace_back(std::move(xid)) : *same).count;
        slot->slowAreDueAt = {};
    }
    return xids;
}

SampledDevice NvmlReader::readCard(Slot& slot) {
    SampledDevice card = slot.card;
    readLoad(slot.handle, card);
    if (card.fault) {
        slot.slowAreDueAt = {};
        return card;
    }
    if (steadyClock() >= slot.slowAreDueAt) {
        slot.slow = readSlowSensors(m_api, slot.handle, card.device.readings.temperatureCelsius);
        slot.slowAreDueAt = steadyClock() + slowSensorInterval;
    }
    Readings& readings = card.device.readings;
    readings.errors = slot.slow.errors;
    readings.slowdownCelsius = slot.slow.slowdownCelsius;
    readings.fanPercent = slot.slow.fanPercent;
    readings.recoveryAction = slot.slow.recoveryAction;
    readings.fabric = slot.slow.fabric;
    readings.activity = slot.meter.read(m_api, slot.handle);
    if (card.device.unifiedMemory)
        readUnifiedMemory(readings);

    unsigned mig = 0;
    unsigned pendingMig = 0;
    card.partitioned = m_api.migMode(slot.handle, &mig, &pendingMig) == nvml::success && mig == nvml::migEnabled;
    if (int mode = 0; m_api.computeMode(slot.handle, &mode) == nvml::success && mode != 0)
        card.computeMode = mode == nvml::computeProhibited ? ComputeMode::Prohibited : ComputeMode::OneProcess;
    return card;
}

void NvmlReader::readSlices(Slot& slot, std::vector<SampledDevice>& cards) {
    unsigned slots = 0;
    m_api.maxSlices(slot.handle, &slots);
    slot.slicesByInstance.clear();
    for (unsigned index = 0; index < slots; ++index) {
        // These handles go stale when the card is divided anew, so they are not kept.
        nvml::Handle sliceHandle = nullptr;
        if (m_api.sliceByIndex(slot.handle, index, &sliceHandle) != nvml::success)
            continue;
        SampledDevice slice{
            .device = {.index = slot.card.device.index, .slice = static_cast<int>(index), .vendor = Vendor::Nvidia}};
        readIdentity(sliceHandle, slice.device);
        readLoad(sliceHandle, slice);
        if (const auto instance = nvml::ask<unsigned>(m_api.gpuInstanceId, sliceHandle))
            slot.slicesByInstance.emplace(*instance, slice.device.id);
        if (!slice.device.id.empty())
            cards.push_back(std::move(slice));
    }
}

void NvmlReader::readLoad(nvml::Handle handle, SampledDevice& card) {
    Readings readings;
    card.fault = readQuickSensors(m_api, handle, readings);
    if (card.fault == CardFault::CannotOpen)
        card.faultDetail = errorText(nvml::unknownError);
    if (card.fault)
        return;

    readings.processes = readProcesses(m_api, handle, readings, m_owners);
    card.device.readings = std::move(readings);
    card.device.sampledAt = wallClock();
}

} // namespace pitwall
