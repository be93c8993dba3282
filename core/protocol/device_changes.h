#pragma once

#include "core/model/device.h"

namespace pitwall {

/// How the devices of all the targets together differ from what a watcher has been told.
struct DeviceChanges {
    static constexpr std::string_view kind = "device_changes";

    std::int64_t count = 0;
    /// Those that are replaced whole, and where they go.
    std::vector<Device> devices;
    std::vector<std::int64_t> places;
    /// For those of which only the figures have changed: the place, the `sampleFigures`, and in milliseconds since 1970
    /// `sampledAt` and `idleSince`.
    std::vector<std::vector<std::optional<double>>> readings;
    /// More follow, and until then the list is not whole.
    bool isPartial = false;

    /// Brings `told` nearer to `present`, by as much as makes a small notice, and says how.
    static DeviceChanges between(std::vector<Device>& told, const std::vector<const Device*>& present);
    /// The targets' devices are those from `first` on.
    void applyTo(std::vector<Device>& all, std::size_t first);

    static void describe(auto& self, auto&& key) {
        key("count", self.count);
        key("devices", self.devices);
        key("places", self.places);
        key("readings", self.readings);
        key("partial", self.isPartial);
    }
};

} // namespace pitwall
