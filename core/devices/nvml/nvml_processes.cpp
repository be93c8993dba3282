#include "core/devices/nvml/nvml_processes.h"

#include <algorithm>
#include <cstring>

namespace pitwall {
namespace {

using Processes = std::vector<DeviceProcess>;
using ListCall = nvml::Function<nvml::Handle, unsigned*, void*>;

constexpr unsigned maxProcesses = 65536;
// As much of "nvidia-cuda-mps-server" as the kernel keeps.
constexpr std::string_view mpsServer = "nvidia-cuda-mps";
constexpr double busyPercent = 10;

/// `calls` are the generations of one call, the newest first.
std::optional<Processes> readList(const nvml::Api& api, nvml::Handle handle, const std::array<ListCall, 3>& calls) {
    const std::array recordSizes{api.processRecordV3Size, nvml::processRecordV2Size, nvml::processRecordV1Size};
    for (std::size_t generation = 0; generation < calls.size(); ++generation) {
        std::vector<char> records;
        unsigned count = 0;
        nvml::Code code = nvml::insufficientSize;
        // The list can grow between calls, hence the headroom. Room is always made for the widest record.
        for (int tries = 0; code == nvml::insufficientSize && tries < 5 && count < maxProcesses; ++tries) {
            count = count * 2 + 32;
            records.assign(std::size_t{count} * nvml::processRecordWideSize, 0);
            code = calls[generation](handle, &count, records.data());
        }
        if (code != nvml::success)
            continue;

        const std::size_t recordSize = recordSizes[generation];
        Processes processes;
        for (std::size_t index = 0; index < std::min<std::size_t>(count, records.size() / recordSize); ++index) {
            nvml::ProcessHead head{};
            std::memcpy(&head, records.data() + index * recordSize, sizeof head);
            DeviceProcess& process = processes.emplace_back(DeviceProcess{.pid = static_cast<int>(head.pid)});
            if (head.usedGpuMemory != nvml::valueNotAvailable)
                process.memoryBytes = head.usedGpuMemory;
        }
        return processes;
    }
    return std::nullopt;
}

} // namespace

std::optional<std::vector<DeviceProcess>> readProcesses(const nvml::Api& api, nvml::Handle handle,
                                                        const Readings& readings, OwnerLookup& owners) {
    auto processes = readList(api, handle, {api.computeProcessesV3, api.computeProcessesV2, api.computeProcessesV1});
    if (!processes)
        return std::nullopt;
    const auto listed = [&](const DeviceProcess& process) {
        return std::ranges::find(*processes, process.pid, &DeviceProcess::pid);
    };
    for (const DeviceProcess& client :
         readList(api, handle, {api.mpsProcessesV3, api.mpsProcessesV2, api.mpsProcessesV1}).value_or(Processes())) {
        if (listed(client) == processes->end())
            processes->push_back(client);
    }
    for (DeviceProcess& drawing :
         readList(api, handle, {api.graphicsProcessesV3, api.graphicsProcessesV2, api.graphicsProcessesV1})
             .value_or(Processes())) {
        drawing.compute = false;
        if (const auto both = listed(drawing); both != processes->end())
            both->compute = !isSmall(*both, readings);
        else
            processes->push_back(std::move(drawing));
    }
    // Clients that are listed block the card themselves. Load with nobody else there comes from some that are not.
    const bool hasHiddenClients = processes->size() == 1 && readings.utilizationPercent >= busyPercent;
    for (DeviceProcess& process : *processes) {
        owners.fillIfItHolds(process, {"/dev/nvidia", "/dev/dxg"});
        if (process.name == mpsServer)
            process.compute = hasHiddenClients || !isSmall(process, readings);
    }
    return processes;
}

} // namespace pitwall
