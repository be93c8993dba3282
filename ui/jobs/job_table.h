#pragma once

#include "core/protocol/job_messages.h"
#include "ui/jobs/job_table_model.h"

#include <QTableView>
#include <QTimer>

class QMenu;

namespace pitwall {

/// The view of a JobTableModel. It keeps the rows in sight fresh, and does no work while it is hidden.
class JobTable : public QTableView {
    Q_OBJECT
public:
    JobTable(Session& session, JobScope scope);

    const JobTableModel& jobModel() const { return *m_model; }
    void setScope(JobScope scope) { m_model->setScope(scope); }
    void setFilter(const QString& text) { m_model->setFilter(text); }
    void setTarget(const std::string& target, bool includesOthers) { m_model->setTarget(target, includesOthers); }
    /// Shows and hides the columns that not everyone needs.
    QMenu* columnMenu() const { return m_columnMenu; }
    /// Takes what `columnState` gave, also in a version with fewer columns.
    void restoreColumns(const QByteArray& state);
    QByteArray columnState();

    /// With sweeps expanded to their listed runs. `visit` is also told the sweep if that is selected.
    void visitSelection(const std::function<void(const JobRow&, std::optional<BatchId>)>& visit) const;
    /// The same for those whose state is `wanted`, oldest first.
    std::vector<JobId> selectedJobs(bool (*wanted)(JobState) = inAnyState) const;
    /// The ids to send for the selected jobs whose state is `wanted`, with a whole sweep's own id in place of its jobs.
    Selection selectedIds(bool (*wanted)(JobState) = inAnyState) const;
    /// The row that the details are about, or a negative number.
    int focusedRow() const;
    /// Selects the job now, or as soon as it arrives.
    void selectJob(JobId job);
    void setEmptyText(const QString& text) { m_emptyText = text; }

signals:
    /// The selection, or what is known of it, has changed.
    void selectionUpdated();

private:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    static bool inAnyState(JobState) { return true; }

    /// Sorted, each with its first and last row.
    std::vector<std::pair<int, int>> selectedRanges() const;
    void rebuildSoon();
    void tellRowsInView();
    void selectAwaited(bool isLastChance);
    void liftSelection();
    void restoreSelection();
    void settle(qint64 rebuildMilliseconds);
    void offerColumns();
    void fitColumns();
    void setExpanded(int row, std::optional<bool> expanded);
    int lastRowInView() const;
    void refreshRowsInView();

    Session& m_session;
    JobTableModel* m_model;
    QMenu* m_columnMenu;
    /// As the user left it.
    int m_leastNameWidth = 0;
    bool m_isFitting = false;
    QTimer m_rebuildDelay;
    QTimer m_refreshDelay;
    std::optional<JobId> m_awaitedJob;
    /// It holds the selection while the rows move.
    RowSet m_lifted;
    Duration m_nextRebuildAt{};
    /// Only a table that has just been filled selects a row unasked, so that a key never acts on a job by surprise.
    bool m_selectsFirstRow = true;
    QString m_emptyText;
};

} // namespace pitwall
