#pragma once

#include "core/bench/report_history.h"
#include "ui/bench/bench_dialogs.h"
#include "ui/session/long_task.h"

#include <QLayout>
#include <QShowEvent>
#include <QWidget>

class QPushButton;
class QTableWidget;

namespace pitwall {

class ReportView;
class TaskStatus;

/// Runs benchmarks, and lists, compares, imports and exports their reports.
class BenchmarksPage : public QWidget {
    Q_OBJECT

public:
    explicit BenchmarksPage(Session& session);

    /// Opens the form, filled from a job or a sweep.
    void benchmarkJob(const std::string& id);
    void importFile(const QString& path);
    /// The selected report.
    void exportTo(const QString& path);

private:
    void showEvent(QShowEvent* event) override;
    void reload(const std::string& idToSelect);
    QLayout* buildStarters();
    QWidget* buildHistory();
    void run(Benchmark benchmark);
    /// Does `work` to the history off the window's thread, then lists it again and selects the id that it returned.
    void change(std::function<std::string(const ReportHistory&)> work, const QString& outcome = {});
    void showHistory(ReportHistory::Listing listing, const std::string& selection);
    const StoredReport* selected() const;

    Session& m_session;
    LongTask m_task;
    TaskStatus* m_status;
    QTableWidget* m_table;
    ReportView* m_view;
    std::vector<StoredReport> m_reports;
};

} // namespace pitwall
