#include "core/engine/job_counters.h"

#include <fmt/format.h>
#include <limits>

namespace pitwall {
namespace {

constexpr std::string_view finishedFamily = "jobs_finished_total";
constexpr std::array waitBounds{1.0,    10.0,    60.0,    600.0,
                                3600.0, 14400.0, 86400.0, std::numeric_limits<double>::infinity()};

/// `labels` is `{target="uni"}`.
std::string waitBucket(std::string_view labels, double bound) {
    return fmt::format(R"(job_wait_seconds_bucket{},le="{}"}})", labels.substr(0, labels.size() - 1),
                       bound == waitBounds.back() ? "+Inf" : fmt::to_string(bound));
}

bool hasStarted(const JobProgress& progress) {
    return progress.startedAt || progress.attempt > 1;
}

} // namespace

void JobCounters::adopt(const JobRecord& job) {
    if (hasStarted(job.detail().progress))
        m_started.insert(job.id);
}

void JobCounters::count(const JobRecord& job) {
    const JobProgress& progress = job.detail().progress;
    const std::string target = job.batch->spec.targetName();
    if (progress.startedAt && m_started.insert(job.id).second)
        countWait(target, std::max(0.0, toSeconds(*progress.startedAt - job.batch->submittedAt)));
    if (!isFinished(job.state))
        return;
    m_started.erase(job.id);
    increase(prometheusSeries(finishedFamily,
                              {{"target", target},
                               {"state", std::string(nameOf(job.state))},
                               {"cause", std::string(progress.causeKind ? nameOf(*progress.causeKind) : "")}}),
             1);
}

void JobCounters::countWait(const std::string& target, double seconds) {
    const std::string labels = prometheusSeries("", {{"target", target}});
    for (const double bound : waitBounds)
        increase(waitBucket(labels, bound), seconds <= bound ? 1 : 0);
    increase("job_wait_seconds_sum" + labels, seconds);
}

void JobCounters::increase(const std::string& series, double amount) {
    m_counts[series] += amount;
    m_unsaved.insert(series);
}

void JobCounters::save() {
    if (m_unsaved.empty())
        return;
    m_store.unsyncedTransaction([this] {
        for (const std::string& series : m_unsaved)
            m_store.saveCounter(series, m_counts.at(series));
    });
    m_unsaved.clear();
}

void JobCounters::addTo(PrometheusText& text) const {
    text.beginFamily(finishedFamily, "counter", "Jobs that have reached their final state.");
    for (const auto& [series, count] : m_counts) {
        if (series.starts_with(finishedFamily))
            text.addSeries(series, count);
    }

    constexpr std::string_view sumName = "job_wait_seconds_sum";
    const auto countOf = [this](const std::string& series) {
        return m_counts.contains(series) ? m_counts.at(series) : 0;
    };
    text.beginFamily("job_wait_seconds", "histogram", "From a job's submission to its first start.");
    for (const auto& [series, sum] : m_counts) {
        if (!series.starts_with(sumName))
            continue;
        const std::string labels = series.substr(sumName.size());
        for (const double bound : waitBounds)
            text.addSeries(waitBucket(labels, bound), countOf(waitBucket(labels, bound)));
        text.addSeries(series, sum);
        text.addSeries("job_wait_seconds_count" + labels, countOf(waitBucket(labels, waitBounds.back())));
    }
}

} // namespace pitwall
