#pragma once

// The part of NVIDIA's management library that Pitwall calls, declared here so that building needs no CUDA toolkit.
// tests/devices/nvml_header_test.cpp checks every size, offset, constant and signature against NVIDIA's header.

#include "core/devices/nvml/call_record.h"

#include <array>

namespace pitwall::nvml {

using Code = int;
using Handle = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;
using GpmSample = struct OpaqueGpmSample*;

inline constexpr Code success = 0;
inline constexpr Code notSupported = 3;
inline constexpr Code noPermission = 4;
inline constexpr Code insufficientSize = 7;
inline constexpr Code driverNotLoaded = 9;
inline constexpr Code libraryNotFound = 12;
inline constexpr Code functionNotFound = 13;
inline constexpr Code gpuIsLost = 15;
inline constexpr Code resetRequired = 16;
inline constexpr Code unknownError = 999;
inline constexpr Code operatingSystem = 17;
inline constexpr Code versionMismatch = 18;

inline constexpr unsigned textSize = 96;
inline constexpr unsigned long long valueNotAvailable = ~0ULL;
inline constexpr int gpuTemperatureSensor = 0;
inline constexpr int computeProhibited = 2;
inline constexpr int computeExclusiveProcess = 3;
inline constexpr unsigned migEnabled = 1;
inline constexpr int nvlinkCapability = 2;
inline constexpr int peerStatusOk = 0;
inline constexpr int topologySingleSwitch = 10;
inline constexpr int topologyMultipleSwitches = 20;
inline constexpr int slowdownThreshold = 1;
inline constexpr int smClock = 1;
inline constexpr int memoryClock = 2;
inline constexpr int correctedErrors = 0;
inline constexpr int uncorrectedErrors = 1;
inline constexpr int volatileCounter = 0;
inline constexpr unsigned long long xidEvent = 0x8;
inline constexpr unsigned long long slowedByPowerCap = 0x4;
inline constexpr unsigned long long slowedByHardware = 0x8;
inline constexpr unsigned long long slowedByHeat = 0x20 | 0x40;
inline constexpr unsigned long long slowedByPowerBrake = 0x80;
inline constexpr int pcieSent = 0;
inline constexpr int pcieReceived = 1;
inline constexpr unsigned nvlinkSentField = 138;
inline constexpr unsigned nvlinkReceivedField = 139;
inline constexpr unsigned recoveryActionField = 230;
inline constexpr unsigned allLinks = ~0U;
inline constexpr int unsignedIntValue = 1;
inline constexpr unsigned char fabricNotStarted = 1;
inline constexpr unsigned char fabricInProgress = 2;
inline constexpr unsigned char fabricCompleted = 3;
inline constexpr unsigned fabricInfoV2 = 0x02000024;
inline constexpr unsigned fabricInfoV3 = 0x03000028;
inline constexpr unsigned smMetric = 2;
inline constexpr unsigned tensorMetric = 5;
inline constexpr unsigned pcieSentMetric = 20;
inline constexpr unsigned pcieReceivedMetric = 21;
inline constexpr unsigned nvlinkReceivedMetric = 60;
inline constexpr unsigned nvlinkSentMetric = 61;

struct PciInfo {
    std::array<char, 16> busIdLegacy;
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned pciDeviceId;
    unsigned pciSubSystemId;
    std::array<char, 32> busId;
};

struct MemoryV1 {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
};

struct MemoryV2 {
    unsigned version = 0x02000028;
    unsigned long long total = 0;
    unsigned long long reserved = 0;
    unsigned long long free = 0;
    unsigned long long used = 0;
};

struct Utilization {
    unsigned gpu;
    unsigned memory;
};

struct TemperatureV1 {
    unsigned version = 0x0100000C;
    int sensorType = gpuTemperatureSensor;
    int temperature = 0;
};

struct EventData {
    Handle device;
    unsigned long long eventType;
    unsigned long long eventData;
    unsigned gpuInstanceId;
    unsigned computeInstanceId;
};

struct MarginTemperature {
    unsigned version = 0x01000008;
    int marginTemperature = 0;
};

struct FieldValue {
    unsigned fieldId = 0;
    unsigned scopeId = 0;
    long long timestamp = 0;
    long long latencyUsec = 0;
    int valueType = 0;
    Code nvmlReturn = success;
    /// A union, of which a narrower type is the low part.
    unsigned long long value = 0;
};

struct FabricInfoV1 {
    std::array<unsigned char, 16> clusterUuid;
    Code status;
    unsigned cliqueId;
    unsigned char state;
};

/// Version 2 lacks the last member.
struct FabricInfo {
    unsigned version;
    FabricInfoV1 info;
    unsigned healthMask;
    unsigned char healthSummary;
};

struct GpmMetric {
    unsigned metricId;
    Code nvmlReturn;
    double value;
    std::array<const char*, 3> metricInfo;
};

struct GpmMetrics {
    unsigned version = 1;
    unsigned numMetrics = 0;
    GpmSample sample1 = nullptr;
    GpmSample sample2 = nullptr;
    /// It grows with each release of the header, and the driver uses as many as it is asked for.
    std::array<GpmMetric, 512> metrics{};
};

/// Every generation of process record starts like this, and only their lengths differ.
struct ProcessHead {
    unsigned pid;
    unsigned long long usedGpuMemory;
};

inline constexpr unsigned processRecordV1Size = 16;
inline constexpr unsigned processRecordV2Size = 24;
/// Some drivers grew the record without renaming the call.
inline constexpr unsigned processRecordWideSize = 32;

// X(member, exported name, parameters...). The names are versioned, since a plain one keeps its oldest layout.
#define PITWALL_NVML_FUNCTIONS(X)                                                                                      \
    X(init, nvmlInit_v2, )                                                                                             \
    X(shutdown, nvmlShutdown, )                                                                                        \
    X(driverVersion, nvmlSystemGetDriverVersion, char*, unsigned)                                                      \
    X(cudaVersion, nvmlSystemGetCudaDriverVersion_v2, int*)                                                            \
    X(count, nvmlDeviceGetCount_v2, unsigned*)                                                                         \
    X(handleByIndex, nvmlDeviceGetHandleByIndex_v2, unsigned, Handle*)                                                 \
    X(uuid, nvmlDeviceGetUUID, Handle, char*, unsigned)                                                                \
    X(name, nvmlDeviceGetName, Handle, char*, unsigned)                                                                \
    X(pciInfo, nvmlDeviceGetPciInfo_v3, Handle, PciInfo*)                                                              \
    X(memoryV1, nvmlDeviceGetMemoryInfo, Handle, MemoryV1*)                                                            \
    X(memoryV2, nvmlDeviceGetMemoryInfo_v2, Handle, MemoryV2*)                                                         \
    X(utilization, nvmlDeviceGetUtilizationRates, Handle, Utilization*)                                                \
    X(temperature, nvmlDeviceGetTemperature, Handle, int, unsigned*)                                                   \
    X(temperatureV, nvmlDeviceGetTemperatureV, Handle, TemperatureV1*)                                                 \
    X(power, nvmlDeviceGetPowerUsage, Handle, unsigned*)                                                               \
    X(powerLimit, nvmlDeviceGetEnforcedPowerLimit, Handle, unsigned*)                                                  \
    X(temperatureThreshold, nvmlDeviceGetTemperatureThreshold, Handle, int, unsigned*)                                 \
    X(fanSpeed, nvmlDeviceGetFanSpeed, Handle, unsigned*)                                                              \
    X(clock, nvmlDeviceGetClockInfo, Handle, int, unsigned*)                                                           \
    X(clockReasons, nvmlDeviceGetCurrentClocksEventReasons, Handle, unsigned long long*)                               \
    X(throttleReasons, nvmlDeviceGetCurrentClocksThrottleReasons, Handle, unsigned long long*)                         \
    X(eccErrors, nvmlDeviceGetTotalEccErrors, Handle, int, int, unsigned long long*)                                   \
    X(remappedRows, nvmlDeviceGetRemappedRows, Handle, unsigned*, unsigned*, unsigned*, unsigned*)                     \
    X(createEventSet, nvmlEventSetCreate, EventSet*)                                                                   \
    X(registerEvents, nvmlDeviceRegisterEvents, Handle, unsigned long long, EventSet)                                  \
    X(waitForEvent, nvmlEventSetWait_v2, EventSet, EventData*, unsigned)                                               \
    X(computeMode, nvmlDeviceGetComputeMode, Handle, int*)                                                             \
    X(computeProcessesV1, nvmlDeviceGetComputeRunningProcesses, Handle, unsigned*, void*)                              \
    X(computeProcessesV2, nvmlDeviceGetComputeRunningProcesses_v2, Handle, unsigned*, void*)                           \
    X(computeProcessesV3, nvmlDeviceGetComputeRunningProcesses_v3, Handle, unsigned*, void*)                           \
    X(graphicsProcessesV1, nvmlDeviceGetGraphicsRunningProcesses, Handle, unsigned*, void*)                            \
    X(graphicsProcessesV2, nvmlDeviceGetGraphicsRunningProcesses_v2, Handle, unsigned*, void*)                         \
    X(graphicsProcessesV3, nvmlDeviceGetGraphicsRunningProcesses_v3, Handle, unsigned*, void*)                         \
    X(mpsProcessesV1, nvmlDeviceGetMPSComputeRunningProcesses, Handle, unsigned*, void*)                               \
    X(mpsProcessesV2, nvmlDeviceGetMPSComputeRunningProcesses_v2, Handle, unsigned*, void*)                            \
    X(mpsProcessesV3, nvmlDeviceGetMPSComputeRunningProcesses_v3, Handle, unsigned*, void*)                            \
    X(fieldValues, nvmlDeviceGetFieldValues, Handle, int, FieldValue*)                                                 \
    X(fabricV1, nvmlDeviceGetGpuFabricInfo, Handle, FabricInfoV1*)                                                     \
    X(fabric, nvmlDeviceGetGpuFabricInfoV, Handle, FabricInfo*)                                                        \
    X(marginTemperature, nvmlDeviceGetMarginTemperature, Handle, MarginTemperature*)                                   \
    X(retirementPending, nvmlDeviceGetRetiredPagesPendingStatus, Handle, int*)                                         \
    X(pcieThroughput, nvmlDeviceGetPcieThroughput, Handle, int, unsigned*)                                             \
    X(allocateGpmSample, nvmlGpmSampleAlloc, GpmSample*)                                                               \
    X(takeGpmSample, nvmlGpmSampleGet, Handle, GpmSample)                                                              \
    X(gpmMetrics, nvmlGpmMetricsGet, GpmMetrics*)                                                                      \
    X(gpuInstanceId, nvmlDeviceGetGpuInstanceId, Handle, unsigned*)                                                    \
    X(migMode, nvmlDeviceGetMigMode, Handle, unsigned*, unsigned*)                                                     \
    X(maxSlices, nvmlDeviceGetMaxMigDeviceCount, Handle, unsigned*)                                                    \
    X(sliceByIndex, nvmlDeviceGetMigDeviceHandleByIndex, Handle, unsigned, Handle*)                                    \
    X(peerStatus, nvmlDeviceGetP2PStatus, Handle, Handle, int, int*)                                                   \
    X(commonAncestor, nvmlDeviceGetTopologyCommonAncestor, Handle, Handle, int*)

/// A function that this driver may not have.
template <class... Parameters>
struct Function {
    const char* name = nullptr;
    Code (*address)(Parameters...) = nullptr;
    std::vector<DriverCall>* record = nullptr;

    Code operator()(Parameters... arguments) const {
        const Code code = address ? address(arguments...) : functionNotFound;
        if (record && address)
            record->push_back(describeCall(name, code, arguments...));
        return code;
    }
};

struct Api {
#define PITWALL_DECLARE(member, symbol, ...) Function<__VA_ARGS__> member{#symbol};
    PITWALL_NVML_FUNCTIONS(PITWALL_DECLARE)
#undef PITWALL_DECLARE
    const char* (*errorText)(Code) = nullptr;
    unsigned processRecordV3Size = processRecordV2Size;
};

/// For a call whose last parameter receives the answer.
template <class Answer, class Call, class... Arguments>
std::optional<Answer> ask(const Call& call, Arguments... arguments) {
    Answer answer{};
    return call(arguments..., &answer) == success ? std::optional(answer) : std::nullopt;
}

inline std::optional<unsigned long long> askField(const Api& api, Handle handle, unsigned field, unsigned scope = 0) {
    FieldValue answer{field, scope};
    if (api.fieldValues(handle, 1, &answer) != success || answer.nvmlReturn != success)
        return std::nullopt;
    return answer.valueType == unsignedIntValue ? static_cast<unsigned>(answer.value) : answer.value;
}

} // namespace pitwall::nvml
