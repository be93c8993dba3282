#pragma once

#include "core/display/results.h"

#include <QAbstractTableModel>
#include <QColor>

namespace pitwall {

/// Runs by their parameters and metrics, sorted and filtered.
class ResultsModel : public QAbstractTableModel {
    Q_OBJECT
public:
    struct Column {
        enum Kind { Run, Parameter, Metric, State, Progress, Note };
        Kind kind = Run;
        std::string name;

        auto operator<=>(const Column&) const = default;
    };

    using QAbstractTableModel::QAbstractTableModel;

    void setResults(Results results);
    /// Each word must be in a row, as in "lr=3e-4 running", or be a comparison such as "loss<0.3".
    void setFilter(const QString& text);
    void setMetricShown(const std::string& name, bool shown);
    /// Back to the order and the columns that the results come with.
    void forgetChoices();

    /// All the runs, in the order shown.
    const Results& results() const { return m_results; }
    /// Those that pass the filter.
    Results shownResults() const;
    const RunResult& runAt(int row) const { return m_results.runs.at(m_rows.at(static_cast<std::size_t>(row))); }
    const Column& columnAt(int column) const { return m_columns.at(static_cast<std::size_t>(column)); }
    const std::vector<Column>& columns() const { return m_columns; }
    /// That of its curve. One that did not succeed is grey.
    QColor colorAt(int row) const;
    /// The column, or -1, and the order.
    std::pair<int, Qt::SortOrder> sorting() const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

private:
    void rearrange();
    void arrange();
    void assignColors();
    void sortRuns();
    bool passes(const RunResult& run) const;
    std::string textOf(const RunResult& run, const Column& column) const;

    Results m_results;
    std::optional<JobId> m_best;
    std::map<JobId, qsizetype> m_colors;
    std::vector<std::string> m_words;
    std::map<std::string, bool> m_chosenMetrics;
    std::optional<Column> m_sortedBy;
    bool m_descending = false;
    std::vector<Column> m_columns;
    std::vector<std::size_t> m_rows;
};

} // namespace pitwall
