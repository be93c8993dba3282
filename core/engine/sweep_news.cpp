#include "core/engine/sweep_news.h"

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/model/metric_names.h"
#include "core/model/sweep.h"

#include <fmt/format.h>

#include <cmath>

namespace pitwall {
namespace {

std::string bestRunText(Store& store, const Batch& sweep) {
    const Objective& objective = sweep.spec.objective;
    std::optional<std::string> metric = objective.metric();
    std::optional<std::pair<JobId, double>> best;
    for (const auto& [job, text] : store.trainingTextsOf(sweep.id)) {
        const Metrics metrics = decode<TrainingSummary>(text).valueOr({}).metrics;
        metric = metric ? metric : mainMetric(metrics, objective);
        const double value = metric && metrics.contains(*metric) ? metrics.at(*metric).number : NAN;
        if (std::isfinite(value) &&
            (!best || (isMoreBetter(metric.value_or(""), objective) ? value > best->second : value < best->second)))
            best = {job, value};
    }
    if (!best)
        return "";
    const JobRecord job = store.job(best->first).value();
    return fmt::format(" The best is job {} ({}), with {} {}.", toString(job.id),
                       SweepPoint(job.batch->spec, job.position).label(), metric.value_or(""),
                       MetricValue{best->second}.text());
}

} // namespace

Event newsOfSweep(Store& store, const Batch& sweep) {
    std::int64_t succeeded = 0;
    std::int64_t killed = 0;
    std::int64_t stopped = 0;
    for (const BatchId part : store.batchesOf(sweep.id)) {
        succeeded += store.countJobs(part, JobState::Succeeded);
        killed += store.countJobs(part, JobState::Killed);
        stopped += sweep.spec.objective.stopsEarly ? store.countStoppedEarly(part) : 0;
    }
    const std::int64_t versions = store.countVersionsOfCode(sweep.id);
    return {.time = wallClock(),
            .severity = succeeded > 0 && succeeded + killed == sweep.jobCount && versions <= 1 ? Severity::Info
                                                                                               : Severity::Warning,
            .kind = "sweep_finished",
            .message = printable(fmt::format(
                "Sweep {} ({}) has finished: {} of {} runs succeeded{}.{}{}", toString(sweep.id), batchName(sweep.spec),
                succeeded, sweep.jobCount, stopped > 0 ? fmt::format(", and {} stopped early", stopped) : "",
                bestRunText(store, sweep),
                versions > 1 ? fmt::format(" They ran {} versions of the code.", versions) : ""))};
}

} // namespace pitwall
