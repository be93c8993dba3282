// Holds our declarations to NVIDIA's own header.

#include "core/devices/nvml/nvml_api.h"
#include "tests/support/checks.h"

#if __has_include(<nvml.h>)
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <nvml.h>

namespace ours = pitwall::nvml;

namespace {

/// Whether a value of our type can stand where NVIDIA's is expected. The structures' members are checked below.
template <class Ours, class Theirs>
constexpr bool passesAs() {
    if constexpr (std::is_same_v<Ours, ours::Handle> || std::is_same_v<Theirs, nvmlDevice_t>)
        return std::is_same_v<Ours, ours::Handle> && std::is_same_v<Theirs, nvmlDevice_t>;
    else if constexpr (std::is_same_v<Ours, ours::EventSet> || std::is_same_v<Theirs, nvmlEventSet_t>)
        return std::is_same_v<Ours, ours::EventSet> && std::is_same_v<Theirs, nvmlEventSet_t>;
    else if constexpr (std::is_same_v<Ours, ours::GpmSample> || std::is_same_v<Theirs, nvmlGpmSample_t>)
        return std::is_same_v<Ours, ours::GpmSample> && std::is_same_v<Theirs, nvmlGpmSample_t>;
    else if constexpr (std::is_same_v<Ours, ours::GpmMetrics>)
        return std::is_same_v<Theirs, nvmlGpmMetricsGet_t> && sizeof(Ours) >= sizeof(Theirs);
    else if constexpr (std::is_same_v<Ours, void*>)
        return std::is_same_v<Theirs, nvmlProcessInfo_v1_t*> || std::is_same_v<Theirs, nvmlProcessInfo_v2_t*>;
    else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
        return passesAs<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
    else if constexpr (std::is_enum_v<Theirs> || std::is_class_v<Theirs>)
        return sizeof(Ours) == sizeof(Theirs) && std::is_class_v<Ours> == std::is_class_v<Theirs>;
    else
        return std::is_same_v<Ours, Theirs>;
}

template <class... Ours, class... Theirs>
constexpr bool sameSignature(ours::Function<Ours...>, nvmlReturn_t (*)(Theirs...)) {
    return (passesAs<Ours, Theirs>() && ...);
}

} // namespace

#define SAME_MEMBER(Ours, Theirs, member)                                                                              \
    QCOMPARE(offsetof(ours::Ours, member), offsetof(Theirs, member));                                                  \
    QCOMPARE(sizeof(ours::Ours::member), sizeof(Theirs::member))
#define SAME_CONSTANT(name, theirs) QCOMPARE(static_cast<long long>(ours::name), static_cast<long long>(theirs))
#define SAME_SIGNATURE(member, symbol, ...) QVERIFY2(sameSignature(ours::Api().member, decltype(&(symbol)){}), #symbol);

static void checkAgainstHeader() {
    PITWALL_NVML_FUNCTIONS(SAME_SIGNATURE)
    QVERIFY((std::is_same_v<decltype(&nvmlErrorString), const char* (*)(nvmlReturn_t)>));

    QCOMPARE(sizeof(ours::Code), sizeof(nvmlReturn_t));
    QCOMPARE(sizeof(ours::PciInfo), sizeof(nvmlPciInfo_t));
    QCOMPARE(sizeof(ours::MemoryV1), sizeof(nvmlMemory_t));
    QCOMPARE(sizeof(ours::MemoryV2), sizeof(nvmlMemory_v2_t));
    QCOMPARE(sizeof(ours::Utilization), sizeof(nvmlUtilization_t));
    QCOMPARE(sizeof(ours::TemperatureV1), sizeof(nvmlTemperature_v1_t));
    QCOMPARE(sizeof(ours::EventData), sizeof(nvmlEventData_t));
    SAME_MEMBER(EventData, nvmlEventData_t, device); // NOLINT(bugprone-sizeof-expression): the member is a pointer.
    SAME_MEMBER(EventData, nvmlEventData_t, eventType);
    SAME_MEMBER(EventData, nvmlEventData_t, eventData);
    SAME_MEMBER(EventData, nvmlEventData_t, gpuInstanceId);
    SAME_MEMBER(EventData, nvmlEventData_t, computeInstanceId);
    SAME_MEMBER(PciInfo, nvmlPciInfo_t, busIdLegacy);
    SAME_MEMBER(PciInfo, nvmlPciInfo_t, domain);
    SAME_MEMBER(PciInfo, nvmlPciInfo_t, bus);
    SAME_MEMBER(PciInfo, nvmlPciInfo_t, device);
    SAME_MEMBER(PciInfo, nvmlPciInfo_t, pciDeviceId);
    SAME_MEMBER(PciInfo, nvmlPciInfo_t, pciSubSystemId);
    SAME_MEMBER(PciInfo, nvmlPciInfo_t, busId);
    SAME_MEMBER(MemoryV1, nvmlMemory_t, total);
    SAME_MEMBER(MemoryV1, nvmlMemory_t, free);
    SAME_MEMBER(MemoryV1, nvmlMemory_t, used);
    SAME_MEMBER(MemoryV2, nvmlMemory_v2_t, version);
    SAME_MEMBER(MemoryV2, nvmlMemory_v2_t, total);
    SAME_MEMBER(MemoryV2, nvmlMemory_v2_t, reserved);
    SAME_MEMBER(MemoryV2, nvmlMemory_v2_t, free);
    SAME_MEMBER(MemoryV2, nvmlMemory_v2_t, used);
    SAME_MEMBER(Utilization, nvmlUtilization_t, gpu);
    SAME_MEMBER(Utilization, nvmlUtilization_t, memory);
    SAME_MEMBER(TemperatureV1, nvmlTemperature_v1_t, version);
    SAME_MEMBER(TemperatureV1, nvmlTemperature_v1_t, sensorType);
    SAME_MEMBER(TemperatureV1, nvmlTemperature_v1_t, temperature);
    SAME_MEMBER(ProcessHead, nvmlProcessInfo_v1_t, pid);
    SAME_MEMBER(ProcessHead, nvmlProcessInfo_v1_t, usedGpuMemory);
    SAME_MEMBER(ProcessHead, nvmlProcessInfo_v2_t, pid);
    SAME_MEMBER(ProcessHead, nvmlProcessInfo_v2_t, usedGpuMemory);
    SAME_MEMBER(MarginTemperature, nvmlMarginTemperature_v1_t, marginTemperature);
    SAME_MEMBER(FieldValue, nvmlFieldValue_t, scopeId);
    SAME_MEMBER(FieldValue, nvmlFieldValue_t, valueType);
    SAME_MEMBER(FieldValue, nvmlFieldValue_t, nvmlReturn);
    SAME_MEMBER(FieldValue, nvmlFieldValue_t, value);
    SAME_MEMBER(FabricInfoV1, nvmlGpuFabricInfo_t, status);
    SAME_MEMBER(FabricInfoV1, nvmlGpuFabricInfo_t, state);
    QCOMPARE(offsetof(ours::FabricInfo, info.status), offsetof(nvmlGpuFabricInfo_v3_t, status));
    QCOMPARE(offsetof(ours::FabricInfo, info.state), offsetof(nvmlGpuFabricInfo_v3_t, state));
    QCOMPARE(offsetof(ours::FabricInfo, info.state), offsetof(nvmlGpuFabricInfo_v2_t, state));
    QCOMPARE(sizeof(ours::GpmMetric), sizeof(nvmlGpmMetric_t));
    SAME_MEMBER(GpmMetric, nvmlGpmMetric_t, nvmlReturn);
    SAME_MEMBER(GpmMetric, nvmlGpmMetric_t, value);
    SAME_MEMBER(GpmMetrics, nvmlGpmMetricsGet_t, numMetrics);
    QCOMPARE(offsetof(ours::GpmMetrics, sample2), offsetof(nvmlGpmMetricsGet_t, sample2));
    QCOMPARE(offsetof(ours::GpmMetrics, metrics), offsetof(nvmlGpmMetricsGet_t, metrics));

    SAME_CONSTANT(notSupported, NVML_ERROR_NOT_SUPPORTED);
    SAME_CONSTANT(pcieSent, NVML_PCIE_UTIL_TX_BYTES);
    SAME_CONSTANT(pcieReceived, NVML_PCIE_UTIL_RX_BYTES);
    SAME_CONSTANT(nvlinkSentField, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
    SAME_CONSTANT(nvlinkReceivedField, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
    SAME_CONSTANT(recoveryActionField, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
    SAME_CONSTANT(unsignedIntValue, NVML_VALUE_TYPE_UNSIGNED_INT);
    SAME_CONSTANT(fabricNotStarted, NVML_GPU_FABRIC_STATE_NOT_STARTED);
    SAME_CONSTANT(fabricInProgress, NVML_GPU_FABRIC_STATE_IN_PROGRESS);
    SAME_CONSTANT(fabricCompleted, NVML_GPU_FABRIC_STATE_COMPLETED);
    SAME_CONSTANT(fabricInfoV2, nvmlGpuFabricInfo_v2);
    SAME_CONSTANT(fabricInfoV3, nvmlGpuFabricInfo_v3);
    SAME_CONSTANT(smMetric, NVML_GPM_METRIC_SM_UTIL);
    SAME_CONSTANT(tensorMetric, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
    SAME_CONSTANT(pcieSentMetric, NVML_GPM_METRIC_PCIE_TX_PER_SEC);
    SAME_CONSTANT(pcieReceivedMetric, NVML_GPM_METRIC_PCIE_RX_PER_SEC);
    SAME_CONSTANT(nvlinkReceivedMetric, NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC);
    SAME_CONSTANT(nvlinkSentMetric, NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC);
    SAME_CONSTANT(GpmMetrics().version, NVML_GPM_METRICS_GET_VERSION);
    SAME_CONSTANT(MarginTemperature().version, nvmlMarginTemperature_v1);
    QCOMPARE(static_cast<int>(pitwall::RecoveryAction::Reset), NVML_GPU_RECOVERY_ACTION_GPU_RESET);
    QCOMPARE(static_cast<int>(pitwall::RecoveryAction::Reboot), NVML_GPU_RECOVERY_ACTION_NODE_REBOOT);
    QCOMPARE(static_cast<int>(pitwall::RecoveryAction::DrainPeers), NVML_GPU_RECOVERY_ACTION_DRAIN_P2P);
    QCOMPARE(static_cast<int>(pitwall::RecoveryAction::DrainAndReset), NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET);
    SAME_CONSTANT(success, NVML_SUCCESS);
    SAME_CONSTANT(noPermission, NVML_ERROR_NO_PERMISSION);
    SAME_CONSTANT(insufficientSize, NVML_ERROR_INSUFFICIENT_SIZE);
    SAME_CONSTANT(driverNotLoaded, NVML_ERROR_DRIVER_NOT_LOADED);
    SAME_CONSTANT(libraryNotFound, NVML_ERROR_LIBRARY_NOT_FOUND);
    SAME_CONSTANT(functionNotFound, NVML_ERROR_FUNCTION_NOT_FOUND);
    SAME_CONSTANT(gpuIsLost, NVML_ERROR_GPU_IS_LOST);
    SAME_CONSTANT(resetRequired, NVML_ERROR_RESET_REQUIRED);
    SAME_CONSTANT(unknownError, NVML_ERROR_UNKNOWN);
    SAME_CONSTANT(operatingSystem, NVML_ERROR_OPERATING_SYSTEM);
    SAME_CONSTANT(versionMismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
    SAME_CONSTANT(textSize, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
    SAME_CONSTANT(textSize, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
    SAME_CONSTANT(valueNotAvailable, NVML_VALUE_NOT_AVAILABLE);
    SAME_CONSTANT(gpuTemperatureSensor, NVML_TEMPERATURE_GPU);
    SAME_CONSTANT(computeProhibited, NVML_COMPUTEMODE_PROHIBITED);
    SAME_CONSTANT(computeExclusiveProcess, NVML_COMPUTEMODE_EXCLUSIVE_PROCESS);
    SAME_CONSTANT(migEnabled, NVML_DEVICE_MIG_ENABLE);
    SAME_CONSTANT(nvlinkCapability, NVML_P2P_CAPS_INDEX_NVLINK);
    SAME_CONSTANT(peerStatusOk, NVML_P2P_STATUS_OK);
    SAME_CONSTANT(topologySingleSwitch, NVML_TOPOLOGY_SINGLE);
    SAME_CONSTANT(topologyMultipleSwitches, NVML_TOPOLOGY_MULTIPLE);
    SAME_CONSTANT(slowdownThreshold, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
    SAME_CONSTANT(smClock, NVML_CLOCK_SM);
    SAME_CONSTANT(memoryClock, NVML_CLOCK_MEM);
    SAME_CONSTANT(correctedErrors, NVML_MEMORY_ERROR_TYPE_CORRECTED);
    SAME_CONSTANT(uncorrectedErrors, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
    SAME_CONSTANT(volatileCounter, NVML_VOLATILE_ECC);
    SAME_CONSTANT(xidEvent, nvmlEventTypeXidCriticalError);
    SAME_CONSTANT(slowedByPowerCap, nvmlClocksEventReasonSwPowerCap);
    SAME_CONSTANT(slowedByHardware, nvmlClocksThrottleReasonHwSlowdown);
    SAME_CONSTANT(slowedByHeat, nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown);
    SAME_CONSTANT(slowedByPowerBrake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
    SAME_CONSTANT(MemoryV2().version, nvmlMemory_v2);
    SAME_CONSTANT(TemperatureV1().version, nvmlTemperature_v1);
    SAME_CONSTANT(processRecordV1Size, sizeof(nvmlProcessInfo_v1_t));
    SAME_CONSTANT(processRecordV2Size, sizeof(nvmlProcessInfo_v2_t));
    SAME_CONSTANT(processRecordWideSize, sizeof(nvmlProcessDetail_v1_t));
    QVERIFY(ours::textSize >= NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE);
}
#else
static void checkAgainstHeader() {
    QVERIFY2(qEnvironmentVariableIsEmpty("CI"), "CI must install nvml.h");
    QSKIP("nvml.h is not in build/nvml; .ci/run shows how to put it there");
}
#endif

class NvmlHeaderTest : public QObject {
    Q_OBJECT

private slots:
    void ourDeclarationsMatch() { checkAgainstHeader(); }
};

PITWALL_SUITE(NvmlHeaderTest, unit)
#include "nvml_header_test.moc"
