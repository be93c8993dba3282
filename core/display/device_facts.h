#pragma once

#include "core/model/device.h"

namespace pitwall {

/// Labels and values for everything about a device. A reading that the driver does not give is "n/a".
std::vector<std::pair<std::string, std::string>> deviceFacts(const Device& device, TimePoint now);
/// The same without its name, its health and the next step, for a view that has those in its heading.
std::vector<std::pair<std::string, std::string>> deviceDetails(const Device& device, TimePoint now);

} // namespace pitwall
