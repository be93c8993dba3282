#include "ui/results/results_model.h"

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/display/job_notes.h"
#include "core/model/metric_names.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"

#include <cmath>

namespace pitwall {
namespace {

constexpr std::size_t metricsShownUnasked = 3;

/// Nothing unless the word compares one of the run's parameters or metrics.
std::optional<bool> comparisonHolds(const std::string& word, const RunResult& run) {
    const std::size_t sign = word.find_first_of("<=>");
    if (sign == std::string::npos)
        return std::nullopt;
    const std::string name = word.substr(0, sign);
    const bool orEqual = word[sign] == '=' || word.substr(sign + 1, 1) == "=";
    const std::string wanted = word.substr(std::min(word.find_first_not_of("<=>", sign), word.size()));
    const Bindings settings = settingsOf(run.job);
    const Metrics& metrics = run.job.training.metrics;
    if (!settings.contains(name) && !metrics.contains(name))
        return std::nullopt;
    const std::string text = settings.contains(name) ? settings.at(name) : metrics.at(name).exactText();
    const double own = parseNumber(text).value_or(NAN);
    const double other = parseNumber(wanted).value_or(NAN);
    return wanted.empty() || (orEqual && (text == wanted || own == other)) || (word[sign] == '<' && own < other) ||
           (word[sign] == '>' && own > other);
}

} // namespace

void ResultsModel::setResults(Results results) {
    beginResetModel();
    m_results = std::move(results);
    m_best = m_results.best();
    assignColors();
    arrange();
    endResetModel();
}

void ResultsModel::rearrange() {
    beginResetModel();
    arrange();
    endResetModel();
}

void ResultsModel::setFilter(const QString& text) {
    m_words = piecesOf(QString(text).replace(',', ' '), ' ');
    rearrange();
}

void ResultsModel::setMetricShown(const std::string& name, bool shown) {
    m_chosenMetrics[name] = shown;
    rearrange();
}

void ResultsModel::forgetChoices() {
    m_chosenMetrics.clear();
    m_sortedBy.reset();
}

void ResultsModel::sort(int column, Qt::SortOrder order) {
    m_sortedBy = columnAt(column);
    m_descending = order == Qt::DescendingOrder;
    rearrange();
}

std::pair<int, Qt::SortOrder> ResultsModel::sorting() const {
    const Objective& objective = m_results.objective;
    const Column by =
        m_sortedBy.value_or(objective.metric() ? Column{Column::Metric, objective.metric().value_or("")} : Column());
    const auto found = std::ranges::find(m_columns, by);
    return {found == m_columns.end() ? -1 : static_cast<int>(found - m_columns.begin()),
            (m_sortedBy ? m_descending : objective.maximized.has_value()) ? Qt::DescendingOrder : Qt::AscendingOrder};
}

void ResultsModel::sortRuns() {
    if (!m_sortedBy)
        return;
    const Column by = *m_sortedBy;
    if (!by.name.empty())
        return m_results.sortBy(by.name, m_descending);
    const auto key = [&](const RunResult& run) {
        const auto step = run.job.training.progress.value_or(TrainingProgress()).step;
        return std::pair(by.kind == Column::Run        ? 0
                         : by.kind == Column::Progress ? step
                                                       : static_cast<std::int64_t>(run.job.state),
                         run.job.id);
    };
    std::ranges::sort(m_results.runs, {}, key);
    if (m_descending)
        std::ranges::reverse(m_results.runs);
}

void ResultsModel::arrange() {
    m_columns = {{Column::Run}};
    for (const std::string& name : m_results.parameters)
        m_columns.push_back({Column::Parameter, name});
    for (std::size_t place = 0; const std::string& name : m_results.metrics) {
        const bool isUsual = place < metricsShownUnasked && (place == 0 || kindOfMetric(name) != MetricKind::Other);
        ++place;
        if (m_chosenMetrics.contains(name) ? m_chosenMetrics.at(name) : isUsual)
            m_columns.push_back({Column::Metric, name});
    }
    m_columns.insert(m_columns.end(), {{Column::State}, {Column::Progress}, {Column::Note}});
    sortRuns();
    m_rows.clear();
    for (std::size_t index = 0; index < m_results.runs.size(); ++index) {
        if (passes(m_results.runs[index]))
            m_rows.push_back(index);
    }
}

bool ResultsModel::passes(const RunResult& run) const {
    return std::ranges::all_of(m_words, [&](const std::string& word) {
        const auto holds = comparisonHolds(word, run);
        return holds ? *holds : std::ranges::any_of(m_columns, [&, lower = lowercased(word)](const Column& column) {
            return mentions(lowercased(textOf(run, column)), lower);
        });
    });
}

Results ResultsModel::shownResults() const {
    Results shown{{}, m_results.parameters, m_results.metrics, m_results.objective};
    for (const std::size_t row : m_rows)
        shown.runs.push_back(m_results.runs[row]);
    return shown;
}

/// A run keeps its colour for as long as it has one, and a new one gets that which is least in use.
void ResultsModel::assignColors() {
    std::map<JobId, qsizetype> kept;
    QList<int> uses(colors().jobs.size());
    for (const bool isKnown : {true, false}) {
        for (const RunResult& run : m_results.runs) {
            const Job& job = run.job;
            if (!isUnsuccessful(job.state) && !isWaiting(job.state) && m_colors.contains(job.id) == isKnown)
                ++uses[kept[job.id] = isKnown ? m_colors.at(job.id) : std::ranges::min_element(uses) - uses.begin()];
        }
    }
    m_colors = std::move(kept);
}

QColor ResultsModel::colorAt(int row) const {
    const auto found = m_colors.find(runAt(row).job.id);
    return found != m_colors.end() ? colors().jobs[found->second] : colors().disabled();
}

std::string ResultsModel::textOf(const RunResult& run, const Column& column) const {
    const Job& job = run.job;
    switch (column.kind) {
    case Column::Run:
        return toString(job.id) + (run.differences.empty() ? "  " + abbreviated(job.shownName(), 50) : "");
    case Column::Parameter:
        return run.differences.contains(column.name) ? abbreviated(run.differences.at(column.name), 30) : "–";
    case Column::Metric:
        return job.training.metrics.contains(column.name) ? job.training.metrics.at(column.name).text() : "–";
    case Column::State:
        return std::string(nameOf(job.state));
    case Column::Progress:
        return job.training.progress ? job.training.progress->text() : "";
    default:
        const auto hasFinished = [](const RunResult& each) { return isFinished(each.job.state); };
        return (job.id != m_best                                   ? ""
                : std::ranges::all_of(m_results.runs, hasFinished) ? "Best. "
                                                                   : "Best so far. ") +
               noteOn(job);
    }
}

int ResultsModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int ResultsModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_columns.size());
}

QVariant ResultsModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const Job& job = runAt(index.row()).job;
    const Column& column = columnAt(index.column());
    if (role == Qt::FontRole)
        return textFont(column.kind == Column::Note ? 0.92 : 1,
                        job.id == m_best && column == Column{Column::Metric, m_results.metrics.front()}
                            ? QFont::Bold
                            : QFont::Normal);
    if (role == Qt::ForegroundRole) {
        const auto metric = job.training.metrics.find(column.name);
        if (column.kind == Column::Metric && metric != job.training.metrics.end() &&
            !std::isfinite(metric->second.number))
            return colors().bad;
        return column.kind == Column::Note && job.progress.warning ? colors().warning
               : column.kind >= Column::Progress                   ? colors().muted
                                                                   : colors().text;
    }
    if (role != Qt::DisplayRole && (role != Qt::ToolTipRole || column.kind != Column::Note))
        return {};
    QString text = toQt(textOf(runAt(index.row()), column));
    if (column.kind == Column::State)
        text.front() = text.front().toUpper();
    return role == Qt::DisplayRole ? text : plainTooltip(text);
}

QVariant ResultsModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole || section >= columnCount())
        return {};
    const Column& column = columnAt(section);
    return column.name.empty() ? QStringList{tr("Run"), {}, {}, tr("State"), tr("Progress"), tr("Note")}.at(column.kind)
                               : toQt(abbreviated(column.name, 30));
}

} // namespace pitwall
