#pragma once

#include "core/store/metric_store.h"

#include <functional>

namespace pitwall {

/// Asynchronous successive halving for one sweep, in the form that stops runs and needs no checkpoints. The rungs are
/// at a first step and at each threefold of it. A run goes on from one if it is in the best third so far.
class Halving {
public:
    using Rungs = std::map<std::int64_t, std::vector<RungEntry>>;
    using Saver = std::function<void(std::int64_t step, RungEntry entry)>;

    Halving(Objective objective, Rungs rungs, Saver save)
        : m_objective(std::move(objective)), m_rungs(std::move(rungs)), m_save(std::move(save)) {}

    /// For each report of the objective. `nextRung` is the run's own, and zero at first. Returns why the run is to
    /// stop. A report that is given again has the same outcome.
    std::optional<std::string> judge(JobId job, const MetricPoint& report, std::optional<std::int64_t> totalSteps,
                                     std::int64_t& nextRung);

private:
    Objective m_objective;
    Rungs m_rungs;
    Saver m_save;
    std::int64_t m_firstRung = m_rungs.empty() ? m_objective.firstRung : m_rungs.begin()->first;
};

} // namespace pitwall
