// The part of JobActions that changes jobs, and leads into them.

#include "ui/jobs/job_actions.h"

#include "core/protocol/steering_messages.h"
#include "ui/jobs/job_opener.h"
#include "ui/jobs/job_table.h"
#include "ui/jobs/steering_dialogs.h"
#include "ui/session/session.h"

#include <QAction>
#include <QMenu>

namespace pitwall {

void JobActions::addSteering() {
    m_change = add(tr("Edit…"), "change", {"Ctrl+Shift+E"}, [this] { changeSelection(); });
    m_toFront = add(tr("Move to front"), "toFront", {"Ctrl+Shift+Up"},
                    [this] { m_session.send(EditRequest{.ids = m_table.selectedIds(isWaiting), .toFront = true}); });
    m_requeue = add(tr("Stop and requeue…"), "requeue", {},
                    [this] { askToRequeue(m_session, m_table.selectedIds(isActive), m_scope); });
    m_annotate = add(tr("Rename or add a note…"), "annotate", Qt::Key_F2,
                     [this] { askForAnnotations(m_session, m_table.selectedIds(), focusedJob(), m_scope); });
    m_star = add(tr("Star"), "star", {"Ctrl+8"}, [this] {
        m_session.send(EditRequest{.ids = m_table.selectedIds(), .annotations = {.starred = !focusedJob().starred}});
    });
    m_terminal = add({}, "openTerminal", {"Ctrl+T"}, [this] { m_opener->openTerminal(focusedJob().id); });
    m_notebook = add(tr("Open the notebook"), "openNotebook", {}, [this] { m_opener->openNotebook(focusedJob().id); });
    m_forward = add(tr("Open a port…"), "forward", {}, [this] {
        const Job job = focusedJob();
        askForPort(job, m_scope, [this, id = job.id](const std::string& address) { m_opener->openLink(id, address); });
    });
    m_menu->insertActions(m_rerun, {m_change, m_toFront, m_annotate, m_star});
    m_menu->insertSeparator(m_rerun);
    m_menu->insertActions(m_rerun, {m_terminal, m_notebook, m_forward});
    m_menu->insertSeparator(m_rerun);
    m_menu->insertAction(m_kill, m_requeue);
}

Job JobActions::focusedJob() const {
    const Job* job = m_table.focusedRow() >= 0 ? m_table.jobModel().jobAt(m_table.focusedRow()) : nullptr;
    return job ? *job : Job();
}

void JobActions::updateSteering(const SweepProgress& selection, bool anyForeign, bool allOwn) {
    const Job job = focusedJob();
    const bool isFetched = job.id != JobId{};
    const bool isOne = selection.total == 1 && allOwn && isFetched;
    const bool canChange = !anyForeign && isFetched;
    m_change->setEnabled(canChange && selection.finished < selection.total);
    m_toFront->setEnabled(canChange && selection.count(JobState::Queued) > 0);
    m_requeue->setEnabled(canChange && selection.count(JobState::Running) > 0 && !job.terminal);
    for (QAction* action : {m_annotate, m_star})
        action->setEnabled(canChange && selection.total > 0);
    m_star->setText(job.starred ? tr("Unstar") : tr("Star"));
    m_terminal->setText(job.terminal ? tr("Attach to the shell") : tr("Open a terminal in it"));
    m_terminal->setEnabled(isOne && (job.state == JobState::Running || (job.terminal && !isFinished(job.state))));
    m_notebook->setVisible(isOne && job.notebook && !isFinished(job.state));
    m_rerun->setEnabled(m_rerun->isEnabled() && !(isOne && job.terminal));
    m_forward->setEnabled(isOne && job.state == JobState::Running);
}

void JobActions::changeSelection() {
    if (const auto waiting = m_table.selectedJobs(isWaiting); !waiting.empty()) {
        const Selection ids = m_table.selectedIds(isWaiting);
        emit changeRequested(ids, parseBatchId(ids.front()) ? ids.front() : toString(waiting.front()));
    } else if (const auto running = m_table.selectedJobs(isActive); !running.empty()) {
        m_session.withJobs(this, {running.front()}, [this, ids = m_table.selectedIds(isActive), id = running.front()] {
            if (const Job* job = m_session.job(id))
                askForLimits(m_session, ids, *job, m_scope);
        });
    }
}

} // namespace pitwall
