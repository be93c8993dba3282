#include "core/devices/amd/amd_sensors.h"

#include "core/devices/sysfs/drm_cards.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

constexpr Duration slowInterval = std::chrono::seconds(5);
constexpr Duration resetPatience = std::chrono::seconds(30);
constexpr double milli = 1e3;
constexpr double micro = 1e6;

void readErrorCounts(SystemFiles& files, const std::string& ras, MemoryErrors& errors) {
    bool complete = true;
    for (const char* block : {"umc", "gfx", "sdma", "mmhub"}) {
        const std::string path = fmt::format("{}/{}_err_count", ras, block);
        auto counts = fieldsIn(files.text(path), ':');
        const auto uncorrected = parseInteger(counts["ue"]);
        complete &= uncorrected || !files.has(path);
        if (uncorrected)
            errors.uncorrected = errors.uncorrected.value_or(0) + *uncorrected;
        if (const auto corrected = parseInteger(counts["ce"]))
            errors.corrected = errors.corrected.value_or(0) + *corrected;
    }
    // A block that does not answer may be the one with the errors.
    if (!complete && errors.uncorrected == 0)
        errors.uncorrected.reset();
    if (!complete && errors.corrected == 0)
        errors.corrected.reset();
}

MemoryErrors readErrors(SystemFiles& files, const std::string& ras) {
    MemoryErrors errors;
    if (!files.has(ras))
        return errors;
    readErrorCounts(files, ras, errors);
    if (const auto pages = files.read(ras + "/gpu_vram_bad_pages")) {
        const auto lines = split(*pages, '\n');
        const auto marked = [&](char mark) {
            return std::ranges::count_if(lines, [mark](const std::string& line) {
                return line.starts_with("0x") && trimmed(line).ends_with(mark);
            });
        };
        errors.remappedRows = marked('R');
        errors.remapPending = marked('P') > 0;
        errors.remapFailed = marked('F') > 0;
    }
    return errors;
}

std::optional<double> positive(std::optional<double> limit) {
    return limit > 0 ? limit : std::nullopt;
}

} // namespace

AmdSensors::Slow AmdSensors::readSlow(SystemFiles& files, const std::string& device) {
    Slow slow{.hwmon = findHwmon(files, device)};
    Readings& readings = slow.readings;
    readings.memoryTotalBytes = files.integer(device + "/mem_info_vram_total");
    readings.errors = readErrors(files, device + "/ras");
    if (!slow.hwmon)
        return slow;

    const auto sensors = labelledSensors(files, *slow.hwmon, "temp");
    if (sensors.contains("junction")) {
        slow.junction = sensors.at("junction");
        readings.junctionLimitCelsius = positive(files.scaled(*slow.junction + "_crit", milli));
    }
    // MI300 has no sensor at the edge.
    slow.temperature = sensors.contains("edge") ? sensors.at("edge") : slow.junction;
    if (slow.temperature)
        readings.slowdownCelsius = positive(files.scaled(*slow.temperature + "_crit", milli));
    readings.powerLimitWatts = positive(files.scaled(*slow.hwmon + "/power1_cap", micro));
    if (const auto fullSpeed = positive(files.scaled(*slow.hwmon + "/pwm1_max", 100)))
        readings.fanPercent = files.scaled(*slow.hwmon + "/pwm1", *fullSpeed);
    return slow;
}

AmdSensors::Result AmdSensors::read(SystemFiles& files, const std::string& device, Duration now) {
    if (isAsleep(files, device)) {
        m_slow.dueAt = {};
        m_failingSince.reset();
        return {.readings = {.memoryTotalBytes = m_slow.readings.memoryTotalBytes}, .asleep = true};
    }
    if (now >= m_slow.dueAt) {
        m_slow = readSlow(files, device);
        m_slow.dueAt = now + slowInterval;
    }
    const Slow& slow = m_slow;
    Result result{slow.readings};
    Readings& readings = result.readings;
    readings.utilizationPercent = files.scaled(device + "/gpu_busy_percent", 1);
    readings.memoryUsedBytes = files.integer(device + "/mem_info_vram_used");
    result.gttUsedBytes = files.integer(device + "/mem_info_gtt_used");
    if (slow.junction)
        readings.junctionCelsius = files.scaled(*slow.junction + "_input", milli);
    if (slow.temperature)
        readings.temperatureCelsius = slow.temperature == slow.junction
                                          ? readings.junctionCelsius
                                          : files.scaled(*slow.temperature + "_input", milli);
    if (slow.hwmon) {
        readings.powerWatts = files.scaled(*slow.hwmon + "/power1_average", micro);
        if (!readings.powerWatts)
            readings.powerWatts = files.scaled(*slow.hwmon + "/power1_input", micro);
        readings.smClockMhz = files.scaled(*slow.hwmon + "/freq1_input", micro);
        readings.memoryClockMhz = files.scaled(*slow.hwmon + "/freq2_input", micro);
    }

    const bool failing = !readings.utilizationPercent && !readings.temperatureCelsius && !readings.powerWatts &&
                         slow.temperature && files.has(*slow.temperature + "_input");
    m_failingSince = failing ? std::optional(m_failingSince.value_or(now)) : std::nullopt;
    result.silent = failing && now - *m_failingSince >= resetPatience;
    return result;
}

} // namespace pitwall
