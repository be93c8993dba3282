#include "core/queue/estimates.h"

namespace pitwall {
namespace {

constexpr Duration longestWaitForForecast = std::chrono::seconds(2);
/// One that costs no more is made whenever it is asked for.
constexpr Duration cheapForecast(5);

} // namespace

const Forecast& Estimates::latest() {
    refreshIfDue();
    return m_forecast;
}

void Estimates::afterRefresh(Task task) {
    refreshIfDue();
    if (m_lane.backlog() == 0)
        return task();
    m_waiting.emplace(m_revision, std::move(task));
    if (!m_patience.isPending())
        m_patience.start(longestWaitForForecast, [this] { release(m_revision); });
}

void Estimates::refreshIfDue() {
    if (m_forecastRevision == m_revision || m_lane.backlog() > 0 || steadyClock() < m_nextRefresh)
        return;
    const Duration cpuBefore = cpuClock();
    const auto forecaster = std::make_shared<Forecaster>(m_scheduler, wallClock());
    if (!forecaster->hasAnythingToPlay()) {
        m_forecast = std::move(*forecaster).play();
        m_forecastRevision = m_revision;
        m_nextRefresh = steadyClock() + 10 * (cpuClock() - cpuBefore - cheapForecast);
        return;
    }
    m_lane.run(
        [forecaster, copying = cpuClock() - cpuBefore](const std::stop_token& stop) {
            const Duration before = cpuClock();
            // Moved, so that the copy of the queue is also freed on this thread.
            Forecast forecast = Forecaster(std::move(*forecaster)).play(stop);
            return std::pair(std::move(forecast), copying + cpuClock() - before);
        },
        [this, revision = m_revision](Result<std::pair<Forecast, Duration>> played) {
            const Duration cost = played ? played->second : longestWaitForForecast;
            m_nextRefresh = steadyClock() + 10 * (cost - cheapForecast);
            take(revision, played ? std::move(played->first) : Forecast());
        });
}

void Estimates::take(std::uint64_t revision, Forecast forecast) {
    m_forecast = std::move(forecast);
    m_forecastRevision = revision;
    if (m_waiting.upper_bound(revision) != m_waiting.end())
        refreshIfDue();
    release(m_lane.backlog() > 0 ? revision : m_revision);
}

void Estimates::release(std::uint64_t revision) {
    std::vector<Task> due;
    while (!m_waiting.empty() && m_waiting.begin()->first <= revision)
        due.push_back(std::move(m_waiting.extract(m_waiting.begin()).mapped()));
    if (m_waiting.empty())
        m_patience.cancel();
    for (const Task& task : due)
        task();
}

} // namespace pitwall
