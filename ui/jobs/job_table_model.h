#pragma once

#include "ui/jobs/job_rows.h"
#include "ui/session/worker.h"

#include <QAbstractTableModel>
#include <span>

namespace pitwall {

class Session;

/// Jobs as sorted, filtered rows. With a long history the rows are worked out on a thread, and follow a moment later.
class JobTableModel : public QAbstractTableModel, public JobColumns {
    Q_OBJECT
public:
    JobTableModel(const Session& session, JobScope scope, QObject* parent);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

    void setScope(JobScope scope);
    void setFilter(const QString& text);
    void setTarget(const std::string& target, bool includesOthers);
    void setExpanded(BatchId sweep, bool expanded);
    bool isExpanded(BatchId sweep) const { return m_query.expanded.contains(sweep); }
    /// Brings the rows up to date.
    void rebuild();
    bool isRebuilding() const { return m_rebuilding; }
    /// Whether the rows are still those of an earlier filter or scope.
    bool isRefiltering() const { return m_filtersShown != m_filtersSet; }
    /// Whether a sweep's row stands for all its jobs, with those that have not been loaded yet.
    bool showsWholeSweeps() const;

    /// As it is now. For a sweep, its first job.
    const JobEntry& jobAt(int row) const;
    /// Null if the row is one job.
    const SweepProgress* sweepAt(int row) const;
    /// The row's job, or all the jobs of its sweep that the filter lets through, as of the last rebuild.
    std::span<const JobEntries::value_type> shownJobsAt(int row) const;
    JobRow::Identity identityAt(int row) const { return rowAt(row).identity(); }
    /// Negative if the job has no row.
    int rowOf(JobId job) const;

signals:
    void filterChanged();
    void rowsAboutToMove();
    void rowsHaveMoved();
    void rebuilt(qint64 milliseconds);

private:
    const JobRow& rowAt(int row) const { return m_rows.at(static_cast<std::size_t>(row)); }
    void refilter();
    void moveTo(std::vector<JobRow> wanted);

    const Session& m_session;
    JobQuery m_query;
    std::vector<JobRow> m_rows;
    int m_filtersSet = 0;
    int m_filtersShown = 0;
    bool m_rebuilding = false;
    bool m_rebuildAgain = false;
    Worker m_worker;
};

} // namespace pitwall
