#include "core/health/host_conditions.h"
#include <algorithm>
#include <fmt/format.h>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr double heavyStallPercent = 10;
constexpr Bytes ampleDisk = 10 * gibibyte;
constexpr Duration trendSpan = 6min;
constexpr Duration soon = 1h;

} // namespace

std::vector<Condition> HostConditions::assess(const HostReadings& host, Duration now) {
    std::vector<Condition> conditions;
    const bool scarce =
        host.memoryUsedBytes && host.memoryTotalBytes && *host.memoryUsedBytes > *host.memoryTotalBytes / 20 * 19;
    if (scarce || host.memoryStallPercent > heavyStallPercent) {
        conditions.push_back(
            {"memory_pressure", Severity::Warning,
             scarce ? fmt::format("is short of memory ({} in use)",
                                  formatShare(*host.memoryUsedBytes, *host.memoryTotalBytes))
                    : fmt::format("spends {:.0f} % of its time waiting for memory", *host.memoryStallPercent),
             "The kernel may end a job. Give jobs --mem so that fewer run at once.", 5s, 1min});
    }
    if (!host.diskFreeBytes || !host.diskTotalBytes)
        return conditions;

    const auto left = timeUntilFull(*host.diskFreeBytes, now);
    const bool low = *host.diskFreeBytes < std::min(*host.diskTotalBytes / 20, ampleDisk);
    if (low || (left && *left < soon)) {
        conditions.push_back(
            {"disk_filling",
             Severity::Warning,
             fmt::format("has {} left on the disk with the logs{}", formatBytes(*host.diskFreeBytes),
                         left && *left < soon ? ", which will last about " + formatDuration(*left) : ""),
             "Free some space. No job starts while the disk is full.",
             {},
             1min});
    }
    return conditions;
}

/// At the slower of the rates in the two halves of the span, so that one large checkpoint is not taken for a trend.
std::optional<Duration> HostConditions::timeUntilFull(Bytes free, Duration now) {
    m_freeSpace.emplace_back(now, free);
    while (m_freeSpace.size() > 2 && now - m_freeSpace[1].first >= trendSpan)
        m_freeSpace.pop_front();
    const auto& [began, first] = m_freeSpace.front();
    const Bytes middle = m_freeSpace[m_freeSpace.size() / 2].second;
    const Bytes perHalf = std::min(first - middle, middle - free);
    if (now - began < trendSpan || perHalf <= 0)
        return std::nullopt;
    return fromSeconds(toSeconds(now - began) / 2 * static_cast<double>(free) / static_cast<double>(perHalf));
}

} // namespace pitwall
