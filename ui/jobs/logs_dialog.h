#pragma once

#include "core/base/ids.h"
#include "ui/session/worker.h"

#include <QDialog>

#include <atomic>
#include <set>

class QLineEdit;
class QSplitter;
class QTableWidget;

namespace pitwall {

class LogView;
class Session;

/// Logs at the size of the window: one, or several side by side, with a search through all of them. It deletes itself
/// when it closes.
class LogsDialog : public QDialog {
    Q_OBJECT

public:
    /// The jobs must be at hand. They are the first of so many that were `asked` for.
    LogsDialog(Session& session, std::vector<JobId> jobs, std::size_t asked, QWidget* parent);
    ~LogsDialog() override;

private:
    void showChosen();
    void showOnly(const std::set<JobId>& chosen);
    void refresh();
    void search();

    Session& m_session;
    std::vector<JobId> m_jobs;
    std::vector<std::string> m_paths;
    QLineEdit* m_query;
    QTableWidget* m_list;
    QSplitter* m_panes;
    std::map<JobId, LogView*> m_views;
    /// Raised to cancel the search that is under way.
    std::atomic<int> m_searchNumber = 0;
    Worker m_searcher;
};

void showLogs(Session& session, std::vector<JobId> jobs, QWidget* parent);

} // namespace pitwall
