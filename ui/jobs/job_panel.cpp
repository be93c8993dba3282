#include "ui/jobs/job_panel.h"

#include "core/base/shell_words.h"
#include "core/display/job_facts.h"
#include "core/display/job_notes.h"
#include "core/display/results.h"
#include "core/protocol/metric_messages.h"
#include "ui/jobs/curve_panel.h"
#include "ui/jobs/job_chart.h"
#include "ui/jobs/job_log.h"
#include "ui/jobs/logs_dialog.h"
#include "ui/kit/controls.h"
#include "ui/kit/fact_list.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/status_colors.h"

#include <QDesktopServices>
#include <QScrollArea>
#include <QTabBar>
#include <QUrl>

namespace pitwall {
namespace {

struct PaneTab {
    enum { Log, Details, Curves };
};

} // namespace

JobPanel::JobPanel(Session& session, bool isLow)
    : m_session(session), m_emptyState(wrappedLabel(tr("Select a job to see its log and details."), "muted")),
      m_title(new ElidedLabel), m_command(new ElidedLabel("muted")), m_note(wrappedLabel()),
      m_ignore(button(tr("Ignore that process and run beside it"), "ignore")), m_tabs(new QTabBar),
      m_log(newJobLog(session, [this] { return m_job; })), m_facts(new FactList), m_factsView(scrolling(m_facts)),
      m_chart(new JobChart(session)), m_curves(new CurvePanel(session, true)),
      m_outputs(compact(button(tr("Open its folder"), "openOutputs"))), m_isLow(isLow) {
    setProperty("panel", true);
    m_title->setFont(textFont(1.15, QFont::DemiBold));
    m_title->setObjectName("jobTitle");
    m_command->setFont(codeFont(0.82));
    m_note->setObjectName("jobNote");
    m_note->setFont(textFont(0.9));
    m_emptyState->setAlignment(Qt::AlignCenter);
    m_tabs->addTab(tr("Log"));
    m_tabs->addTab(tr("Details"));
    m_tabs->addTab(tr("Curves"));
    m_tabs->setTabVisible(PaneTab::Curves, !isLow);
    m_outputs->setToolTip(tr("It runs in a frozen copy of its code. What it writes is there, unless Git ignores it."));
    m_tabs->setExpanding(false);
    m_tabs->setUsesScrollButtons(false);
    m_tabs->setAccessibleName(tr("Log, details or curves"));

    QPushButton* enlarge = compact(button(tr("Full log"), "fullLog"));
    enlarge->setToolTip(tr("At the size of the window (Ctrl+O)"));
    connect(enlarge, &QPushButton::clicked, this, [this] { showLogs(m_session, {m_job.value()}, this); });
    QLayout* titles = isLow ? row({{m_title, 1}, {m_command, 2}, m_outputs, enlarge})
                            : column({row({{m_title, 1}, m_outputs, enlarge}, 4), m_command}, 4);
    m_content = widgetWith(column({titles,
                                   m_note,
                                   row({m_ignore, Stretch{}}),
                                   row({m_tabs, Stretch{}, m_log->controls()}),
                                   {m_log, 9},
                                   {m_factsView, 9},
                                   {m_curves, 5},
                                   {m_chart, 3}},
                                  7));
    setLayout(column({m_content, m_emptyState}, 0, {15, 12, 15, 10}));

    m_opening.setSingleShot(true);
    m_opening.setInterval(150);
    connect(&m_opening, &QTimer::timeout, this, [this] {
        if (const Job* job = m_job ? m_session.job(*m_job) : nullptr; job && isFinished(job->state) && !job->trains())
            m_session.peekWith(
                Lane::Metrics, this,
                [id = toString(job->id)](Client& client) { return client.call(ReadMetricsRequest{{id}}); },
                [](const auto&) {});
    });
    connect(m_tabs, &QTabBar::currentChanged, this, &JobPanel::refresh);
    connect(&session, &Session::machineChanged, this, &JobPanel::refresh);
    connect(&session, &Session::jobsRefreshed, this, [this] {
        if (m_job && m_content->isHidden())
            refresh();
    });
    connect(m_ignore, &QPushButton::clicked, this, [this] {
        if (const Job* job = m_job ? m_session.job(*m_job) : nullptr; job && !job->blockingPids.empty())
            m_session.send(ConfigureRequest{.ignore = {job->blockingPids.front()}});
    });
    connect(m_outputs, &QPushButton::clicked, this, [this] {
        if (const Job* job = m_job ? m_session.job(*m_job) : nullptr)
            QDesktopServices::openUrl(QUrl::fromLocalFile(toQt(job->frozenDirectory.value_or(job->directory))));
    });
    refresh();
}

void JobPanel::setJob(std::optional<JobId> job) {
    // A job from before metrics were read gets them when it is opened.
    if (std::exchange(m_job, job) != job && job && !isForeign(*job))
        m_opening.start();
    refresh();
}

void JobPanel::searchLog() {
    m_tabs->setCurrentIndex(PaneTab::Log);
    m_log->beginSearch();
}

void JobPanel::refresh() {
    const Job* job = m_job ? m_session.job(*m_job) : nullptr;
    m_content->setVisible(job != nullptr);
    m_emptyState->setVisible(!job);
    if (!job || !isVisible())
        return;

    m_title->setFullText(toQt(job->shownName()));
    m_command->setFullText(toQt(printable(commandText(job->command, job->shell))));
    // The remedy that the sentence ends with is for the command line; here it is a button.
    const QString note = job->state == JobState::Running ? toQt(job->progress.warning.value_or(""))
                                                         : toQt(noteOn(withoutIgnoreAdvice(*job)));
    const auto& nextStep = job->progress.nextStep;
    m_note->setText(nextStep && !job->rerunAs ? note + '\n' + toQt(*nextStep) : note);
    m_note->setHidden(note.isEmpty());
    setStyleProperty(m_note, "tone",
                     job->state == JobState::Failed || job->state == JobState::Lost ? "bad"
                     : job->progress.warning                                        ? "warning"
                                                                                    : "muted");
    m_ignore->setHidden(job->blockingPids.empty());

    const bool showsLog = m_tabs->currentIndex() == PaneTab::Log;
    m_log->setVisible(showsLog);
    m_log->controls()->setVisible(showsLog);
    m_factsView->setVisible(m_tabs->currentIndex() == PaneTab::Details);
    m_curves->setVisible(m_tabs->currentIndex() == PaneTab::Curves);
    m_outputs->setVisible(job->frozenDirectory.has_value());
    showJobLog(*m_log, m_session, *job);
    if (m_tabs->currentIndex() == PaneTab::Details)
        m_facts->setFacts(jobFacts(*job, m_session.devices(), wallClock()));
    if (m_tabs->currentIndex() == PaneTab::Curves)
        showCurves(*job);
    if (!m_isLow)
        m_chart->setJob(*job);
}

void JobPanel::showCurves(const Job& job) {
    const auto [from, to] = JobChart::rangeOf(job);
    const std::string state =
        toString(job.id) + encode(job.training) + durationText(to - from) + std::string(nameOf(job.state));
    if (std::exchange(m_curvesState, state) == state)
        return;
    m_curves->shareTimeAxis(to - from);
    m_curves->offerMetrics(Results::of({job}).metrics, 0);
    m_curves->setRuns({{job.id,
                        from,
                        {toQt(job.shownName()), colorOf(job),
                         isActive(job.state) ? CurveChart::End::Running : CurveChart::End::Plain}}},
                      true);
}

} // namespace pitwall
