#pragma once

#include "core/base/ids.h"

#include <QSplitter>

class QLineEdit;

namespace pitwall {

class JobActions;
class JobPanel;
class JobTable;
class Session;
struct Preferences;

/// A table of jobs with its filter and buttons, beside the selected job.
class JobBrowser : public QSplitter {
    Q_OBJECT
public:
    /// With `history` it lists every job, and otherwise those that are unfinished or recent.
    JobBrowser(Session& session, bool history);

    JobActions& jobActions() const { return *m_actions; }
    JobTable& table() const { return *m_table; }
    void showJob(JobId job);

    void restore(const Preferences& preferences);
    void save(Preferences& preferences) const;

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
