#include "core/training/halving.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <cmath>

namespace pitwall {
namespace {

constexpr std::int64_t reduction = 3;
/// A shorter run gets two rungs and not three, since its first few steps are mostly noise.
constexpr std::int64_t shortRun = 270;

std::string ordinal(std::int64_t number) {
    const std::int64_t last = number / 10 % 10 == 1 ? 0 : number % 10;
    return fmt::format("{}{}", number, last == 1 ? "st" : last == 2 ? "nd" : last == 3 ? "rd" : "th");
}

} // namespace

std::optional<std::string> Halving::judge(JobId job, const MetricPoint& report, std::optional<std::int64_t> totalSteps,
                                          std::int64_t& nextRung) {
    if (report.step <= 0 || report.step > INT64_MAX / reduction)
        return std::nullopt;
    if (std::isnan(report.value))
        return Divergence{m_objective.metric().value_or(""), report.step, {report.value}}.asCause();
    if (m_firstRung == 0)
        m_firstRung =
            totalSteps > 0 ? (*totalSteps - 1) / (*totalSteps < shortRun ? 9 : 27) + 1 : reduction * report.step;
    const double cost = m_objective.maximized ? -report.value : report.value;
    for (nextRung = std::max(nextRung, m_firstRung); nextRung <= report.step; nextRung *= reduction) {
        // Nothing is saved by ending a run that has done its last step.
        if (totalSteps && report.step >= totalSteps)
            return std::nullopt;
        std::vector<RungEntry>& rung = m_rungs[nextRung];
        auto own = std::ranges::find(rung, job, &RungEntry::job);
        if (own == rung.end()) {
            own = rung.insert(own, {job, cost});
            m_save(nextRung, *own);
        }
        const std::int64_t arrivals = own - rung.begin() + 1;
        const std::int64_t rank =
            1 + std::count_if(rung.begin(), own, [&](const RungEntry& other) { return other.cost < own->cost; });
        if (rank > std::max<std::int64_t>(1, arrivals / reduction))
            return fmt::format("Stopped early: {} of {} at step {}, with {} {}.", ordinal(rank), arrivals,
                               withThousands(report.step), printable(m_objective.metric().value_or("")),
                               MetricValue{report.value}.text());
    }
    return std::nullopt;
}

} // namespace pitwall
