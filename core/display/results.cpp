#include "core/display/results.h"

#include "core/base/csv.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/model/metric_names.h"

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <span>

namespace pitwall {
namespace {

constexpr std::size_t mostParameterColumns = 32;

std::optional<double> numberIn(const RunResult& run, const std::string& column) {
    const Metrics& metrics = run.job.training.metrics;
    const auto number = run.differences.contains(column) ? parseNumber(run.differences.at(column))
                        : metrics.contains(column)       ? std::optional(metrics.at(column).number)
                                                         : std::nullopt;
    return number && !std::isnan(*number) ? number : std::nullopt;
}

/// Each version of the code that is known, with its runs.
std::vector<std::pair<CodeState, std::vector<JobId>>> versionsIn(const std::vector<RunResult>& runs) {
    std::vector<std::pair<CodeState, std::vector<JobId>>> versions;
    for (const RunResult& run : runs) {
        if (!run.job.code.isKnown())
            continue;
        const auto same =
            std::ranges::find_if(versions, [&](const auto& known) { return known.first.isSameAs(run.job.code); });
        (same == versions.end() ? versions.emplace_back(run.job.code, 0) : *same).second.push_back(run.job.id);
    }
    return versions;
}

} // namespace

Bindings settingsOf(const Job& job) {
    Bindings settings = job.parameters;
    if (!settings.empty())
        return settings;
    const auto words = job.shell && job.command.size() == 1 ? split(job.command.front(), ' ') : job.command;
    for (std::size_t index = 0; index < words.size(); ++index) {
        const std::string& word = words[index];
        const bool isOption = word.starts_with("--");
        const std::size_t equals = word.find('=');
        const std::string name = word.substr(isOption ? 2 : 0, equals - (isOption ? 2 : 0));
        if (name.empty() || mentions(name, " "))
            continue;
        if (equals != std::string::npos)
            settings.emplace(name, word.substr(equals + 1));
        else if (isOption)
            settings.emplace(name,
                             index + 1 < words.size() && !words[index + 1].starts_with("--") ? words[++index] : "yes");
    }
    return settings;
}

std::string RunResult::title() const {
    std::vector<std::string> parts;
    for (const auto& [name, value] : differences)
        parts.push_back(name + '=' + abbreviated(value, 30));
    return parts.empty() ? job.shownName() : abbreviated(join(parts, " "), 80);
}

Results Results::of(std::vector<Job> jobs) {
    Results results;
    std::ranges::sort(jobs, {}, &Job::id);
    std::map<std::string, std::pair<std::set<std::string>, std::size_t>> valuesAndUses;
    Metrics names;
    for (Job& job : jobs) {
        Bindings settings = settingsOf(job);
        for (const auto& [name, value] : settings) {
            valuesAndUses[name].first.insert(value);
            ++valuesAndUses[name].second;
        }
        names.insert(job.training.metrics.begin(), job.training.metrics.end());
        if (job.objective.metric())
            results.objective = job.objective;
        results.runs.push_back({std::move(job), std::move(settings)});
    }
    for (const auto& [name, seen] : valuesAndUses) {
        if ((seen.first.size() > 1 || seen.second < jobs.size()) && results.parameters.size() < mostParameterColumns)
            results.parameters.push_back(name);
    }
    for (RunResult& run : results.runs)
        std::erase_if(run.differences,
                      [&](const auto& entry) { return !std::ranges::binary_search(results.parameters, entry.first); });

    for (const auto& [name, value] : names)
        results.metrics.push_back(name);
    std::ranges::sort(results.metrics, showsBefore);
    std::ranges::stable_partition(results.metrics,
                                  [&](const std::string& name) { return name == results.objective.metric(); });
    if (const auto& metric = results.objective.metric())
        results.sortBy(*metric, results.objective.maximized.has_value());
    return results;
}

void Results::sortBy(const std::string& column, bool descending) {
    std::ranges::stable_sort(runs, {}, [&](const RunResult& run) {
        const auto number = numberIn(run, column);
        const auto text = run.differences.find(column);
        return std::tuple(!number, number.value_or(0) * (descending ? -1 : 1),
                          text == run.differences.end() ? std::string_view() : std::string_view(text->second));
    });
}

std::optional<JobId> Results::best() const {
    if (metrics.empty() || runs.size() < 2 ||
        (!objective.metric() && kindOfMetric(metrics.front()) == MetricKind::Other))
        return std::nullopt;
    const std::string& metric = objective.metric() ? *objective.metric() : metrics.front();
    const double sign = isMoreBetter(metric, objective) ? -1 : 1;
    std::optional<std::pair<double, JobId>> found;
    for (const RunResult& run : runs) {
        if (const auto number = numberIn(run, metric);
            number && std::isfinite(*number) && !isUnsuccessful(run.job.state))
            found =
                std::min(found.value_or(std::pair(sign * *number, run.job.id)), std::pair(sign * *number, run.job.id));
    }
    return found ? std::optional(found->second) : std::nullopt;
}

std::string Results::countsText() const {
    std::map<JobState, int> counts;
    int stoppedEarly = 0;
    for (const RunResult& run : runs)
        ++(run.job.progress.causeKind == CauseKind::EarlyStop ? stoppedEarly : counts[run.job.state]);
    std::vector<std::string> parts;
    parts.reserve(counts.size() + 1);
    for (const auto& [state, count] : counts)
        parts.push_back(fmt::format("{} {}", count, nameOf(state)));
    if (stoppedEarly > 0)
        parts.push_back(fmt::format("{} stopped early", stoppedEarly));
    return counted(std::ssize(runs), "run") + (parts.empty() ? "" : ": " + join(parts, ", "));
}

bool Results::codeDiffers() const {
    return versionsIn(runs).size() > 1;
}

std::string Results::codeText() const {
    constexpr std::size_t mostNamed = 3;
    const auto versions = versionsIn(runs);
    if (versions.size() <= 1)
        return versions.empty() ? "" : "code " + versions.front().first.text();
    std::vector<std::string> parts;
    for (const auto& [code, jobs] : std::span(versions).first(std::min(versions.size(), mostNamed)))
        parts.push_back(fmt::format("{} from job {} had {}", counted(std::ssize(jobs), "run"),
                                    toString(std::ranges::min(jobs)), code.text()));
    return fmt::format("the runs had {} versions of the code: {}{}", versions.size(), join(parts, "; "),
                       versions.size() > mostNamed ? "; …" : "");
}

std::string Results::csv() const {
    std::set<std::string> columns(parameters.begin(), parameters.end());
    for (const RunResult& run : runs) {
        for (const auto& [name, value] : run.job.parameters)
            columns.insert(name);
    }
    std::vector<std::string> cells{"id", "name", "state"};
    cells.insert(cells.end(), columns.begin(), columns.end());
    // A trainer often reports the learning rate that it was given.
    for (const std::string& metric : metrics)
        cells.push_back(std::ranges::count(cells, metric) > 0 ? metric + " (metric)" : metric);
    std::string text = csvRow(cells);
    for (const RunResult& run : runs) {
        const Job& job = run.job;
        Bindings settings = settingsOf(job);
        cells = {toString(job.id), job.name, std::string(nameOf(job.state))};
        for (const std::string& name : columns)
            cells.push_back(settings[name]);
        for (const std::string& name : metrics)
            cells.push_back(job.training.metrics.contains(name) ? job.training.metrics.at(name).exactText() : "");
        text += csvRow(cells);
    }
    return text;
}

} // namespace pitwall
