#include "ui/jobs/job_panel.h"

#include "core/base/shell_words.h"
#include "core/display/job_facts.h"

#include "core/display/job_notes.h"
#include "core/protocol/cluster_messages.h"
#include "ui/jobs/job_chart.h"
#include "ui/jobs/log_view.h"
#include "ui/kit/controls.h"
#include "ui/kit/fact_list.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"

#include <QScrollArea>
#include <QTabBar>

namespace pitwall {

JobPanel::JobPanel(Session& session)
    : m_session(session), m_emptyState(wrappedLabel(tr("Select a job to see its log and details."), "muted")),
      m_title(new ElidedLabel), m_command(new ElidedLabel("muted")), m_note(wrappedLabel()),
      m_ignore(button(tr("Ignore that process and run beside it"), "ignore")), m_tabs(new QTabBar), m_log(new LogView),
      m_facts(new FactList), m_factsView(scrolling(m_facts)), m_chart(new JobChart(session)) {
    setProperty("panel", true);
    m_title->setFont(textFont(1.15, QFont::DemiBold));
    m_title->setObjectName("jobTitle");
    m_command->setFont(codeFont(0.82));
    m_note->setObjectName("jobNote");
    m_note->setFont(textFont(0.9));
    m_emptyState->setAlignment(Qt::AlignCenter);
    m_tabs->addTab(tr("Log"));
    m_tabs->addTab(tr("Details"));
    m_tabs->setExpanding(false);
    m_tabs->setUsesScrollButtons(false);
    m_tabs->setAccessibleName(tr("Log or details"));

    m_content = widgetWith(column({column({m_title, m_command}, 4),
                                   m_note,
                                   row({m_ignore, Stretch{}}),
                                   row({m_tabs, Stretch{}, m_log->controls()}),
                                   {m_log, 5},
                                   {m_factsView, 5},

                                   {m_chart, 3}},
                                  7));
    setLayout(column({m_content, m_emptyState}, 0, {15, 12, 15, 10}));

    connect(m_tabs, &QTabBar::currentChanged, this, &JobPanel::refresh);
    connect(&session, &Session::machineChanged, this, &JobPanel::refresh);
    connect(m_ignore, &QPushButton::clicked, this, [this] {
        if (const auto job = m_job ? m_session.job(*m_job) : std::nullopt; job && !job->blockingPids.empty())
            m_session.send(ConfigureRequest{.ignore = {job->blockingPids.front()}});
    });
    refresh();
}

void JobPanel::setJob(std::optional<JobId> job) {
    m_job = job;
    refresh();
}

void JobPanel::searchLog() {
    m_tabs->setCurrentIndex(0);
    m_log->beginSearch();
}

void JobPanel::refresh() {
    const auto job = m_job ? m_session.job(*m_job) : std::nullopt;
    m_content->setVisible(job.has_value());
    m_emptyState->setVisible(!job);
    if (!job || !isVisible())
        return;

    m_title->setFullText(toQt(job->name));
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

    const bool showsLog = m_tabs->currentIndex() == 0;
    if (showsLog && job->idOnTarget && job->own &&
        (isActive(job->state) || (isForeign(job->id) && isFinished(job->state))))
        m_session.peek(this, FollowLogRequest{job->id}, [](const Status&) {});
    m_log->setVisible(showsLog);
    m_log->controls()->setVisible(showsLog);
    m_factsView->setVisible(!showsLog);
    m_log->setLog(job->logPath, !isFinished(job->state) || isForeign(job->id),
                  !job->own               ? tr("It is someone else's job.")
                  : isWaiting(job->state) ? tr("The log appears when the job starts.")
                  : isActive(job->state)  ? tr("No output yet.")
                                          : tr("The job wrote nothing."));
    if (!showsLog)
        m_facts->setFacts(jobFacts(*job, m_session.devices(), wallClock()));
    m_chart->setJob(*job);
}

} // namespace pitwall
