#include "core/protocol/device_changes.h"

#include "core/base/json_codec.h"
#include "core/model/card_sample.h"

namespace pitwall {
namespace {

using ReadingRow = std::vector<std::optional<double>>;

constexpr std::size_t mostWholeDevices = 400;
constexpr std::size_t mostReadingRows = 4000;
constexpr std::array rowTimes{&Device::sampledAt, &Device::idleSince};

ReadingRow readingRow(std::size_t place, const Device& device) {
    const CardSample sample = CardSample::of(device, {}, {});
    ReadingRow row{static_cast<double>(place)};
    for (const auto figure : sampleFigures)
        row.push_back(sample.*figure);
    for (const auto time : rowTimes)
        row.push_back(device.*time ? std::optional(static_cast<double>((device.*time)->time_since_epoch().count()))
                                   : std::nullopt);
    return row;
}

void takeReadingRow(Device& device, const ReadingRow& row) {
    auto next = row.begin() + 1;
    CardSample sample;
    for (const auto figure : sampleFigures)
        sample.*figure = *next++;
    sample.copyTo(device.readings);
    for (const auto time : rowTimes) {
        const auto milliseconds = *next++;
        device.*time = milliseconds ? std::optional(TimePoint(Duration(std::llround(*milliseconds)))) : std::nullopt;
    }
}

} // namespace

DeviceChanges DeviceChanges::between(std::vector<Device>& told, const std::vector<const Device*>& present) {
    DeviceChanges changes{std::ssize(present)};
    told.resize(present.size());
    for (std::size_t place = 0; place < present.size(); ++place) {
        if (told[place] == *present[place])
            continue;
        if ((changes.isPartial =
                 changes.devices.size() >= mostWholeDevices || changes.readings.size() >= mostReadingRows))
            break;
        ReadingRow row = readingRow(place, *present[place]);
        takeReadingRow(told[place], row);
        if (told[place] == *present[place]) {
            changes.readings.push_back(std::move(row));
        } else {
            changes.devices.push_back(told[place] = *present[place]);
            changes.places.push_back(static_cast<std::int64_t>(place));
        }
    }
    return changes;
}

void DeviceChanges::applyTo(std::vector<Device>& all, std::size_t first) {
    all.resize(first + static_cast<std::size_t>(count));
    for (std::size_t index = 0; index < std::min(devices.size(), places.size()); ++index)
        all.at(first + static_cast<std::size_t>(places[index])) = std::move(devices[index]);
    for (const ReadingRow& row : readings) {
        if (row.size() > sampleFigures.size() + rowTimes.size())
            takeReadingRow(all.at(first + static_cast<std::size_t>(row.front().value_or(0))), row);
    }
}

PITWALL_JSON_CODEC(DeviceChanges);

} // namespace pitwall
