#pragma once

#include "core/model/usage.h"

namespace pitwall {

/// "2,530", "12.5" or "0.03": about as many digits as mean something.
std::string amountText(double amount);

/// Its key, jobs, GPU-hours, idle GPU-hours, energy and the share observed.
std::vector<std::string> usageCells(const UsageRow& row);

std::string usageCsv(const std::vector<UsageRow>& rows);

/// Reads how long ago, as "7d", or a time here, as "2026-01-31" or "2026-01-31 09:15", or one in RFC 3339.
Result<TimePoint> parsePastTime(std::string_view text, TimePoint now);

} // namespace pitwall
