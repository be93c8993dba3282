#include "core/devices/nvml/nvml_reader.h"

#include "core/devices/host_sampler.h"
#include "core/process/process_table.h"
#include "core/system/file.h"

#include <fmt/format.h>

#include <dlfcn.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

namespace pitwall {
namespace {

constexpr const char* libraryName = "libnvidia-ml.so.1";
constexpr unsigned maxProcesses = 65536;

template <class Pointer>
void resolve(void* library, const char* symbol, Pointer& address) {
    address = reinterpret_cast<Pointer>(dlsym(library, symbol));
}

template <class Call>
std::optional<std::string> askText(Call call) {
    std::array<char, nvml::textSize + 1> text{};
    return call(text.data(), nvml::textSize) == nvml::success ? std::optional(printable(text.data())) : std::nullopt;
}

std::optional<double> askWatts(const nvml::Function<nvml::Handle, unsigned*>& function, nvml::Handle handle) {
    unsigned milliwatts = 0;
    return function(handle, &milliwatts) == nvml::success ? std::optional(milliwatts / 1000.0) : std::nullopt;
}

std::optional<std::string> faultFor(nvml::Code code) {
    if (code == nvml::gpuIsLost)
        return "is lost: it has fallen off the bus";
    if (code == nvml::resetRequired)
        return "needs a reset";
    return std::nullopt;
}

nvml::Code readMemory(const nvml::Api& api, nvml::Handle handle, Readings& readings) {
    if (nvml::MemoryV2 memory; api.memoryV2(handle, &memory) == nvml::success) {
        readings.memoryTotalBytes = memory.total;
        readings.memoryUsedBytes = memory.used;
        readings.memoryReservedBytes = memory.reserved;
        return nvml::success;
    }
    nvml::MemoryV1 memory{};
    const nvml::Code code = api.memoryV1(handle, &memory);
    if (code == nvml::success) {
        readings.memoryTotalBytes = memory.total;
        readings.memoryUsedBytes = memory.used;
    }
    return code;
}

} // namespace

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
        return {
            DriverState::Unreadable,
            "The NVIDIA library and kernel module have different versions, as after an upgrade. Reboot to match them."};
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
    if (code != nvml::success || device.id.empty()) {
        slot.handle = nullptr;
        slot.card.fault = faultFor(code).value_or(code == nvml::success ? "does not give its UUID"
                                                                        : "cannot be opened: " + errorText(code));
        return;
    }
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

GpuSample NvmlReader::sample() {
    if (m_status.state != DriverState::Ready)
        open();
    GpuSample sample{.driver = m_status};
    for (unsigned index = 0; index < m_slots.size(); ++index) {
        Slot& slot = m_slots[index];
        if (!slot.handle)
            identify(slot, index);
        Card card = slot.card;
        if (slot.handle) {
            readLoad(slot.handle, card);
            unsigned mig = 0;
            unsigned pendingMig = 0;
            card.partitioned =
                m_api.migMode(slot.handle, &mig, &pendingMig) == nvml::success && mig == nvml::migEnabled;
            if (int mode = 0; m_api.computeMode(slot.handle, &mode) == nvml::success && mode != 0)
                card.computeMode = mode == nvml::computeProhibited ? ComputeMode::Prohibited : ComputeMode::OneProcess;
        }
        sample.cards.push_back(card);
        if (card.partitioned && !card.fault)
            readSlices(slot.handle, card, sample.cards);
    }
    return sample;
}

void NvmlReader::readSlices(nvml::Handle handle, const Card& parent, std::vector<Card>& cards) {
    unsigned slots = 0;
    m_api.maxSlices(handle, &slots);
    for (unsigned index = 0; index < slots; ++index) {
        // These handles go stale when the card is divided anew, so they are not kept.
        nvml::Handle sliceHandle = nullptr;
        if (m_api.sliceByIndex(handle, index, &sliceHandle) != nvml::success)
            continue;
        Card slice{.device = {.index = parent.device.index, .slice = static_cast<int>(index)}};
        readIdentity(sliceHandle, slice.device);
        readLoad(sliceHandle, slice);
        if (!slice.device.id.empty())
            cards.push_back(std::move(slice));
    }
}

void NvmlReader::readLoad(nvml::Handle handle, Card& card) {
    Readings readings;
    nvml::Utilization utilization{};
    const nvml::Code utilizationCode = m_api.utilization(handle, &utilization);
    const nvml::Code memoryCode = readMemory(m_api, handle, readings);
    if ((card.fault = faultFor(utilizationCode)) || (card.fault = faultFor(memoryCode)))
        return;
    if (utilizationCode == nvml::success)
        readings.utilizationPercent = utilization.gpu;

    if (nvml::TemperatureV1 heat; m_api.temperatureV(handle, &heat) == nvml::success)
        readings.temperatureCelsius = heat.temperature;
    else if (unsigned degrees = 0; m_api.temperature(handle, nvml::gpuTemperatureSensor, &degrees) == nvml::success)
        readings.temperatureCelsius = degrees;
    readings.powerWatts = askWatts(m_api.power, handle);
    readings.powerLimitWatts = askWatts(m_api.powerLimit, handle);

    readings.processes = readProcesses(handle, true);
    for (DeviceProcess& drawing : readProcesses(handle, false).value_or(std::vector<DeviceProcess>())) {
        if (readings.processes && std::ranges::count(*readings.processes, drawing.pid, &DeviceProcess::pid) == 0)
            readings.processes->push_back(std::move(drawing));
    }
    card.device.readings = std::move(readings);
    card.device.sampledAt = wallClock();
}

std::optional<std::vector<DeviceProcess>> NvmlReader::readProcesses(nvml::Handle handle, bool compute) {
    const std::array generations{
        std::pair(compute ? m_api.computeProcessesV3 : m_api.graphicsProcessesV3, m_api.processRecordV3Size),
        std::pair(compute ? m_api.computeProcessesV2 : m_api.graphicsProcessesV2, nvml::processRecordV2Size),
        std::pair(compute ? m_api.computeProcessesV1 : m_api.graphicsProcessesV1, nvml::processRecordV1Size)};
    for (const auto& [list, recordSize] : generations) {
        std::vector<char> records;
        unsigned count = 0;
        nvml::Code code = nvml::insufficientSize;
        // The list can grow between calls, hence the headroom. Room is always made for the widest record.
        for (int tries = 0; code == nvml::insufficientSize && tries < 5 && count < maxProcesses; ++tries) {
            count = count * 2 + 32;
            records.assign(std::size_t{count} * nvml::processRecordWideSize, 0);
            code = list(handle, &count, records.data());
        }
        if (code != nvml::success)
            continue;

        std::vector<DeviceProcess> processes;
        for (std::size_t index = 0; index < std::min<std::size_t>(count, records.size() / recordSize); ++index) {
            nvml::ProcessHead head{};
            std::memcpy(&head, records.data() + index * recordSize, sizeof head);
            DeviceProcess process{.pid = static_cast<int>(head.pid), .compute = compute};
            if (head.usedGpuMemory != nvml::valueNotAvailable)
                process.memoryBytes = head.usedGpuMemory;
            lookUpOwner(process);
            processes.push_back(std::move(process));
        }
        return processes;
    }
    return std::nullopt;
}

void NvmlReader::lookUpOwner(DeviceProcess& process) {
    const auto info = readProcess(process.pid);
    struct stat status {};
    if (!info || stat(fmt::format("/proc/{}", process.pid).c_str(), &status) != 0)
        return;
    if (!m_userNames.contains(status.st_uid))
        m_userNames[status.st_uid] = userName(status.st_uid);
    process.name = printable(info->name);
    process.owner = m_userNames[status.st_uid];
    process.startTicks = info->startTicks;
}

} // namespace pitwall
