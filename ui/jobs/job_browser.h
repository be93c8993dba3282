#pragma once

#include "core/base/ids.h"
#include "core/protocol/job_messages.h"

#include <QSplitter>

class QLineEdit;

namespace pitwall {

class JobActions;
class JobPanel;
class JobTable;
class Session;
struct Preferences;
struct Submitted;

/// A table of jobs with its filter and buttons, beside the selected job.
class JobBrowser : public QSplitter {
    Q_OBJECT
public:
    /// With `history` it lists every job, and otherwise those that are unfinished or recent.
    JobBrowser(Session& session, bool history);

    void showJob(JobId job);

    void restore(const Preferences& preferences);
    void save(Preferences& preferences) const;

signals:
    /// A job's or a sweep's id.
    void editRequested(const std::string& id);
    void changeRequested(const pitwall::Selection& ids, const std::string& id);
    void benchmarkRequested(const std::string& id);
    void exportRequested(const std::vector<pitwall::JobId>& jobs);
    void resultsRequested(const std::vector<std::string>& ids);
    void queued(const pitwall::Submitted& submitted);

private:
    void showFocusedJob();
    void updateEmptyText();

    Session& m_session;
    QLineEdit* m_filter;
    JobTable* m_table;
    JobPanel* m_panel;
    JobActions* m_actions;
};

} // namespace pitwall
