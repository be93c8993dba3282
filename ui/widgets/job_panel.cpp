#include "ui/widgets/job_panel.h"

#include "core/model/job_facts.h"
#include "core/model/shell_words.h"
#include "ui/charts/load_chart.h"
#include "ui/session/session.h"
#include "ui/theme/theme.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/log_view.h"

#include <QFormLayout>
#include <QScrollArea>
#include <QTabBar>

namespace pitwall {
namespace {

constexpr std::size_t mostLegendEntries = 4;

} // namespace

JobPanel::JobPanel(Session& session)
    : m_session(session), m_emptyState(wrappedLabel(tr("Select a job to see its log and details."), "muted")),
      m_title(new ElidedLabel), m_command(new ElidedLabel("muted")), m_note(wrappedLabel()),
      m_ignore(button(tr("Ignore that process and run beside it"), "ignore")), m_tabs(new QTabBar), m_log(new LogView),
      m_facts(new QFormLayout), m_factsView(scrolling(widgetWith(m_facts))), m_chartTitle(label({}, "muted")),
      m_legend(new QLabel), m_chart(new LoadChart) {
    setProperty("panel", true);
    m_title->setFont(textFont(1.15, QFont::DemiBold));
    m_title->setObjectName("jobTitle");
    m_command->setFont(codeFont(0.82));
    m_note->setObjectName("jobNote");
    for (QLabel* small : {m_note, m_chartTitle, m_legend})
        small->setFont(textFont(0.9));
    m_emptyState->setAlignment(Qt::AlignCenter);
    m_tabs->addTab(tr("Log"));
    m_tabs->addTab(tr("Details"));
    m_tabs->setExpanding(false);
    m_tabs->setUsesScrollButtons(false);
    m_tabs->setAccessibleName(tr("Log or details"));
    m_facts->setContentsMargins(0, 4, 8, 4);
    m_facts->setHorizontalSpacing(14);

    m_content = widgetWith(column({column({m_title, m_command}, 4),
                                   m_note,
                                   row({m_ignore, Stretch{}}),
                                   row({m_tabs, Stretch{}, m_log->controls()}),
                                   {m_log, 5},
                                   {m_factsView, 5},
                                   row({m_chartTitle, Stretch{}, m_legend}),
                                   {m_chart, 3}},
                                  7));
    setLayout(column({m_content, m_emptyState}, 0, {15, 12, 15, 10}));

    connect(m_tabs, &QTabBar::currentChanged, this, &JobPanel::refresh);
    connect(&session, &Session::machineChanged, this, &JobPanel::refresh);
    connect(m_ignore, &QPushButton::clicked, this, [this] {
        if (const Job* job = m_job ? m_session.job(*m_job) : nullptr; job && !job->blockingPids.empty())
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
    const Job* job = m_job ? m_session.job(*m_job) : nullptr;
    m_content->setVisible(job);
    m_emptyState->setVisible(!job);
    if (!job || !isVisible())
        return;

    m_title->setFullText(toQt(job->name));
    m_command->setFullText(toQt(printable(commandText(job->command, job->shell))));
    // The remedy that the sentence ends with is for the command line; here it is a button.
    const QString note =
        job->state == JobState::Running ? QString() : toQt(job->note()).section(" To run beside", 0, 0);
    m_note->setText(note);
    m_note->setHidden(note.isEmpty());
    setStyleProperty(m_note, "tone", job->state == JobState::Failed || job->state == JobState::Lost ? "bad" : "muted");
    m_ignore->setHidden(job->blockingPids.empty());

    const bool showsLog = m_tabs->currentIndex() == 0;
    m_log->setVisible(showsLog);
    m_log->controls()->setVisible(showsLog);
    m_factsView->setVisible(!showsLog);
    m_log->setLog(job->logPath, !isFinished(job->state),
                  isWaiting(job->state)  ? tr("The log appears when the job starts.")
                  : isActive(job->state) ? tr("No output yet.")
                                         : tr("The job wrote nothing."));
    if (!showsLog)
        showFacts(*job);
    showLoad(*job);
}

void JobPanel::showFacts(const Job& job) {
    const auto facts = jobFacts(job, m_session.devices(), wallClock());
    const int count = static_cast<int>(facts.size());
    while (m_facts->rowCount() > count)
        m_facts->removeRow(count);
    while (m_facts->rowCount() < count)
        m_facts->addRow(label({}, "muted"), wrappedLabel());
    for (int index = 0; index < count; ++index) {
        const auto& [name, value] = facts[static_cast<std::size_t>(index)];
        const auto cell = [&](QFormLayout::ItemRole role) {
            return static_cast<QLabel*>(m_facts->itemAt(index, role)->widget());
        };
        cell(QFormLayout::LabelRole)->setText(toQt(name));
        cell(QFormLayout::FieldRole)->setText(toQt(value));
    }
}

void JobPanel::showLoad(const Job& job) {
    const JobProgress& progress = job.progress;
    const TimePoint end = progress.finishedAt.value_or(wallClock());
    const TimePoint begin = std::max(progress.startedAt.value_or(end), end - LoadHistory::span);
    const auto series = job.resources.gpus > 0 ? progress.devices : std::vector{cpuSeries(job.id)};
    const QList<QColor>& palette = colors().jobs;
    const qsizetype firstColor = palette.indexOf(colors().forJob(job));

    std::vector<LoadChart::Line> lines;
    QStringList legend;
    bool hasLine = false;
    for (const std::string& name : series) {
        // Past a few, the lines share the job's colour and one legend entry.
        const QColor color =
            palette[(firstColor + (series.size() > mostLegendEntries ? 0 : std::ssize(lines))) % palette.size()];
        lines.push_back({color, m_session.history().stretches(name, begin, end)});
        hasLine |= std::ranges::any_of(lines.back().stretches, [](const auto& points) { return points.size() > 1; });
        const std::string numbers =
            deviceNumbers(series.size() > mostLegendEntries ? series : std::vector{name}, m_session.devices());
        legend.append(
            QString("<span style='color: %1'>%2</span>")
                .arg(color.name(), job.resources.gpus > 0 ? "GPU " + toQt(numbers).toHtmlEscaped() : tr("CPU")));
    }
    legend.removeDuplicates();

    const bool shown = hasLine || isActive(job.state);
    for (QWidget* part : std::initializer_list<QWidget*>{m_chartTitle, m_legend, m_chart})
        part->setVisible(shown);
    if (!shown)
        return;
    // A young job's line grows from the left, and an older one's scrolls.
    const Duration span =
        std::max<Duration>(std::chrono::ceil<std::chrono::minutes>(end - begin), std::chrono::minutes(1));
    m_chartTitle->setText(tr("Utilisation, %1").arg(toQt(formatDuration(span))));
    m_legend->setText(legend.join("&nbsp; "));
    m_chart->plot(lines, begin, begin + span);
}

} // namespace pitwall
