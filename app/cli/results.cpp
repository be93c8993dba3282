#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/text.h"
#include "core/client/run_metrics.h"
#include "core/display/job_notes.h"

namespace pitwall::cli {
namespace {

constexpr std::size_t mostMetricsShown = 5;

std::vector<Row> tableOf(const Results& results, const FieldText& sorted) {
    std::vector<std::string> metrics;
    for (const std::string& name : results.metrics) {
        if (name == sorted || (metrics.size() < mostMetricsShown && std::ranges::count(results.parameters, name) == 0))
            metrics.push_back(name);
    }
    std::vector<Row> rows{{"ID"}};
    Row& heading = rows.front();
    heading.insert(heading.end(), results.parameters.begin(), results.parameters.end());
    heading.insert(heading.end(), metrics.begin(), metrics.end());
    heading.insert(heading.end(), {"STATE", "PROGRESS", "NOTE"});
    const auto best = results.best();
    for (const auto& [job, differences] : results.runs) {
        Row& row = rows.emplace_back(Row{toString(job.id)});
        for (const std::string& name : results.parameters)
            row.push_back(differences.contains(name) ? abbreviated(differences.at(name), 30) : "");
        for (const std::string& name : metrics)
            row.push_back(job.training.metrics.contains(name) ? job.training.metrics.at(name).text() : "");
        row.insert(row.end(),
                   {std::string(nameOf(job.state)), job.training.progress ? job.training.progress->text() : "",
                    (job.id == best ? "Best. " : "") + noteOn(job)});
    }
    return rows;
}

class ResultsCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("ID", &m_ids, "Sweeps or jobs"),
                {"--sort", &m_sort, "METRIC", "Order the runs by this metric or parameter, lowest first"},
                {"--descending", &m_descending, "", "Highest first"},
                jsonFlag(m_json),
                csvFlag(m_csv)};
    }

    int run() override {
        refuseBothFormats(m_json, m_csv);
        requireCurrentEngine(client());
        Results results = fetchResults(client(), m_ids).orThrow();
        sort(results);
        if (results.codeDiffers())
            reportWarnings({results.codeText() + ". With --freeze they would all have had the same."});
        if (m_json || m_csv) {
            print(trimmed(m_json ? displayJson(results.runs) : results.csv()));
            return exitSuccess;
        }
        printTable(tableOf(results, m_sort));
        const std::string code = results.codeDiffers() ? "" : results.codeText();
        print('\n' + results.countsText() + (code.empty() ? "" : " · " + code));
        return exitSuccess;
    }

    void sort(Results& results) const {
        if (results.metrics.empty() && (!m_sort || std::ranges::count(results.parameters, *m_sort) == 0))
            return;
        if (m_sort &&
            std::ranges::count(results.metrics, *m_sort) + std::ranges::count(results.parameters, *m_sort) == 0)
            throw ErrorException(
                badInput(fmt::format("no run has a metric named '{}'; they have: {}", abbreviated(*m_sort, 60),
                                     abbreviated(join(results.metrics, ", "), 400)),
                         "sort"));
        if (m_sort || m_descending)
            results.sortBy(m_sort ? *m_sort : results.metrics.front(), m_descending);
    }

    Selection m_ids;
    FieldText m_sort;
    bool m_descending = false;
    bool m_json = false;
    bool m_csv = false;
};

const Listed<ResultsCommand> resultsCommand{44, "results",
                                            "Set the runs of a sweep side by side: parameters by metrics"};

} // namespace
} // namespace pitwall::cli
