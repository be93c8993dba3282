#include "core/devices/tpu/tpu_chips.h"

#include "core/devices/host/card_users.h"
#include "core/devices/tpu/chip_grant.h"
#include "core/devices/tpu/libtpu_metrics.h"
#include "core/system/file.h"

#include <cmath>
#include <fmt/format.h>
#include <numeric>

namespace pitwall {
namespace {

std::optional<int> metricsPortIn(const Environment& environment) {
    const auto port = parseInteger(split(lookUp(environment, "TPU_RUNTIME_METRICS_PORTS").value_or(""), ',').front());
    return port > 0 && port < 65536 ? std::optional(static_cast<int>(*port)) : std::nullopt;
}

std::optional<int> metricsPortOf(int pid) {
    const auto block = readFile(fmt::format("/proc/{}/environ", pid));
    return block ? metricsPortIn(split(*block, '\0')) : std::nullopt;
}

/// The sum of the values that belong to one of `chipCount` chips, which have one each or one for each device.
std::optional<double> shareOf(const std::vector<double>& values, std::size_t position, std::size_t chipCount,
                              const Chip& chip, bool average) {
    const std::size_t each = values.size() / chipCount;
    if (values.size() != each * chipCount || (each != chip.deviceCount && !(average && each == 1)))
        return std::nullopt;
    const auto first = values.begin() + static_cast<std::ptrdiff_t>(position * each);
    return std::accumulate(first, first + static_cast<std::ptrdiff_t>(each), 0.0) /
           (average ? static_cast<double>(each) : 1);
}

/// `group` is the chips that the service is known to be about. Figures that fit neither them nor the whole host are
/// left out, since nothing says which chip they describe.
void apply(const LibtpuMetrics& metrics, std::vector<std::size_t> group, const std::vector<Chip>& chips,
           std::vector<SampledDevice>& cards) {
    for (const std::size_t index : group)
        cards[index].device.activity =
            metrics.outcome == ChipActivity::Reporting ? ChipActivity::NoMetrics : metrics.outcome;
    if (metrics.usedBytes.size() == chips.size() * chips.front().deviceCount) {
        group.resize(chips.size());
        std::iota(group.begin(), group.end(), 0);
    }
    for (std::size_t position = 0; const std::size_t index : group) {
        const auto share = [&, at = position++](const std::vector<double>& values, bool average) {
            return shareOf(values, at, group.size(), chips[index], average);
        };
        const auto used = share(metrics.usedBytes, false);
        if (!used)
            continue;
        Device& device = cards[index].device;
        device.activity = ChipActivity::Reporting;
        device.readings.memoryUsedBytes = std::llround(*used);
        device.readings.memoryTotalBytes =
            std::llround(share(metrics.totalBytes, false).value_or(chips[index].hbmBytes));
        device.readings.utilizationPercent = share(metrics.dutyCyclePercent, true);
        if (device.readings.processes->size() == 1)
            device.readings.processes->front().memoryBytes = device.readings.memoryUsedBytes;
        if (device.readings.processes->empty())
            cards[index].unavailable = "is in use by a process that cannot be seen";
    }
}

std::vector<SampledDevice> readChips(const std::vector<Chip>& chips, int usualPort, const std::stop_token& stop) {
    const auto holders = holdersOf(chips);
    OwnerLookup owners;
    std::vector<SampledDevice> cards = idleChips(chips);
    // The usual port is always tried: it is the only sign of another user's program.
    std::map<int, std::vector<std::size_t>> chipsByPort{{usualPort, {}}};
    for (std::size_t index = 0; index < chips.size(); ++index) {
        SampledDevice& card = cards[index];
        for (const int pid : holders[index])
            owners.fill(card.device.readings.processes->emplace_back(DeviceProcess{.pid = pid}));
        if (!holders[index].empty())
            chipsByPort[metricsPortOf(holders[index].front()).value_or(usualPort)].push_back(index);
        if (!std::ranges::all_of(chips[index].files, exists))
            card.unknownBecause = card.unavailable = "has no device file";
    }
    for (const auto& [port, group] : chipsByPort)
        apply(readLibtpuMetrics(port, stop), group, chips, cards);
    return cards;
}

} // namespace

TpuChips::TpuChips(EventLoop& loop, const Environment& environment)
    : m_usualPort(metricsPortIn(environment).value_or(firstMetricsPort)), m_reading(loop) {
    LiveFiles files(environment);
    m_chips = findChips(files);
}

void TpuChips::sample(const std::vector<Placement>&, SampleReceiver receiver) {
    if (m_chips.empty())
        return receiver({});
    m_reading.run(
        [chips = m_chips, port = m_usualPort](const std::stop_token& stop) { return readChips(chips, port, stop); },
        [receiver = std::move(receiver)](Result<std::vector<SampledDevice>> cards) {
            receiver({.cards = std::move(cards).orThrow()});
        });
}

Grant TpuChips::grant(const DeviceSample& sample, const GrantRequest& request) const {
    return chipGrant(sample, request);
}

} // namespace pitwall
