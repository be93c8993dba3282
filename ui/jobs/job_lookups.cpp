// The part of JobActions that leads to what a job ran and wrote.

#include "ui/jobs/job_actions.h"

#include "core/base/shell_words.h"
#include "ui/jobs/job_table.h"
#include "ui/jobs/logs_dialog.h"
#include "ui/kit/controls.h"
#include "ui/session/session.h"

#include <QClipboard>
#include <QDesktopServices>
#include <QGuiApplication>
#include <QMenu>
#include <QUrl>

namespace pitwall {

void JobActions::addLookups() {
    const auto open = [this](const std::string& path) {
        if (!exists(path))
            emit m_session.problem(tr("There is no %1 on this machine").arg(toQt(path)));
        else if (!QDesktopServices::openUrl(QUrl::fromLocalFile(toQt(path))))
            emit m_session.problem(tr("This desktop has no program to open %1").arg(toQt(path)));
    };
    m_logs = add(tr("Show the logs in full"), "showLogs", {"Ctrl+O"},
                 [this] { showLogs(m_session, m_table.selectedJobs(), m_scope); });
    m_copy = add(tr("Copy the command"), "copyCommand", QKeySequence::Copy, [this] {
        const auto jobs = m_table.selectedJobs();
        if (jobs.size() > maxJobsPerPage)
            return emit m_session.problem(
                tr("At most %1 commands can be copied. An export has them all").arg(maxJobsPerPage));
        m_session.withJobs(this, jobs, [this, jobs] {
            QStringList lines;
            for (const JobId id : jobs) {
                if (const Job* job = m_session.job(id))
                    lines.append(toQt(commandText(job->command, job->shell)));
            }
            QGuiApplication::clipboard()->setText(lines.join('\n'));
        });
    });
    m_openFolder = add(tr("Open its folder"), "openFolder", {}, [=, this] {
        const Job job = focusedJob();
        open(job.frozenDirectory.value_or(job.directory));
    });
    m_openLog = add(tr("Open the log's file"), "openLog", {}, [=, this] { open(focusedJob().logPath); });
    // Elsewhere Ctrl+C copies the text that is selected there.
    m_scope->removeAction(m_copy);
    m_table.addAction(m_copy);
    m_copy->setShortcutContext(Qt::WidgetShortcut);
    m_menu->insertActions(m_results, {m_logs, m_copy, m_openFolder, m_openLog});
    m_menu->insertSeparator(m_logs);
}

void JobActions::updateLookups(bool anySelected) {
    for (QAction* action : {m_logs, m_copy, m_openFolder, m_openLog})
        action->setEnabled(anySelected);
}

} // namespace pitwall
