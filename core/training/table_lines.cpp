// Metrics in tables, where the names and the numbers are on different lines.

#include "core/training/training_log.h"

#include "core/base/text.h"
#include "core/model/metric_names.h"

#include <algorithm>

namespace pitwall {
namespace {

std::vector<std::string> wordsIn(std::string_view row) {
    auto words = split(row, ' ');
    std::erase(words, "");
    return words;
}

/// Takes the text up to the next of a table's upright lines.
std::string_view takeBoxedCell(std::string_view& row, std::string_view line) {
    const std::size_t end = std::min(row.find(line), row.size());
    const std::string_view cell = trimmed(row.substr(0, end));
    row.remove_prefix(std::min(end + line.size(), row.size()));
    return cell;
}

} // namespace

bool TrainingLog::takeTableRow(std::string_view row) {
    return takeBoxedRow(row) || takeUltralyticsRow(row) || takeColumnRow(row);
}

/// Stable-Baselines3 and Lightning's `test` print a name and a value in each row. The step may come in any of them.
bool TrainingLog::takeBoxedRow(std::string_view row) {
    Box& box = m_now.box;
    if (row.starts_with("┃") && mentions(row, " metric "))
        box.holdsResults = true;
    if (row.starts_with("┃") || row.starts_with("┡"))
        return true;

    const std::string_view line = row.starts_with("│ ") ? "│" : "|";
    if (takeLead(row, line)) {
        const std::string_view name = takeBoxedCell(row, line);
        std::string_view value = takeBoxedCell(row, line);
        const auto number = takeNumber(value);
        if (row.empty() && value.empty() && (number || name.ends_with('/'))) {
            const bool isStep = name == "total_timesteps";
            box.holdsResults |= isStep;
            if (!number)
                box.group = name;
            else if (box.rows.size() < maxMetricNames)
                box.rows.emplace_back(isStep ? "global_step" : box.group + std::string(name), number->value);
            return true;
        }
    }
    if (box.rows.empty())
        return false;
    const Box ended = std::exchange(box, {});
    m_fields.clear();
    for (const auto& [name, value] : ended.rows)
        m_fields.add({name, value, false, '='});
    if (ended.holdsResults)
        takeMetricLine({}, true);
    return false;
}

/// fastai and skorch print a heading that starts with "epoch", and then a row for each.
bool TrainingLog::takeColumnRow(std::string_view row) {
    row = trimmed(row);
    if (isWord(row.substr(0, 6), "epoch ") && std::ranges::none_of(row, [](char c) { return c == ':' || c == '.'; })) {
        const auto words = wordsIn(row);
        if (std::ranges::all_of(words, [](const std::string& word) { return isAlphabetic(word.front()); }) &&
            std::ranges::any_of(words, [](const std::string& word) { return kindOfMetric(word) == MetricKind::Loss; }))
            return m_now.epochColumns = words, true;
    }
    if (m_now.epochColumns.empty() || row.empty() || !isDigit(row.front()))
        return false;
    const auto cells = wordsIn(row);
    if (cells.size() != m_now.epochColumns.size() || !std::ranges::all_of(cells.front(), isDigit))
        return false;
    m_fields.clear();
    for (std::size_t column = 0; column < cells.size(); ++column) {
        std::string_view cell = cells[column];
        if (const auto number = takeNumber(cell); number && cell.empty())
            m_fields.add({m_now.epochColumns[column], number->value, number->isWhole, '='});
    }
    takeMetricLine({}, true);
    return true;
}

/// Ultralytics draws its bar at the end of a table's row, and that of its validation at the end of a heading.
bool TrainingLog::takeTableBar(const ProgressBar& bar) {
    if (m_now.columns.empty())
        return false;
    auto cells = wordsIn(bar.label);
    if (!cells.empty() && cells.front() == "Class")
        m_now.resultColumns = cells;
    std::string_view epochs = bar.label;
    const Count epoch = takeCount(epochs);
    if (!epoch || !takeLead(epochs, "/") || cells.size() != m_now.columns.size())
        return true;

    if (std::exchange(m_now.source, Source::Bar) != Source::Bar)
        m_now.counter.forgetSteps();
    m_now.counter.takeEpoch(*epoch, takeCount(epochs));
    m_now.counter.takeStep(bar.count, bar.total, true);
    m_now.perSecond = bar.perSecond ? bar.perSecond : m_now.perSecond;
    for (std::size_t column = 1; column < cells.size() && bar.count > 0; ++column) {
        std::string_view cell = cells[column];
        if (const auto number = takeNumber(cell); number && !number->isWhole)
            m_sink(m_now.columns[column], m_now.counter.step(), number->value);
    }
    return true;
}

bool TrainingLog::takeUltralyticsRow(std::string_view row) {
    if (std::string_view rest = row; takeLead(rest, "Epoch ") && takeLead(rest, "GPU_mem ")) {
        m_now.columns = wordsIn(row);
        return true;
    }
    const auto& columns = m_now.resultColumns;
    if (std::string_view rest = row; columns.empty() || !takeLead(rest, "all "))
        return false;
    constexpr std::size_t firstResult = 3;
    const auto cells = wordsIn(row);
    for (std::size_t column = firstResult; column < std::min(cells.size(), columns.size()); ++column) {
        // They are grouped as "Box(P R mAP50 mAP50-95)", and a second group repeats the names.
        std::string_view name = columns[column];
        const bool endsGroup = name.ends_with(')');
        name = name.substr(name.find('(') + 1);
        std::string_view cell = cells[column];
        if (const auto number = takeNumber(cell))
            m_sink(name.substr(0, name.find(')')), m_now.counter.step(), number->value);
        if (endsGroup)
            break;
    }
    return true;
}

} // namespace pitwall
