#pragma once

#include "core/model/job.h"

#include <QFrame>
#include <QTimer>

class QLabel;
class QPushButton;
class QTabBar;

namespace pitwall {

class CurvePanel;
class ElidedLabel;
class FactList;
class JobChart;
class LogView;
class Session;

/// The selected job: its log, its details, its curves and its utilisation.
class JobPanel : public QFrame {
    Q_OBJECT
public:
    /// A low one is for under other charts, and has none of its own.
    JobPanel(Session& session, bool isLow);

    void setJob(std::optional<JobId> job);
    void searchLog();

private:
    void refresh();
    void showCurves(const Job& job);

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
    CurvePanel* m_curves;
    QPushButton* m_outputs;
    bool m_isLow;
    /// So that a job is not opened by passing over it.
    QTimer m_opening;
    /// What the curves were last fetched for.
    std::string m_curvesState;
};

} // namespace pitwall
