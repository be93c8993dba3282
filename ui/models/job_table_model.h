#pragma once

#include "core/model/sweep_progress.h"

#include <QAbstractTableModel>

#include <set>

namespace pitwall {

class Session;

enum class JobScope { Current, All, Unfinished, Succeeded, Unsuccessful };

/// Jobs as sorted, filtered rows. A sweep is one row, followed by its runs while it is expanded.
class JobTableModel : public QAbstractTableModel {
    Q_OBJECT
public:
    enum Column { Id, Name, State, Devices, Time, Submitted, Note, ColumnCount };

    /// What a row stands for: exactly one of the two.
    struct Subject {
        const Job* job = nullptr;
        const SweepProgress* sweep = nullptr;
    };

    JobTableModel(const Session& session, JobScope scope, QObject* parent);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

    void setScope(JobScope scope);
    /// Every word must appear in the job's id, name, state, command or directory.
    void setFilter(const QString& text);
    void setExpanded(int row, bool expanded);
    bool isExpanded(int row) const;
    /// Brings the rows up to date, keeping the selection.
    void rebuild();
    /// Times and notes move on without any job changing.
    void repaintRows();

    Subject subjectAt(int row) const;
    /// The row's job, or all the jobs of its sweep that the filter lets through.
    std::vector<JobId> jobsAt(int row) const;
    /// Expands the job's sweep if need be. Negative if the job is not in the table.
    int revealRow(JobId job);

private:
    /// A job's number, or for a sweep a number below every job's.
    using RowKey = std::int64_t;
    struct Sweep {
        SweepProgress progress;
        const Job* first = nullptr;
        std::vector<RowKey> shown;
    };

    bool accepts(const Job& job) const;
    std::vector<RowKey> wantedRows();
    void sortRows(std::vector<RowKey>& rows) const;
    void moveTo(std::vector<RowKey> wanted);
    QString text(RowKey key, int column) const;
    const Job& representative(RowKey key) const;

    const Session& m_session;
    JobScope m_scope;
    std::vector<std::string> m_filterWords;
    int m_sortColumn = State;
    Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
    std::map<RowKey, Sweep> m_sweeps;
    std::set<RowKey> m_expanded;
    std::vector<RowKey> m_rows;
};

} // namespace pitwall
