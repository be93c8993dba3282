#pragma once

#include "core/model/job.h"

#include <QFrame>

class QLabel;
class QPushButton;
class QTabBar;

namespace pitwall {

class ElidedLabel;
class FactList;
class JobChart;
class LogView;
class Session;

/// The selected job: its log, its details and its utilisation.
class JobPanel : public QFrame {
    Q_OBJECT
public:
    explicit JobPanel(Session& session);

    void setJob(std::optional<JobId> job);
    void searchLog();

private:
    void refresh();

    Session& m_session;
    std::optional<JobId> m_job;
    QWidget* m_content;
    QLabel* m_emptyState;
    ElidedLabel* m_title;
    ElidedLabel* m_command;
    QLabel* m_note;
    QPushButton* m_ignore;
    QTabBar* m_tabs;
    LogView* m_log;
    FactList* m_facts;
    QWidget* m_factsView;
    JobChart* m_chart;
};

} // namespace pitwall
