#include "core/model/card_sample.h"

#include <cmath>

namespace pitwall {

CardSample CardSample::of(const Device& device, TimePoint time, Duration covers) {
    const Readings& readings = device.readings;
    return {device.id,
            time,
            covers,
            readings.utilizationPercent,
            readings.memoryUsedBytes,
            readings.memoryTotalBytes,
            readings.temperatureCelsius,
            readings.powerWatts,
            readings.powerLimitWatts};
}

void CardSample::copyTo(Readings& readings) const {
    const auto whole = [](std::optional<double> bytes) {
        return bytes ? std::optional<Bytes>(std::llround(*bytes)) : std::nullopt;
    };
    readings.utilizationPercent = utilizationPercent;
    readings.memoryUsedBytes = whole(memoryUsedBytes);
    readings.memoryTotalBytes = whole(memoryTotalBytes);
    readings.temperatureCelsius = temperatureCelsius;
    readings.powerWatts = powerWatts;
    readings.powerLimitWatts = powerLimitWatts;
}

std::optional<double> plausible(std::optional<double> CardSample::*figure, std::optional<double> value) {
    constexpr std::array most{100.0, 1e14, 1e14, 200.0, 20'000.0, 20'000.0};
    const auto place = static_cast<std::size_t>(std::ranges::find(sampleFigures, figure) - sampleFigures.begin());
    return value >= 0 && value <= most.at(place) ? value : std::nullopt;
}

} // namespace pitwall
