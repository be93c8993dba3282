#pragma once

#include "core/model/sweep_progress.h"
#include "ui/jobs/table_rows.h"

#include <QAbstractTableModel>

namespace pitwall {

class Session;

/// Jobs as sorted, filtered rows. The engine works those out, so they follow a moment after any change here. Only the
/// jobs that are looked at are fetched.
class JobTableModel : public QAbstractTableModel, public JobColumns {
    Q_OBJECT

public:
    JobTableModel(Session& session, JobScope scope, QObject* parent);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

    void setScope(JobScope scope);
    void setFilter(const QString& text);
    void setTarget(const std::string& target, bool includesOthers);
    void setExpanded(BatchId sweep, bool expanded);
    /// The jobs in these rows are fetched before new rows are shown, so that none is blank for a moment.
    void setRowsInView(int first, int count) { m_inView = {first, count}; }

    /// Out of sight it asks the engine for nothing.
    void setShown(bool shown) { m_isShown = shown; }
    /// Brings the rows up to date.
    void rebuild();
    bool isRebuilding() const { return m_rebuilding; }
    /// Whether the rows are still those of an earlier filter or scope, or none have come yet.
    bool isRefiltering() const { return m_filtersShown != m_filtersSet; }
    /// Whether nothing is filtered out, so that a sweep's row stands for all its runs.
    bool showsEverything() const;

    const TableRows& rows() const { return m_rows; }
    /// For a sweep, its first run. Null until it has been fetched.
    const Job* jobAt(int row) const;
    /// Nothing if the row is one job, or until it has been fetched.
    std::optional<SweepProgress> sweepAt(int row) const;

signals:
    void filterChanged();
    void rowsAboutToMove();
    void rowsHaveMoved();
    void rebuilt(qint64 milliseconds);

private:
    bool waitsAsAbove(const Job& job, int row) const;
    void refilter();
    void moveTo(TableRows wanted);
    void endRebuild(Duration began);

    Session& m_session;
    JobQuery m_query;
    TableRows m_rows;
    /// It differs from that of the rows only while they move.
    int m_rowCount = 0;
    std::pair<int, int> m_inView;
    int m_filtersSet = 1;
    int m_filtersShown = 0;
    bool m_isShown = false;
    bool m_rebuilding = false;
    bool m_rebuildAgain = false;
};

} // namespace pitwall
