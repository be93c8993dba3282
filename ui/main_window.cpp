#include "ui/main_window.h"

#include "core/client/report.h"
#include "core/display/summaries.h"
#include "core/protocol/submission_messages.h"
#include "ui/bench/benchmarks_page.h"
#include "ui/command_palette.h"
#include "ui/dask/dask_dialogs.h"
#include "ui/devices/device_dialog.h"
#include "ui/devices/device_grid.h"
#include "ui/health/event_list.h"
#include "ui/health/health_page.h"
#include "ui/help_dialog.h"
#include "ui/jobs/job_browser.h"
#include "ui/jobs/job_opener.h"
#include "ui/kit/banner.h"
#include "ui/kit/controls.h"
#include "ui/launch/launch_dialog.h"
#include "ui/results/results_page.h"
#include "ui/session/session.h"
#include "ui/settings/settings_dialog.h"
#include "ui/sidebar.h"
#include "ui/target_page/target_page.h"
#include "ui/targets/add_target_dialog.h"
#include "ui/targets/target_dialog.h"
#include "ui/usage/usage_page.h"

#include <QFileDialog>
#include <QKeySequence>
#include <QScreen>
#include <QShortcut>
#include <QStackedWidget>

namespace pitwall {
namespace {

/// Saved settings and the keys Ctrl+1 and so on go by these numbers.
struct Page {
    enum { Overview, Jobs, Health, Benchmarks, Results, Usage, Target };
};

QStringList pageTitles() {
    return {MainWindow::tr("Overview"),   MainWindow::tr("Jobs"),    MainWindow::tr("Health"),
            MainWindow::tr("Benchmarks"), MainWindow::tr("Results"), MainWindow::tr("Usage")};
}

} // namespace

MainWindow::MainWindow(Session& session, Theme& theme, Preferences preferences)
    : m_session(session), m_theme(theme), m_preferences(std::move(preferences)),
      m_sidebar(new Sidebar(session, pageTitles(),
                            {Page::Overview, Page::Jobs, Page::Results, Page::Health, Page::Usage, Page::Benchmarks})),
      m_title(heading({}, 1.55)), m_summary(new ElidedLabel("muted")), m_condition(new Banner), m_message(new Banner),
      m_pages(new QStackedWidget), m_browsers{new JobBrowser(session, false), new JobBrowser(session, true)},
      m_health(new HealthPage(session)), m_benchmarks(new BenchmarksPage(session)), m_results(new ResultsPage(session)),
      m_usage(new UsagePage(session)), m_target(new TargetPage(session)),
      m_targetDetails(button(tr("Details…"), "targetDetails")), m_opener(new JobOpener(session, this)) {
    auto* devices = new DeviceGrid(session);
    QPushButton* launch = button(tr("Launch job"), "launchJob", "primary");
    launch->setToolTip("Ctrl+N");
    QPushButton* shell = button(tr("Shell"), "launchShell");
    QPushButton* notebook = button(tr("Notebook"), "launchNotebook");
    shell->setToolTip(tr("A terminal on cards of its own"));
    notebook->setToolTip(tr("Jupyter on cards of its own"));
    m_interactive = widgetWith(row({shell, notebook}));
    m_summary->setObjectName("queueSummary");
    m_pages->addWidget(widgetWith(column({devices, {m_browsers[0], 1}}, 16)));
    m_pages->addWidget(m_browsers[1]);
    m_pages->addWidget(m_health);
    m_pages->addWidget(m_benchmarks);
    m_pages->addWidget(m_results);
    m_pages->addWidget(m_usage);
    m_pages->addWidget(m_target);
    m_pages->widget(Page::Overview)->setFocusProxy(m_browsers[0]);
    setCentralWidget(widgetWith(row(
        {m_sidebar,
         {column(
              {row({m_title, {m_summary, 1}, m_health->controls(), row({m_targetDetails, m_interactive, launch})}, 22),
               m_condition,
               m_message,
               {m_pages, 1}},
              14, {22, 16, 22, 16}),
          1}},
        0)));
    setWindowTitle(session.paths().isSimulated() ? tr("Pitwall (simulated devices)") : "Pitwall");

    addCommands();
    for (JobBrowser* browser : m_browsers)
        connectBrowser(*browser);
    connectHealth();
    connectTargets();
    connect(launch, &QPushButton::clicked, this, &MainWindow::launchJob);
    connect(shell, &QPushButton::clicked, this, [this] { launchHere()->startAs(LaunchDialog::Kind::Shell); });
    connect(notebook, &QPushButton::clicked, this, [this] { launchHere()->startAs(LaunchDialog::Kind::Notebook); });
    connect(m_sidebar, &Sidebar::pageChosen, this, &MainWindow::setPage);
    connect(devices, &DeviceGrid::deviceChosen, this, [this](const Device& device) {
        if (device.jobs.empty())
            showDevice(device.id);
        else
            showJob(device.jobs.front());
    });
    connect(devices, &DeviceGrid::detailsRequested, this, &MainWindow::showDevice);
    connect(devices, &DeviceGrid::simulationRequested, this, [this] { emit simulationChosen(true); });
    connect(m_results, &ResultsPage::message, this, &MainWindow::showMessage);
    connect(m_usage, &UsagePage::message, this, &MainWindow::showMessage);
    connect(m_message, &Banner::activated, m_message, &Banner::hide);
    connect(m_condition, &Banner::activated, this, [this] {
        if (m_session.outage())
            m_session.reconnect();
        else if (m_session.machine() && m_session.machine()->driver.released)
            m_session.send(ConfigureRequest{.releaseDriver = Duration()});
        else
            m_session.send(ConfigureRequest{.hostDrained = false});
    });
    connect(&session, &Session::machineChanged, this, &MainWindow::refresh);
    connect(&session, &Session::problem, this, [this](const QString& message) { showMessage(asSentence(message)); });

    theme.styleWidgets();
    if (!restoreGeometry(m_preferences.state("window")))
        resize(QSize(1440, 900).boundedTo(screen()->availableSize() * 0.95));
    setPage(std::clamp<int>(m_preferences.page, 0, Page::Usage));
}

void MainWindow::changeEvent(QEvent* event) {
    QMainWindow::changeEvent(event);
    if (event->type() == QEvent::WindowStateChange)
        m_session.setResting(isMinimized());
}

void MainWindow::addCommands() {
    const auto onKey = [this](const QString& keys, auto act) { new QShortcut(QKeySequence(keys), this, this, act); };
    const auto offer = [&](const QString& text, const char* name, const QString& keys, auto act) {
        QPushButton* command = m_sidebar->addCommand(text, name);
        command->setToolTip(keys);
        connect(command, &QPushButton::clicked, this, act);
        onKey(keys, act);
    };
    if (m_session.paths().isSimulated())
        offer(tr("Leave simulation"), "leaveSimulation", {}, [this] { emit simulationChosen(false); });
    offer(tr("Go to…"), "goTo", "Ctrl+K", [this] { openPalette(); });
    offer(tr("Export to JSON…"), "export", "Ctrl+S", [this] { chooseExportFile({}); });
    offer(tr("Settings"), "settings", "Ctrl+,", [this] { (new SettingsDialog(m_session, m_theme, this))->open(); });
    offer(tr("Help and checks"), "help", "F1", [this] { (new HelpDialog(m_session, this))->open(); });
    onKey("Ctrl+N", [this] { launchJob(); });
    onKey("Ctrl+Q", [this] { close(); });
    for (int page = 0; page < Page::Target; ++page)
        onKey(QString("Ctrl+%1").arg(page + 1), [this, page] { setPage(page); });
}

void MainWindow::openPalette() {
    std::vector<CommandPalette::Entry> entries;
    CommandPalette::addActionsOf(
        *centralWidget(), {}, [] {}, entries);
    for (int page = Page::Health; page < Page::Target; ++page) {
        if (page != m_pages->currentIndex())
            CommandPalette::addActionsOf(
                *m_pages->widget(page), pageTitles().at(page), [this, page] { setPage(page); }, entries);
    }
    entries.push_back({tr("Launch a Dask cluster…"), {}, [this] { askForDaskCluster(m_session, this); }});
    entries.push_back({tr("This machine"), tr("Target"), [this] { showTarget(std::string(localTarget)); }});
    for (const TargetStatus& status : m_session.machine() ? m_session.machine()->targets : std::vector<TargetStatus>())
        entries.push_back(
            {toQt(status.target.name), tr("Target"), [this, name = status.target.name] { showTarget(name); }});
    (new CommandPalette(m_session, std::move(entries), std::bind_front(&MainWindow::showJob, this), this))->open();
}

void MainWindow::connectBrowser(JobBrowser& browser) {
    browser.restore(m_preferences);
    connect(&browser, &JobBrowser::editRequested, this,
            [this](const std::string& id) { openLaunchForm()->loadEarlier(id); });
    connect(&browser, &JobBrowser::changeRequested, this,
            [this](const Selection& ids, const std::string& id) { openLaunchForm()->loadQueued(ids, id); });
    connect(&browser, &JobBrowser::benchmarkRequested, this, [this](const std::string& id) {
        setPage(Page::Benchmarks);
        m_benchmarks->benchmarkJob(id);
    });
    connect(&browser, &JobBrowser::exportRequested, this, &MainWindow::chooseExportFile);
    connect(&browser, &JobBrowser::resultsRequested, this, [this](const Selection& ids) {
        m_results->showRuns(ids);
        setPage(Page::Results);
    });
    connect(&browser, &JobBrowser::queued, this, &MainWindow::showQueued);
}

void MainWindow::connectHealth() {
    m_health->restore(m_preferences);
    m_sidebar->showBadgeOn(Page::Health);
    connect(m_health, &HealthPage::jobRequested, this, [this](qint64 job) { showJob(JobId{job}); });
    connect(m_health, &HealthPage::deviceRequested, this, &MainWindow::showDevice);
    connect(m_health, &HealthPage::queued, this, &MainWindow::showQueued);
    connect(m_health, &HealthPage::message, this, &MainWindow::showMessage);
    connect(&m_session, &Session::eventsChanged, this, &MainWindow::refresh);
}

void MainWindow::connectTargets() {
    connect(m_sidebar, &Sidebar::addTargetRequested, this, [this] {
        auto* dialog = new AddTargetDialog(m_session, this);
        connect(dialog, &AddTargetDialog::saved, this, &MainWindow::showMessage);
        connect(dialog, &AddTargetDialog::daskRequested, this, [this] { askForDaskCluster(m_session, this); });
        dialog->open();
    });
    connect(m_sidebar, &Sidebar::daskChosen, this,
            [this](const std::string& name) { showDaskCluster(m_session, name, this); });
    connect(m_sidebar, &Sidebar::targetChosen, this, &MainWindow::showTarget);
    connect(m_targetDetails, &QPushButton::clicked, this, &MainWindow::showTargetDetails);
    connect(m_target, &TargetPage::jobRequested, this, [this](qint64 job) { showJob(JobId{job}); });
    connect(m_target, &TargetPage::deviceRequested, this, &MainWindow::showDevice);
}

void MainWindow::showTarget(const std::string& name) {
    m_target->showTarget(name);
    setPage(Page::Target);
}

void MainWindow::showTargetDetails() {
    auto* dialog = new TargetDialog(m_session, m_target->target(), this);
    connect(dialog, &TargetDialog::launchRequested, this,
            [this](const std::string& place) { openLaunchForm()->aimAt(place); });
    dialog->open();
}

void MainWindow::showJob(JobId job) {
    if (m_pages->currentIndex() > Page::Jobs || (isForeign(job) && !(m_session.job(job) && m_session.job(job)->own)))
        setPage(Page::Jobs);
    m_browsers.at(static_cast<std::size_t>(m_pages->currentIndex()))->showJob(job);
}

void MainWindow::showDevice(const std::string& id) {
    if (!findDevice(m_session.devices(), id) || m_session.outage())
        return;
    auto* dialog = new DeviceDialog(m_session, id, this);
    connect(dialog, &DeviceDialog::launchRequested, this,
            [this](const std::string& place) { openLaunchForm()->aimAt(place); });
    dialog->open();
}

Preferences MainWindow::preferences() const {
    Preferences current = m_preferences;
    current.theme = m_theme.choice();
    current.page = m_pages->currentIndex() == Page::Target ? Page::Overview : m_pages->currentIndex();
    current.setState("window", saveGeometry());
    for (const JobBrowser* browser : m_browsers)
        browser->save(current);
    m_health->save(current);
    return current;
}

void MainWindow::setPage(int page) {
    m_pages->setCurrentIndex(page);
    const std::string& target = m_target->target();
    page == Page::Target ? m_sidebar->setTarget(target) : m_sidebar->setPage(page);
    m_title->setText(page != Page::Target    ? pageTitles().at(page)
                     : target == localTarget ? tr("This machine")
                                             : toQt(target));
    m_targetDetails->setVisible(page == Page::Target && target != localTarget);
    m_health->controls()->setVisible(page == Page::Health);
    m_interactive->setVisible(page != Page::Health);
    m_pages->currentWidget()->setFocus();
    refresh();
}

void MainWindow::refresh() {
    const Machine* machine = m_session.machine();
    if (const auto& outage = m_session.outage()) {
        m_summary->setFullText(
            machine ? tr("Not live: this is how things stood at %1").arg(toQt(formatLocalTime(machine->time)))
                    : QString());
        m_condition->display(toQt(*outage), tr("Start the engine"));
        return;
    }
    if (!machine)
        return;
    if (m_pages->currentIndex() == Page::Target && m_target->target() != localTarget &&
        !m_session.target(m_target->target()))
        return setPage(Page::Overview);
    if (m_pages->currentIndex() == Page::Target)
        m_summary->setFullText(m_target->summary());
    else if (m_pages->currentIndex() != Page::Health)
        m_summary->setFullText(toQt(summaryOf(machine->queue)));
    else if (const QString open = openEventsText(m_session); open.isEmpty())
        m_summary->setFullText(m_session.knowsEvents() ? tr("No open problems") : QString());
    else
        m_summary->setFullText(open);
    if (machine->storeProblem)
        m_condition->display(toQt(*machine->storeProblem), {});
    else if (machine->historyProblem && m_pages->currentIndex() == Page::Health)
        m_condition->display(toQt(*machine->historyProblem), {});
    else if (machine->driver.released)
        m_condition->display(
            tr("Pitwall has let go of the NVIDIA driver, so a card can be reset or divided. GPU jobs wait."),
            tr("Take it back"));
    else if (machine->settings.hostDrained)
        m_condition->display(tr("This machine is drained: running jobs carry on, and no more start."), tr("Resume"));
    else
        m_condition->display(machine->devices.empty() || machine->driver.state == DriverState::Absent
                                 ? QString()
                                 : toQt(machine->driver.problem.value_or("")),
                             {});
}

void MainWindow::showMessage(const QString& message) {
    m_message->display(message, tr("Dismiss"));
}

LaunchDialog* MainWindow::openLaunchForm() {
    auto* dialog = new LaunchDialog(m_session, this);
    connect(dialog, &LaunchDialog::edited, this, &MainWindow::showMessage);
    connect(dialog, &LaunchDialog::launched, this, [this](const Submitted& submitted, LaunchDialog::Kind kind) {
        showQueued(submitted);
        if (kind == LaunchDialog::Kind::Shell)
            m_opener->openTerminal(submitted.jobs.front());
        else if (kind == LaunchDialog::Kind::Notebook)
            m_opener->openNotebook(submitted.jobs.front());
    });
    dialog->open();
    return dialog;
}

LaunchDialog* MainWindow::launchHere() {
    LaunchDialog* form = openLaunchForm();
    if (const TargetStatus* status =
            m_pages->currentIndex() == Page::Target ? m_session.target(m_target->target()) : nullptr;
        status && !status->noJobsReason)
        form->aimAt(status->target.name);
    return form;
}

void MainWindow::launchJob() {
    LaunchDialog* form = launchHere();
    if (m_draft)
        form->restoreDraft(*m_draft);
    connect(form, &QDialog::finished, this,
            [this, form](int result) { m_draft = result == QDialog::Rejected ? form->draft() : std::nullopt; });
}

void MainWindow::showQueued(const Submitted& submitted) {
    if (!submitted.warnings.empty())
        showMessage(toQt(join(submitted.warnings, "\n")));
    if (!submitted.jobs.empty())
        showJob(submitted.jobs.front());
}

void MainWindow::chooseExportFile(const std::vector<JobId>& jobs) {
    if (const QString path =
            QFileDialog::getSaveFileName(this, tr("Export to JSON"), "pitwall-report.json", tr("JSON (*.json)"));
        !path.isEmpty())
        exportTo(path, jobs);
}

void MainWindow::exportTo(const QString& path, const std::vector<JobId>& jobs) {
    const auto write = [file = path.toStdString(), jobs](Client& client, const Submitter&) {
        return writeAtomically(file, [&](const TextSink& sink) { writeExport(client, jobs, sink); }).orThrow();
    };
    m_session.perform(Lane::Chores, this, write, [this, path](const Status& written) {
        showMessage(written ? tr("Exported to %1").arg(path) : asSentence(toQt(written.error().message)));
    });
}

} // namespace pitwall
