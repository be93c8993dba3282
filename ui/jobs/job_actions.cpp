#include "ui/jobs/job_actions.h"

#include "core/protocol/cluster_messages.h"
#include "core/system/identity.h"
#include "ui/jobs/comparison_dialog.h"
#include "ui/jobs/job_opener.h"
#include "ui/jobs/job_table.h"
#include "ui/jobs/kill_dialog.h"
#include "ui/kit/controls.h"
#include "ui/kit/question.h"
#include "ui/session/session.h"

#include <QAction>
#include <QComboBox>
#include <QMenu>

namespace pitwall {

namespace {

/// Of a selection, for what its rows do not tell.
constexpr std::size_t mostJobsExamined = 200;

} // namespace

JobActions::JobActions(Session& session, JobTable& table, QWidget* scope)
    : QObject(scope), m_session(session), m_table(table), m_scope(scope), m_menu(new QMenu(scope)),
      m_rerun(add(tr("Rerun"), "rerun", {"Ctrl+R"}, [this] { rerunSelection(false); })),
      m_rerunFailed(add(tr("Rerun failed"), "rerunFailed", {"Ctrl+Shift+R"}, [this] { rerunSelection(true); })),
      m_rerunSharing(add({}, "rerunSharing", {}, [this] { rerunSelection(false, m_suggestedMemory); })),
      m_rerunCurrent(
          add(tr("Rerun with the code as it is now"), "rerunCurrent", {}, [this] { rerunSelection(false, {}, true); })),
      m_edit(add(tr("Edit and rerun…"), "edit", {"Ctrl+E"}, [this] { emit editRequested(focusedId()); })),
      m_benchmark(
          add(tr("Benchmark this…"), "benchmark", {"Ctrl+B"}, [this] { emit benchmarkRequested(focusedId()); })),
      m_results(add(tr("Show the results"), "showResults", {"Ctrl+G"}, [this] { emit resultsRequested(); })),
      m_compare(add(tr("Compare the two…"), "compare", {"Ctrl+D"},
                    [this] { showComparison(m_session, m_table.selectedJobs(), m_scope); })),
      m_hold(add(tr("Hold"), "hold", {"Ctrl+H"},
                 [this] {
                     m_session.send(ControlRequest{JobAction::Hold, m_table.selectedIds(isWaiting)});
                 })),
      m_release(add(tr("Release"), "release", {"Ctrl+Shift+H"},
                    [this] {
                        m_session.send(ControlRequest{JobAction::Release, m_table.selectedIds(isWaiting)});
                    })),
      m_export(add(tr("Export selection to JSON…"), "exportSelection", {}, [this] { emit exportRequested(); })),
      m_clear(add(tr("Clear from the history…"), "clear", {"Shift+Del"}, [this] { confirmClear(); })),
      m_watch(add(tr("Watch its GPUs"), "watch", {},
                  [this] {
                      m_session.call(this, SampleRequest{focusedId()}, [this](const Status& started) {
                          if (!started)
                              emit m_session.problem(tr("Cannot watch it: %1").arg(toQt(started.error().message)));
                      });
                  })),
      m_signal(add(tr("Send a signal…"), "signal", {}, [this] { askForSignal(); })),
      m_kill(add(tr("Kill"), "kill", Qt::Key_Delete, [this] { confirmKill(); })),
      m_opener(new JobOpener(session, this)) {
    addSteering();
    addLookups();
    for (QAction* groupStart : {m_hold, m_export, m_signal})
        m_menu->insertSeparator(groupStart);
    m_menu->insertMenu(m_export, table.columnMenu());
    // With all of its entries it would not fit a small screen.
    connect(m_menu, &QMenu::aboutToShow, this, [this, entries = m_menu->actions()] {
        for (QAction* entry : entries) {
            m_menu->removeAction(entry);
            if (entry->isEnabled())
                m_menu->addAction(entry);
        }
    });
    table.setContextMenuPolicy(Qt::CustomContextMenu);
    connect(&table, &JobTable::customContextMenuRequested, this,
            [this](QPoint at) { m_menu->popup(m_table.viewport()->mapToGlobal(at)); });
    connect(&table, &JobTable::selectionUpdated, this, &JobActions::updateAvailability);
    updateAvailability();
}

QAction* JobActions::add(const QString& text, const char* name, const QKeySequence& shortcut,
                         std::function<void()> act) {
    QAction* action = m_menu->addAction(text, this, std::move(act));
    action->setObjectName(name);
    action->setShortcut(shortcut);
    m_scope->addAction(action);
    return action;
}

void JobActions::updateAvailability() {
    SweepProgress selection;
    bool anyForeign = false;
    bool allOwn = true;
    bool anyFailed = false;
    std::vector<JobId> examined;
    m_table.visitSelection([&](const JobRow& job, std::optional<BatchId>) {
        selection.add(JobOutline{job.job(), job.state});
        anyFailed |= isUnsuccessful(job.state) && job.state != JobState::Killed && !job.replaced;
        anyForeign |= isForeign(job.job());
        allOwn &= job.own;
        if (examined.size() < mostJobsExamined)
            examined.push_back(job.job());
    });
    bool allCouldShare = std::ssize(examined) == selection.total;
    bool anyFrozen = false;
    m_suggestedMemory.reset();
    for (const JobId id : examined) {
        const Job* job = m_session.job(id);
        anyFrozen |= job && job->code.frozen;
        allCouldShare &= job && job->suggestedGpuMemoryBytes;
        m_suggestedMemory = std::max(m_suggestedMemory, job ? job->suggestedGpuMemoryBytes : std::nullopt);
    }
    m_rerunSharing->setVisible(allCouldShare && m_suggestedMemory);
    m_rerunSharing->setText(
        tr("Rerun with %1, sharing a GPU").arg(QString::fromStdString(formatBytes(m_suggestedMemory.value_or(0)))));
    const int row = m_table.focusedRow();
    const bool isSweep = row >= 0 && m_table.jobModel().rows().at(row).isSweep();

    for (QAction* action : {m_rerun, m_edit, m_benchmark, m_results, m_export})
        action->setEnabled(selection.total > 0);
    m_rerunCurrent->setVisible(anyFrozen);
    m_watch->setVisible(anyForeign && allOwn && selection.total == 1 && selection.count(JobState::Running) == 1);
    m_compare->setEnabled(selection.total == 2);
    // The form holds one job or one sweep.
    for (QAction* action : {m_edit, m_benchmark})
        action->setEnabled(action->isEnabled() && m_table.selectionModel()->selection().size() == 1 &&
                           m_table.selectionModel()->selection().front().height() == 1);
    m_rerunFailed->setEnabled(anyFailed);
    m_hold->setEnabled(selection.count(JobState::Queued) > 0);
    m_release->setEnabled(selection.count(JobState::Held) > 0);
    m_signal->setEnabled(selection.count(JobState::Running) + selection.count(JobState::Stopping) > 0);
    m_clear->setEnabled(selection.finished > 0);
    for (QAction* action :
         {m_rerun, m_rerunFailed, m_edit, m_benchmark, m_results, m_compare, m_hold, m_release, m_clear, m_signal})
        action->setEnabled(action->isEnabled() && !anyForeign);
    updateSteering(selection, anyForeign, allOwn);
    updateLookups(selection.total > 0);
    m_kill->setEnabled(allOwn && selection.finished < selection.total);
    const bool allWait =
        selection.total > 0 && selection.count(JobState::Queued) + selection.count(JobState::Held) == selection.total;
    m_kill->setText(allWait ? tr("Dequeue") : isSweep ? tr("Kill all") : tr("Kill"));
    m_rerun->setText(isSweep ? tr("Rerun all") : tr("Rerun"));
}

std::string JobActions::focusedId() const {
    return m_table.jobModel().rows().at(m_table.focusedRow()).id();
}

void JobActions::confirmKill() {
    const auto isUnfinished = [](JobState state) { return !isFinished(state); };
    askToKill(m_session, m_table.selectedJobs(isActive), m_table.selectedJobs(isWaiting),
              m_table.selectedIds(isUnfinished), m_scope);
}

void JobActions::askForSignal() {
    auto* choice = new QComboBox;
    choice->setObjectName("signalName");
    choice->setAccessibleName(tr("Signal"));
    choice->setEditable(true);
    choice->addItems({"USR1", "USR2", "HUP", "INT", "TERM"});
    const Selection ids = selectionOf(m_table.selectedJobs(isActive));
    confirm(
        m_scope,
        {tr("Send a signal to %1?").arg(toQt(counted(std::ssize(ids), "job"))),
         tr("It goes to the main program, behind any shell or launcher. Many trainers save a checkpoint on one, but a "
            "program that does not handle it will end."),
         tr("Send"), choice, "primary"},
        [=, this] {
            m_session.send(SignalRequest{ids, choice->currentText().toStdString()});
        });
}

void JobActions::confirmClear() {
    const Selection ids = selectionOf(m_table.selectedJobs(isFinished));
    const auto report = [this, wanted = ids.size()](const Result<Affected>& cleared) {
        if (!cleared || cleared->jobs.size() < wanted)
            emit m_session.problem(cleared ? tr("A job stays while its sweep, or a job after it, is unfinished.")
                                           : toQt(cleared.error().message));
    };
    confirm(m_scope,
            {tr("Clear %1?").arg(toQt(counted(std::ssize(ids), "finished job"))),
             tr("Their logs and metrics are deleted too, but no file that they wrote. This cannot be undone."),
             tr("Clear")},
            [=, this] { m_session.call(this, ClearRequest{ids}, report); });
}

void JobActions::rerunSelection(bool failedOnly, std::optional<Bytes> gpuMemory, bool currentCode) {
    const Selection ids = m_table.selectedIds();
    m_session.call(this, RerunRequest{randomToken(), ids, failedOnly, gpuMemory, currentCode},
                   [this](const Result<Submitted>& reply) {
                       if (reply)
                           emit queued(*reply);
                       else
                           emit m_session.problem(
                               tr("Cannot rerun: %1").arg(QString::fromStdString(reply.error().message)));
                   });
}

} // namespace pitwall
