#include "app/cli/bench_reports.h"

#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/field_reader.h"
#include "core/bench/comparison.h"
#include "core/bench/report_file.h"
#include "core/bench/report_history.h"
#include "core/bench/reserved_run.h"

namespace pitwall::cli {
namespace {

class ListReportsCommand : public Command {
    std::vector<Option> options() override { return {}; }

    int run() override {
        const auto [reports, problems] = ReportHistory(paths()).list();
        std::vector<Row> rows{{"ID", "STARTED", "RESULT", "OF"}};
        for (const auto& [id, report] : reports)
            rows.push_back({id, formatLocalTime(report.startedAt), report.headline(),
                            report.title + (report.simulated ? " (simulated)" : "") +
                                (report.disturbances.empty() ? "" : " (disturbed)")});
        reportWarnings(problems);
        reports.empty() ? note("there are no reports; see 'pitwall bench --help'") : printTable(rows);
        return exitSuccess;
    }
};

class ShowReportCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("REPORT", &m_report, "A file, or an id from 'pitwall bench list'"), jsonFlag(m_json)};
    }

    int run() override {
        printReport(ReportHistory(paths()).find(m_report.value()).orThrow(), m_json);
        return exitSuccess;
    }

    FieldText m_report;
    bool m_json = false;
};

class CompareCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("BEFORE", &m_before, "A file, or an id from 'pitwall bench list'"),
                requiredArgument("AFTER", &m_after, "Another"),
                {"--threshold", &m_threshold, "PERCENT", "The smallest change that counts (default: 3)"},
                {"--fail-on-regression", &m_strict, "", "Exit with status 1 if something got slower"},
                jsonFlag(m_json)};
    }

    int run() override {
        const auto threshold = m_threshold ? parseFinite(*m_threshold) : usualThresholdPercent;
        if (!threshold || *threshold < 0)
            refuseField("threshold", fmt::format("'{}' is not a number from 0 up", abbreviated(*m_threshold, 40)));
        const ReportHistory history(paths());
        const BenchReport before = history.find(m_before.value()).orThrow();
        const Comparison comparison =
            compareReports(before, history.find(m_after.value()).orThrow(), *threshold).orThrow();

        reportWarnings(comparison.warnings);
        std::vector<Row> rows{{"MEDIAN OF", "BEFORE", "AFTER", "CHANGE"}};
        for (const Difference& each : comparison.differences)
            rows.push_back({each.after.title(), each.before.text(each.before.median),
                            each.after.text(each.after.median), each.text()});
        if (!m_json && !comparison.differences.empty())
            printTable(rows);
        print(m_json ? displayJson(comparison) : comparison.verdict);
        return m_strict && comparison.regression ? exitFailure : exitSuccess;
    }

    FieldText m_before;
    FieldText m_after;
    FieldText m_threshold;
    bool m_strict = false;
    bool m_json = false;
};

class ImportCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("FILE", &m_files, "Reports, or results of Ray's scheduling benchmark")};
    }

    int run() override {
        std::vector<BenchReport> reports;
        reports.reserve(m_files.size());
        for (const std::string& file : m_files)
            reports.push_back(readReport(file).orThrow());
        for (const BenchReport& report : reports)
            print(ReportHistory(paths()).add(report).orThrow());
        return exitSuccess;
    }

    std::vector<std::string> m_files;
};

class RemoveReportsCommand : public Command {
    std::vector<Option> options() override { return {requiredArgument("ID", &m_id, "From 'pitwall bench list'")}; }

    int run() override {
        ReportHistory(paths()).remove(m_id.value()).orThrow();
        return exitSuccess;
    }

    FieldText m_id;
};

const Listed<ListReportsCommand> benchListCommand{430, "bench list", "List the benchmark reports"};
const Listed<ShowReportCommand> benchShowCommand{440, "bench show", "Print a report"};
const Listed<CompareCommand> benchCompareCommand{450, "bench compare",
                                                 "Say what has really changed between two reports"};
const Listed<ImportCommand> benchImportCommand{460, "bench import", "Add reports, or results of Ray's, to the history"};
const Listed<RemoveReportsCommand> benchRemoveCommand{470, "bench remove", "Delete a report from the history"};

} // namespace

void printReport(const BenchReport& report, bool json) {
    reportWarnings(report.disturbances);
    reportWarnings(report.findings);
    if (report.error)
        note(*report.error);
    if (json)
        return print(displayJson(report));

    print(printable(report.title) + (report.simulated ? " (simulated devices)" : ""));
    std::vector<Row> rows{{"MEASUREMENT", "BEST", "MEDIAN", "SPREAD"}};
    for (const Measurement& each : report.measurements)
        rows.push_back({each.title(), each.text(each.best), each.text(each.median),
                        each.spreadPercent ? fmt::format("{:.1f} %", *each.spreadPercent) : "n/a"});
    if (!report.measurements.empty())
        printTable(rows);
    if (const auto ranking = report.ranking())
        print(*ranking);
    print("");
    rows.clear();
    for (const auto& [label, value] : report.facts())
        rows.push_back({label, value});
    printTable(rows);
}

} // namespace pitwall::cli
