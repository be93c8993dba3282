#pragma once

#include "core/model/device.h"

#include <stop_token>

namespace pitwall {

inline constexpr int firstMetricsPort = 8431;

/// What the metrics service inside a running program says, in the order of its devices' ids.
struct LibtpuMetrics {
    /// Reporting, NoMetrics if nothing serves them, or Unreachable if something does and fails.
    ChipActivity outcome = ChipActivity::Reporting;
    std::vector<double> usedBytes;
    std::vector<double> totalBytes;
    std::vector<double> dutyCyclePercent;
};

/// It blocks for a second or so at worst.
LibtpuMetrics readLibtpuMetrics(int port, const std::stop_token& stop);

} // namespace pitwall
