#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/client/history_report.h"

#include <limits>

namespace pitwall::cli {
namespace {

/// Nothing for a series that was never observed.
std::optional<Row> summarise(const Series& series, const HistoryReport& report) {
    double lowest = std::numeric_limits<double>::max();
    double highest = 0;
    double sum = 0;
    std::int64_t observed = 0;
    for (std::size_t index = 0; index < series.mean.size(); ++index) {
        if (!series.mean[index])
            continue;
        lowest = std::min(lowest, series.minimum[index].value());
        highest = std::max(highest, series.maximum[index].value());
        sum += *series.mean[index];
        ++observed;
    }
    if (observed == 0)
        return std::nullopt;
    const Metric metric = series.key.metric;
    const Device* device = findDevice(report.devices, series.key.subject);
    return Row{device ? device->label() : series.key.subject,
               std::string(titleOf(metric)),
               formatMetric(metric, lowest),
               formatMetric(metric, sum / static_cast<double>(observed)),
               formatMetric(metric, highest),
               formatDuration(report.timeline.step * observed)};
}

class HistoryCommand : public Command {
    std::vector<Option> options() override {
        return {{"--since", &m_since, "DURATION", "How long ago the range begins (default: 1h)"},
                {"--until", &m_until, "DURATION", "How long ago it ends (default: now)"},
                {"--step", &m_step, "DURATION", "The time that each value covers (default: a 3600th of the range)"},
                {"--job", &m_jobs, "ID", "Add this job's CPU and memory"},
                jsonFlag(m_json)};
    }

    int run() override {
        const TimePoint now = wallClock();
        const auto step = readDuration(m_step, "step");
        if (step && *step < std::chrono::seconds(1))
            throw ErrorException(badInput("the shortest step is 1s", "step"));
        std::vector<JobId> jobs;
        jobs.reserve(m_jobs.size());
        for (const std::string& id : m_jobs)
            jobs.push_back(fetchJob(client(), id).id);
        const HistoryReport report =
            historyReport(client(), now - readDuration(m_since, "since").value_or(std::chrono::hours(1)),
                          now - readDuration(m_until, "until").value_or(Duration()), step, jobs)
                .orThrow();
        if (m_json) {
            print(displayJson(report));
            return exitSuccess;
        }
        std::vector<Row> rows{{"OF", "READING", "LOWEST", "MEAN", "HIGHEST", "OBSERVED FOR"}};
        for (const Series& series : report.timeline.series) {
            if (auto row = summarise(series, report))
                rows.push_back(std::move(*row));
        }
        if (rows.size() == 1)
            note("nothing was recorded in that time; 'pitwall config --record always' records while no job runs too");
        else
            printTable(rows);
        return exitSuccess;
    }

    FieldText m_since;
    FieldText m_until;
    FieldText m_step;
    std::vector<std::string> m_jobs;
    bool m_json = false;
};

const Listed<HistoryCommand> historyCommand{190, "history", "Summarise or export the readings over a range of time"};

} // namespace
} // namespace pitwall::cli
