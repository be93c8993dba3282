#pragma once

#include "core/model/device.h"

#include <functional>

namespace pitwall::test {

/// A reading as a vendor's own tool gives it, and how to take ours in the same unit.
struct ToolReading {
    std::string name;
    std::optional<double> value;
    std::function<std::optional<double>(const Device&)> ours;
    double tolerance = 0;
};

struct ToolCard {
    std::string description;
    std::function<bool(const Device&)> isSame;
    std::vector<ToolReading> readings;
};

/// Runs nvidia-smi or amd-smi. It throws if that fails.
std::vector<ToolCard> askVendorTool(Vendor vendor);

} // namespace pitwall::test
