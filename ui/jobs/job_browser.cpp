#include "ui/jobs/job_browser.h"

#include "ui/jobs/job_actions.h"
#include "ui/jobs/job_panel.h"
#include "ui/jobs/job_table.h"
#include "ui/kit/controls.h"
#include "ui/session/session.h"
#include "ui/settings/preferences.h"

#include <QAction>
#include <QComboBox>
#include <QLineEdit>
#include <QShortcut>

namespace pitwall {
namespace {

QPushButton* buttonFor(QAction* action, const char* name, const char* tone = "") {
    QPushButton* made = button({}, name, tone);
    const auto mirror = [made, action] {
        made->setText(action->text());
        made->setEnabled(action->isEnabled());
    };
    mirror();
    made->setToolTip(action->shortcut().toString());
    QObject::connect(action, &QAction::changed, made, mirror);
    QObject::connect(made, &QPushButton::clicked, action, &QAction::trigger);
    return made;
}

} // namespace

JobBrowser::JobBrowser(Session& session, bool history)
    : m_session(session), m_filter(lineEdit("filter", tr("Filter jobs"))),
      m_table(new JobTable(session, history ? JobScope::All : JobScope::Current)),
      m_panel(new JobPanel(session, false)), m_actions(new JobActions(session, *m_table, this)) {
    setObjectName(history ? "history" : "current");
    m_filter->setAccessibleName(m_filter->placeholderText());

    m_filter->setToolTip(tr("Words, a parameter such as lr=1e-3, a date such as 2026-01-31, today or yesterday"));
    m_filter->setMinimumWidth(fontMetrics().height() * 6);
    m_filter->setMaximumWidth(260);
    auto* scope = new QComboBox;
    scope->setObjectName("scope");
    scope->setAccessibleName(tr("Which jobs to show"));
    scope->addItems({tr("All"), tr("Unfinished"), tr("Succeeded"), tr("Did not succeed"), tr("Starred")});
    QPushButton* more = button(tr("More…"), "more");
    more->setMenu(m_actions->menu());
    QPushButton* rerun = buttonFor(m_actions->rerun(), "rerunButton");
    QPushButton* rerunFailed = buttonFor(m_actions->rerunFailed(), "rerunFailedButton");

    QPushButton* change = buttonFor(m_actions->change(), "changeButton");
    QPushButton* toFront = buttonFor(m_actions->toFront(), "toFrontButton");

    QPushButton* attach = buttonFor(m_actions->terminal(), "attachButton");
    QPushButton* notebook = buttonFor(m_actions->notebook(), "openNotebookButton");

    auto* list = new QFrame;
    list->setProperty("panel", true);
    list->setLayout(column({row({{m_filter, 4},
                                 scope,
                                 Stretch{},
                                 more,
                                 toFront,
                                 change,
                                 attach,
                                 notebook,
                                 rerun,
                                 rerunFailed,
                                 buttonFor(m_actions->kill(), "killButton", "bad")},
                                7, {12, 11, 12, 0}),
                            {m_table, 1}},
                           6, {0, 0, 0, 7}));
    scope->setVisible(history);
    for (QPushButton* occasional : {rerunFailed, change, toFront, attach, notebook})
        occasional->hide();
    addWidget(list);
    addWidget(m_panel);
    setHandleWidth(11);
    setChildrenCollapsible(false);
    setSizes(history ? QList{6500, 3500} : QList{6100, 3900});

    connect(m_filter, &QLineEdit::textChanged, this, [this](const QString& text) {
        // Not sooner, as finding its icon is a tenth of the window's start.
        m_filter->setClearButtonEnabled(true);
        m_table->setFilter(text);
        updateEmptyText();
    });
    connect(scope, &QComboBox::currentIndexChanged, this,
            [this](int index) { m_table->setScope(static_cast<JobScope>(index + 1)); });
    connect(m_table, &JobTable::selectionUpdated, this, [=, this] {
        // For a sweep with failures, that is what one most often wants to rerun.
        const int row = m_table->focusedRow();
        const bool offerFailed =
            row >= 0 && m_table->jobModel().rows().at(row).isSweep() && m_actions->rerunFailed()->isEnabled();
        // What still waits is more often steered than run again.
        const bool offerSteering = m_actions->toFront()->isEnabled();
        // One comes back to a shell or a notebook to go on working in it.
        const bool offerShell =
            !offerSteering && m_actions->terminal()->isEnabled() && m_actions->focusedJob().terminal;
        const bool offerNotebook = !offerSteering && m_actions->notebook()->isVisible();
        attach->setVisible(offerShell);
        notebook->setVisible(offerNotebook);
        rerun->setVisible(!offerFailed && !offerSteering && !offerShell && !offerNotebook);
        rerunFailed->setVisible(offerFailed && !offerSteering);
        change->setVisible(offerSteering);
        toFront->setVisible(offerSteering);
        showFocusedJob();
        updateEmptyText();
    });
    connect(m_actions, &JobActions::editRequested, this, &JobBrowser::editRequested);
    connect(m_actions, &JobActions::changeRequested, this, &JobBrowser::changeRequested);
    connect(m_actions, &JobActions::benchmarkRequested, this, &JobBrowser::benchmarkRequested);
    connect(m_actions, &JobActions::exportRequested, this, [this] { emit exportRequested(m_table->selectedJobs()); });
    connect(m_actions, &JobActions::resultsRequested, this, [this] { emit resultsRequested(m_table->selectedIds()); });
    connect(m_actions, &JobActions::queued, this, &JobBrowser::queued);
    new QShortcut(QKeySequence::Find, this, this, [this] { m_panel->searchLog(); });
    new QShortcut(QKeySequence("Ctrl+L"), this, this, [this] { m_filter->setFocus(); });
    setFocusProxy(m_table);
}

void JobBrowser::showFocusedJob() {
    const int row = m_table->focusedRow();
    if (row < 0)
        return m_panel->setJob({});
    // A sweep is represented by a run that is going, or else by one that failed.
    const auto interest = [](const JobRow& job) {
        return std::pair(isActive(job.state) ? 2 : job.state == JobState::Failed ? 1 : 0, -job.number);
    };
    std::optional<JobRow> chosen;
    m_table->jobModel().rows().visitJobs({{row, row}}, [&](const JobRow& job, std::optional<BatchId>) {
        if (!chosen || interest(job) > interest(*chosen))
            chosen = job;
    });
    m_panel->setJob(chosen ? std::optional(chosen->job()) : std::nullopt);
}

void JobBrowser::updateEmptyText() {
    m_table->setEmptyText(m_table->jobModel().showsEverything()
                              ? tr("No jobs yet. Press Launch job, or Ctrl+N, to start one.")
                              : tr("No job matches. Clear the filter to see the rest."));
}

void JobBrowser::showJob(JobId job) {
    m_filter->clear();
    findChild<QComboBox*>("scope")->setCurrentIndex(0);
    m_table->selectJob(job);
    m_table->setFocus();
}

void JobBrowser::restore(const Preferences& preferences) {
    const std::string name = objectName().toStdString();
    restoreState(preferences.state(name + "_split"));
    m_table->restoreColumns(preferences.state(name + "_columns"));
}

void JobBrowser::save(Preferences& preferences) const {
    const std::string name = objectName().toStdString();
    // A page that was never shown has no sizes worth keeping.
    if (testAttribute(Qt::WA_Resized) && !testAttribute(Qt::WA_PendingResizeEvent))
        preferences.setState(name + "_split", saveState());
    preferences.setState(name + "_columns", m_table->columnState());
}

} // namespace pitwall
