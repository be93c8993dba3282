#include "core/devices/nvml/activity_meter.h"

namespace pitwall {
namespace {

// The driver refreshes its counters only every 100 ms.
constexpr Duration shortestInterval(500);
// Without GPM, the driver watches the bus for 20 ms in each direction before it answers.
constexpr Duration pcieInterval = std::chrono::seconds(5);

template <class T>
std::optional<double> bothWays(std::optional<T> sent, std::optional<T> received, Bytes unit) {
    return sent && received ? std::optional((static_cast<double>(*sent) + *received) * static_cast<double>(unit))
                            : std::nullopt;
}

} // namespace

Activity ActivityMeter::read(const nvml::Api& api, nvml::Handle handle) {
    const Duration now = steadyClock();
    if (m_readAt && now - *m_readAt < shortestInterval)
        return m_activity;
    if (!readGpm(api, handle))
        readTraffic(api, handle, now - m_readAt.value_or(now));
    m_readAt = now;
    return m_activity;
}

bool ActivityMeter::readGpm(const nvml::Api& api, nvml::Handle handle) {
    std::swap(m_samples[0], m_samples[1]);
    const bool taken = (m_samples[1] || api.allocateGpmSample(&m_samples[1]) == nvml::success) &&
                       api.takeGpmSample(handle, m_samples[1]) == nvml::success;
    if (!std::exchange(m_hasEarlierSample, taken) || !taken)
        return taken;

    constexpr std::array wanted{nvml::smMetric,           nvml::tensorMetric,     nvml::pcieSentMetric,
                                nvml::pcieReceivedMetric, nvml::nvlinkSentMetric, nvml::nvlinkReceivedMetric};
    nvml::GpmMetrics answer{.numMetrics = wanted.size(), .sample1 = m_samples[0], .sample2 = m_samples[1]};
    for (std::size_t index = 0; index < wanted.size(); ++index)
        answer.metrics[index].metricId = wanted[index];
    if (api.gpmMetrics(&answer) != nvml::success)
        return false;
    const auto value = [&](std::size_t index) {
        const nvml::GpmMetric& metric = answer.metrics[index];
        return metric.nvmlReturn == nvml::success && metric.value >= 0 ? std::optional(metric.value) : std::nullopt;
    };
    m_activity = {value(0), value(1), bothWays(value(2), value(3), mebibyte), bothWays(value(4), value(5), mebibyte)};
    return true;
}

void ActivityMeter::readTraffic(const nvml::Api& api, nvml::Handle handle, Duration interval) {
    m_activity = {.pcieBytesPerSecond = m_activity.pcieBytesPerSecond};
    const auto sent = nvml::askField(api, handle, nvml::nvlinkSentField, nvml::allLinks);
    const auto received = sent ? nvml::askField(api, handle, nvml::nvlinkReceivedField, nvml::allLinks) : std::nullopt;
    const auto before = std::exchange(m_nvlinkKibibytes, received ? std::optional(*sent + *received) : std::nullopt);
    if (interval <= Duration())
        return;
    if (before && m_nvlinkKibibytes >= before)
        m_activity.nvlinkBytesPerSecond =
            static_cast<double>(*m_nvlinkKibibytes - *before) * kibibyte / toSeconds(interval);
    if (steadyClock() >= m_pcieIsDueAt) {
        m_pcieIsDueAt = steadyClock() + pcieInterval;
        const auto out = nvml::ask<unsigned>(api.pcieThroughput, handle, nvml::pcieSent);
        m_activity.pcieBytesPerSecond =
            bothWays(out, nvml::ask<unsigned>(api.pcieThroughput, handle, nvml::pcieReceived), kibibyte);
    }
}

} // namespace pitwall
