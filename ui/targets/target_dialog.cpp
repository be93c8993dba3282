#include "ui/targets/target_dialog.h"

#include "core/display/target_facts.h"
#include "core/targets/registry/kind_traits.h"
#include "core/targets/registry/target_setup.h"
#include "ui/kit/controls.h"
#include "ui/kit/fact_list.h"
#include "ui/kit/question.h"
#include "ui/session/session.h"
#include "ui/session/task_status.h"
#include "ui/targets/add_target_dialog.h"
#include "ui/targets/sign_in_prompt.h"

#include <QScrollArea>

namespace pitwall {

TargetDialog::TargetDialog(Session& session, std::string name, QWidget* parent)
    : QDialog(parent), m_session(session), m_name(std::move(name)), m_facts(new FactList), m_task(session),
      m_status(new TaskStatus(m_task)) {
    QPushButton* settings = button(tr("Settings…"), "targetSettings");
    QPushButton* connectNow = button(tr("Sign in"), "signIn");
    QPushButton* launch = button(tr("Launch here…"), "launchHere");
    QPushButton* remove = button(tr("Remove…"), "removeTarget", "bad");
    QPushButton* close = button(tr("Close"), "close");

    setLayout(column({heading(toQt(m_name), 1.3),
                      {scrolling(m_facts), 1},
                      m_status,
                      row({remove, settings, connectNow, Stretch{}, launch, close})},
                     10, {20, 18, 20, 16}));
    const Target target = session.target(m_name)->target;
    settings->setVisible(traitsOf(target.kind).editable);
    connectNow->setVisible(target.host || target.context || target.url);
    setWindowTitle(toQt(m_name));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(680, 440);
    close->setFocus();

    connect(close, &QPushButton::clicked, this, &QDialog::accept);
    connect(remove, &QPushButton::clicked, this, &TargetDialog::beginRemoval);
    connect(settings, &QPushButton::clicked, this,
            [this] { (new AddTargetDialog(m_session, this, &m_session.target(m_name)->target))->open(); });
    connect(connectNow, &QPushButton::clicked, this, &TargetDialog::signIn);
    connect(&m_task, &LongTask::runningChanged, connectNow, &QWidget::setDisabled);
    connect(launch, &QPushButton::clicked, this, [this] {
        accept();
        emit launchRequested(m_name);
    });
    connect(&session, &Session::machineChanged, this, &TargetDialog::refresh);
    refresh();
}

void TargetDialog::refresh() {
    const TargetStatus* status = m_session.target(m_name);
    status ? m_facts->setFacts(targetFacts(*status, wallClock())) : accept();
}

void TargetDialog::signIn() {
    const auto work = [this, target = m_session.target(m_name)->target,
                       paths = m_session.paths()](const LongTask::Context& context) {
        context.progress("Connecting…", {});
        return trialOf(target, paths, context.submitter.environment, promptOver(this, context.stop), context.stop)
            .summary;
    };
    m_task.start(work, [this](const Result<std::string>& summary) {
        summary ? m_status->display(toQt(*summary)) : m_status->displayFailure(summary.error());
        m_session.send(NodeChangeRequest{});
    });
}

void TargetDialog::beginRemoval() {
    m_session.listRows<JobRows>(this, {.scope = JobScope::Unfinished, .foldsSweeps = false, .target = m_name},
                                [this](const Result<JobRows>& rows) {
                                    if (!rows)
                                        return m_status->displayFailure(rows.error());
                                    std::int64_t unfinished = 0;
                                    rows->visitFrom(0, [&](const JobRow& row, std::size_t) {
                                        unfinished += isForeign(row.job()) ? 0 : 1;
                                        return true;
                                    });
                                    if (m_session.target(m_name))
                                        confirmRemoval(unfinished);
                                });
}

void TargetDialog::confirmRemoval(std::int64_t unfinished) {
    QString consequence = tr("Pitwall stops watching it. Nothing there is stopped or deleted.");
    if (unfinished > 0 && traitsOf(m_session.target(m_name)->target.kind).ownQueue)
        consequence +=
            tr(" %1 of yours would carry on there unseen, and be lost here.").arg(toQt(counted(unfinished, "job")));
    confirm(this, {tr("Remove %1?").arg(toQt(m_name)), consequence, tr("Remove")}, [this, unfinished] {
        m_session.call(this, TargetRequest{m_name, {}, unfinished > 0}, [this](const Status& removed) {
            if (!removed)
                m_status->displayFailure(removed.error());
        });
    });
}

} // namespace pitwall
