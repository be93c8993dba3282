#include "ui/targets/node_controls.h"

#include "core/targets/cloud_tpu/tpu_client.h"
#include "ui/kit/controls.h"
#include "ui/kit/question.h"
#include "ui/session/task_status.h"
#include <QComboBox>
#include <QLineEdit>

namespace pitwall {

NodeControls::NodeControls(Session& session)
    : m_session(session), m_task(session), m_status(new TaskStatus(m_task)), m_start(button(tr("Start…"), "startNode")),
      m_stop(button(tr("Stop…"), "stopNode", "bad")), m_wait(button(tr("Wait until healthy"), "waitForNode")),
      m_version(button(tr("Runtime version…"), "nodeVersion")) {
    QPushButton* launch = button(tr("Launch on it…"), "launchOnNode");
    setLayout(column({row({launch, m_wait, m_version, m_start, m_stop, Stretch{}}), m_status}, 10));

    connect(launch, &QPushButton::clicked, this,
            [this] { emit launchRequested(m_device.target + '/' + m_device.number()); });
    connect(m_start, &QPushButton::clicked, this, &NodeControls::confirmStart);
    connect(m_stop, &QPushButton::clicked, this, &NodeControls::confirmStop);
    connect(m_version, &QPushButton::clicked, this, &NodeControls::confirmVersion);
    connect(m_wait, &QPushButton::clicked, this, [this] {
        operate(
            false, tr("It is healthy."),
            [interval = m_session.target(m_device.target)->target.pollInterval](TpuClient& tpu, const TpuName& name) {
                tpu.waitUntilHealthy(name, TpuClient::usualTimeout, interval);
            });
    });
    connect(&m_task, &LongTask::runningChanged, this, &NodeControls::updateButtons);
}

void NodeControls::setNode(const Device& device) {
    m_device = device;
    updateButtons();
}

void NodeControls::updateButtons() {
    const TpuNode& node = m_device.node.value();
    const bool idle = !m_task.isRunning();
    m_start->setEnabled(idle && (node.isDead() || node.state == "STOPPED"));
    m_stop->setEnabled(idle && node.isReady());
    m_version->setEnabled(idle && node.isReady());
    m_wait->setEnabled(idle);
}

QString NodeControls::effectOnJobs() const {
    return m_device.jobs.empty() ? tr("Whatever runs on it is interrupted.")
                                 : tr("Job %1 runs on it, and is interrupted.").arg(numberOf(m_device.jobs.front()));
}

void NodeControls::confirmStart() {
    confirm(this,
            {tr("Start %1?").arg(toQt(m_device.label())),
             tr("Google bills for a node for as long as it is ready, whether or not it is used."), tr("Start")},
            [this] {
                operate(false, tr("It has started."), [](TpuClient& tpu, const TpuName& name) { tpu.start(name); });
            });
}

void NodeControls::confirmStop() {
    confirm(
        this,
        {tr("Stop %1?").arg(toQt(m_device.label())),
         effectOnJobs() + tr(" There may be no capacity to start it again."), tr("Stop")},
        [this] { operate(true, tr("It has stopped."), [](TpuClient& tpu, const TpuName& name) { tpu.stop(name); }); });
}

void NodeControls::confirmVersion() {
    QLineEdit* version = lineEdit("version", tr("Version"));
    auto* restart = new QComboBox;
    version->setText(toQt(m_device.node->runtimeVersion.value_or("")));
    version->setAccessibleName(tr("Runtime version"));
    restart->setAccessibleName(tr("When to restart"));
    restart->addItems({tr("Restart as the workers see fit"), tr("Always restart"), tr("Restart if needed")});

    const auto change = [=, this] {
        const auto when = restart->currentIndex() == 0
                              ? std::nullopt
                              : std::optional(static_cast<Restart>(restart->currentIndex() - 1));
        operate(true, tr("Every worker has taken the version."),
                [when, text = version->text().trimmed().toStdString()](TpuClient& tpu, const TpuName& name) {
                    tpu.setRuntimeVersion(name, text, when);
                });
    };
    confirm(this,
            {tr("Change the runtime of %1?").arg(toQt(m_device.label())), effectOnJobs(), tr("Change"),
             widgetWith(column({version, restart}))},
            change);
}

void NodeControls::operate(bool interrupts, const QString& outcome, Operation operation) {
    m_session.send(NodeChangeRequest{m_device.id, interrupts});
    const auto work = [operation = std::move(operation), target = m_session.target(m_device.target)->target,
                       name = TpuName::parse(m_device.id).value()](const LongTask::Context& context) {
        TpuClient tpu(target, context.submitter.environment);
        tpu.pace = Pace(context.stop, [&](const std::string& text) { context.progress(text, {}); });
        operation(tpu, name);
        return Done{};
    };
    m_task.start(work, [this, outcome](const Status& done) {
        if (done)
            m_status->display(outcome);
        else if (m_task.wasCancelled())
            m_status->display(tr("No longer waiting. A change that Google has begun goes on."));
        else
            m_status->displayFailure(done.error());
        m_session.send(NodeChangeRequest{m_device.id});
    });
}

} // namespace pitwall
