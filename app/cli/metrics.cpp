#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/text.h"
#include "core/client/run_metrics.h"

#include <cmath>

namespace pitwall::cli {
namespace {

Row summarise(const std::string& name, const std::vector<ExportedPoint>& points) {
    MetricValue lowest{NAN};
    MetricValue highest{NAN};
    for (const ExportedPoint& point : points) {
        lowest.number = std::fmin(lowest.number, point.value.number);
        highest.number = std::fmax(highest.number, point.value.number);
    }
    return {name,           points.back().value.text(),       withThousands(points.back().step), lowest.text(),
            highest.text(), withThousands(std::ssize(points))};
}

class MetricsCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("ID", &m_id, "A job"), jsonFlag(m_json), csvFlag(m_csv)};
    }

    int run() override {
        refuseBothFormats(m_json, m_csv);
        const Job job = fetchJobWithMetrics(client(), m_id.value_or(""));
        const PointsByMetric metrics = fetchPoints(client(), job).orThrow();
        reportWarnings(job.training.notes);
        if (m_json || m_csv) {
            print(trimmed(m_json ? displayJson(metrics) : csvOf(metrics)));
            return exitSuccess;
        }
        std::vector<Row> rows{{"METRIC", "LATEST", "AT STEP", "LOWEST", "HIGHEST", "POINTS"}};
        for (const auto& [name, points] : metrics) {
            if (!points.empty())
                rows.push_back(summarise(name, points));
        }
        if (rows.size() == 1)
            note("no metrics were found; 'pitwall run' takes --metric-pattern and --events-dir for what it does not "
                 "find unaided");
        else
            printTable(rows);
        return exitSuccess;
    }

    FieldText m_id;
    bool m_json = false;
    bool m_csv = false;
};

const Listed<MetricsCommand> metricsCommand{42, "metrics", "Show or export what a job has reported of its training"};

} // namespace
} // namespace pitwall::cli
