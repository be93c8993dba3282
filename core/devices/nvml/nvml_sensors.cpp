#include "core/devices/nvml/nvml_sensors.h"

namespace pitwall {
namespace {

/// For a call whose last parameter receives the answer.
template <class Answer, class Call, class... Arguments>
std::optional<Answer> ask(const Call& call, Arguments... arguments) {
    Answer answer{};
    return call(arguments..., &answer) == nvml::success ? std::optional(answer) : std::nullopt;
}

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
    const auto reasons =
        ask<unsigned long long>(api.clockReasons.address ? api.clockReasons : api.throttleReasons, handle);
    if (!reasons)
        return std::nullopt;
    std::vector<Slowdown> slowdowns;
    for (const auto& [bits, slowdown] : meanings) {
        if ((*reasons & bits) != 0)
            slowdowns.push_back(slowdown);
    }
    return slowdowns;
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

SlowSensors readSlowSensors(const nvml::Api& api, nvml::Handle handle) {
    SlowSensors sensors{.slowdownCelsius = ask<unsigned>(api.temperatureThreshold, handle, nvml::slowdownThreshold),
                        .fanPercent = ask<unsigned>(api.fanSpeed, handle)};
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
    }
    return sensors;
}

} // namespace pitwall
