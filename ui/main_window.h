#pragma once

#include "core/base/ids.h"
#include "core/input/job_edit.h"
#include "ui/settings/preferences.h"

#include <QMainWindow>

class QLabel;
class QPushButton;
class QStackedWidget;

namespace pitwall {

class Banner;
class BenchmarksPage;
class ElidedLabel;
class HealthPage;
class JobBrowser;
class JobOpener;
class LaunchDialog;
class ResultsPage;
class Session;
struct Submitted;
class Sidebar;
class TargetPage;
class UsagePage;

class MainWindow : public QMainWindow {
    Q_OBJECT
public:
    MainWindow(Session& session, Theme& theme, Preferences preferences);

    /// As they are now, to be saved.
    Preferences preferences() const;
    void showMessage(const QString& message);
    /// No jobs means all of them.
    void exportTo(const QString& path, const std::vector<JobId>& jobs);

signals:
    /// The user wants this window with simulated GPUs, or with real ones again.
    void simulationChosen(bool simulated);

protected:
    void changeEvent(QEvent* event) override;

private:
    void addCommands();
    void openPalette();
    void showTarget(const std::string& name);
    void connectBrowser(JobBrowser& browser);
    void connectHealth();
    void connectTargets();
    void showTargetDetails();
    void setPage(int page);
    void showJob(JobId job);
    void showDevice(const std::string& id);
    void refresh();
    LaunchDialog* openLaunchForm();
    LaunchDialog* launchHere();
    void launchJob();
    void showQueued(const Submitted& submitted);
    void chooseExportFile(const std::vector<JobId>& jobs);

    Session& m_session;
    Theme& m_theme;
    Preferences m_preferences;
    Sidebar* m_sidebar;
    QLabel* m_title;
    ElidedLabel* m_summary;
    /// A condition that lasts, and a message that the user dismisses.
    Banner* m_condition;
    Banner* m_message;
    QStackedWidget* m_pages;
    /// Those of the first two pages.
    std::array<JobBrowser*, 2> m_browsers;
    HealthPage* m_health;
    BenchmarksPage* m_benchmarks;
    ResultsPage* m_results;
    UsagePage* m_usage;
    TargetPage* m_target;
    QPushButton* m_targetDetails;
    JobOpener* m_opener;
    QWidget* m_interactive = nullptr;
    /// What the launch form held when it was last closed without a launch.
    std::optional<JobEdit> m_draft;
};

} // namespace pitwall
