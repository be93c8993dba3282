#pragma once

#include "core/model/machine.h"

namespace pitwall {

/// "CPU 61 % of 64 · RAM 212 of 512 GiB".
std::string summaryOf(const HostReadings& host);
/// "3 running · 14 queued · queue clears in about 52 min".
std::string summaryOf(const QueueSummary& queue);
/// "2 nodes · 1 queued", or why that is not known.
std::string summaryOf(const TargetStatus& status, TimePoint now);
/// "2 workers (0 to 16) · 40 tasks, 12 pending".
std::string summaryOf(const DaskStatus& cluster);
/// "8 × A100 80GB", or nothing when there are no devices.
std::string deviceSummary(const Machine& machine);

} // namespace pitwall
