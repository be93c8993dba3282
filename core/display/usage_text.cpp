#include "core/display/usage_text.h"

#include "core/base/csv.h"

#include <ctime>

namespace pitwall {

std::string amountText(double amount) {
    std::string text = fmt::format("{:.{}f}", amount,
                                   amount >= 100                   ? 0
                                   : amount >= 1                   ? 1
                                   : amount >= 0.01 || amount == 0 ? 2
                                                                   : 4);
    for (auto place = std::ssize(text) - 3; amount >= 100 && place > 0; place -= 3)
        text.insert(text.begin() + place, ',');
    return text;
}

std::vector<std::string> usageCells(const UsageRow& row) {
    const auto known = [](std::optional<double> amount) { return amount ? amountText(*amount) : "n/a"; };
    return {row.key.value_or("(none)"), std::to_string(row.jobs), amountText(row.gpuHours),
            known(row.idleGpuHours),    known(row.energyKwh),     fmt::format("{:.0f} %", 100 * row.observedShare)};
}

std::string usageCsv(const std::vector<UsageRow>& rows) {
    const auto exact = [](std::optional<double> amount) { return amount ? fmt::to_string(*amount) : ""; };
    const bool isSimulated = totalOf(rows).simulated;
    const auto line = [&](std::vector<std::string> cells, const char* simulated) {
        if (isSimulated)
            cells.emplace_back(simulated);
        return csvRow(cells);
    };
    std::string text =
        line({"key", "jobs", "gpu_hours", "idle_gpu_hours", "energy_kwh", "observed_share"}, "simulated");
    for (const UsageRow& row : rows)
        text += line({row.key.value_or(""), std::to_string(row.jobs), exact(row.gpuHours), exact(row.idleGpuHours),
                      exact(row.energyKwh), exact(row.observedShare)},
                     "true");
    return text;
}

Result<TimePoint> parsePastTime(std::string_view text, TimePoint now) {
    if (const auto exact = parseDate(text))
        return *exact;
    if (const auto age = parseDuration(text))
        return now - *age;
    return badInput(fmt::format("'{}' is neither a time ago, like 7d, nor a date, like 2026-01-31",
                                abbreviated(trimmed(text), 40)));
}

} // namespace pitwall
