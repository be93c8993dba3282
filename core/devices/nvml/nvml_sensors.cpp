#include "core/devices/nvml/nvml_sensors.h"

namespace pitwall {
namespace {

using nvml::ask;

std::optional<double> asWatts(std::optional<unsigned> milliwatts) {
    return milliwatts ? std::optional(*milliwatts / 1000.0) : std::nullopt;
}

nvml::Code readMemory(const nvml::Api& api, nvml::Handle handle, Readings& readings) {
    if (const auto memory = ask<nvml::MemoryV2>(api.memoryV2, handle)) {
        readings.memoryTotalBytes = memory->total;
        readings.memoryUsedBytes = memory->used;
        readings.memoryReservedBytes = memory->reserved;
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

std::optional<std::vector<Slowdown>> readSlowdowns(const nvml::Api& api, nvml::Handle handle) {
    constexpr std::array meanings{std::pair(nvml::slowedByPowerCap, Slowdown::PowerCap),
                                  std::pair(nvml::slowedByHeat, Slowdown::Heat),
                                  std::pair(nvml::slowedByPowerBrake, Slowdown::PowerBrake),
                                  std::pair(nvml::slowedByHardware, Slowdown::Hardware)};
    auto reasons = ask<unsigned long long>(api.clockReasons, handle);
    if (!reasons)
        reasons = ask<unsigned long long>(api.throttleReasons, handle);
    if (!reasons)
        return std::nullopt;
    std::vector<Slowdown> slowdowns;
    for (const auto& [bits, slowdown] : meanings) {
        if ((*reasons & bits) != 0)
            slowdowns.push_back(slowdown);
    }
    return slowdowns;
}

std::optional<FabricState> readFabric(const nvml::Api& api, nvml::Handle handle) {
    std::optional<nvml::FabricInfoV1> info;
    for (const unsigned version : {nvml::fabricInfoV3, nvml::fabricInfoV2}) {
        if (nvml::FabricInfo answer{version}; !info && api.fabric(handle, &answer) == nvml::success)
            info = answer.info;
    }
    info = info ? info : ask<nvml::FabricInfoV1>(api.fabricV1, handle);
    switch (info ? info->state : 0) {
    case nvml::fabricNotStarted:
        return FabricState::NotStarted;
    case nvml::fabricInProgress:
        return FabricState::Starting;
    case nvml::fabricCompleted:
        // A card with no switch to join may answer so too.
        if (info->status == nvml::notSupported)
            return std::nullopt;
        return info->status == nvml::success ? FabricState::Ready : FabricState::Failed;
    default:
        return std::nullopt;
    }
}

std::optional<RecoveryAction> readRecoveryAction(const nvml::Api& api, nvml::Handle handle) {
    const auto action = nvml::askField(api, handle, nvml::recoveryActionField);
    if (!action)
        return std::nullopt;
    // One that a later driver adds asks for something too.
    return *action < enumNames(RecoveryAction{}).size() ? static_cast<RecoveryAction>(*action) : RecoveryAction::Reset;
}

/// From Ada on, the driver may give only how far away it is.
std::optional<double> readSlowdownCelsius(const nvml::Api& api, nvml::Handle handle, std::optional<double> celsius) {
    if (const auto threshold = ask<unsigned>(api.temperatureThreshold, handle, nvml::slowdownThreshold))
        return threshold;
    const auto margin = ask<nvml::MarginTemperature>(api.marginTemperature, handle);
    return margin && celsius ? std::optional(*celsius + margin->marginTemperature) : std::nullopt;
}

} // namespace

std::optional<CardFault> faultFor(nvml::Code code) {
    if (code == nvml::gpuIsLost)
        return CardFault::Lost;
    return code == nvml::resetRequired ? std::optional(CardFault::NeedsReset) : std::nullopt;
}

std::optional<CardFault> readQuickSensors(const nvml::Api& api, nvml::Handle handle, Readings& readings) {
    nvml::Utilization utilization{};
    const nvml::Code code = api.utilization(handle, &utilization);
    const nvml::Code memoryCode = faultFor(code) ? code : readMemory(api, handle, readings);
    if (const auto fault = faultFor(memoryCode))
        return fault;
    // A card that is failing often answers every call in this way.
    if (code == nvml::unknownError && memoryCode == nvml::unknownError)
        return CardFault::CannotOpen;

    if (code == nvml::success)
        readings.utilizationPercent = utilization.gpu;
    if (const auto heat = ask<nvml::TemperatureV1>(api.temperatureV, handle))
        readings.temperatureCelsius = heat->temperature;
    else
        readings.temperatureCelsius = ask<unsigned>(api.temperature, handle, nvml::gpuTemperatureSensor);
    readings.powerWatts = asWatts(ask<unsigned>(api.power, handle));
    readings.powerLimitWatts = asWatts(ask<unsigned>(api.powerLimit, handle));
    readings.smClockMhz = ask<unsigned>(api.clock, handle, nvml::smClock);
    readings.memoryClockMhz = ask<unsigned>(api.clock, handle, nvml::memoryClock);
    readings.slowdowns = readSlowdowns(api, handle);
    return std::nullopt;
}

SlowSensors readSlowSensors(const nvml::Api& api, nvml::Handle handle, std::optional<double> celsius) {
    SlowSensors sensors{.slowdownCelsius = readSlowdownCelsius(api, handle, celsius),
                        .fanPercent = ask<unsigned>(api.fanSpeed, handle),
                        .recoveryAction = readRecoveryAction(api, handle),
                        .fabric = readFabric(api, handle)};
    MemoryErrors& errors = sensors.errors;
    errors.corrected = ask<unsigned long long>(api.eccErrors, handle, nvml::correctedErrors, nvml::volatileCounter);
    errors.uncorrected = ask<unsigned long long>(api.eccErrors, handle, nvml::uncorrectedErrors, nvml::volatileCounter);

    unsigned forCorrected = 0;
    unsigned forUncorrected = 0;
    unsigned pending = 0;
    if (const auto failed = ask<unsigned>(api.remappedRows, handle, &forCorrected, &forUncorrected, &pending)) {
        errors.remappedRows = forCorrected + forUncorrected;
        errors.remapPending = pending != 0;
        errors.remapFailed = *failed != 0;
    } else if (const auto retiring = ask<int>(api.retirementPending, handle)) {
        // Before Ampere whole pages are retired.
        errors.remapPending = *retiring != 0;
    }
    return sensors;
}

} // namespace pitwall
