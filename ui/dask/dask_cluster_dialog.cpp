#include "core/display/summaries.h"
#include "core/protocol/cluster_messages.h"
#include "ui/dask/dask_dialogs.h"
#include "ui/kit/controls.h"
#include "ui/kit/question.h"
#include "ui/session/session.h"

#include <QApplication>
#include <QClipboard>
#include <QDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>

namespace pitwall {
namespace {

class DaskClusterDialog : public QDialog {
public:
    DaskClusterDialog(Session& session, const DaskStatus& status, QWidget* parent)
        : QDialog(parent), m_session(session), m_status(status) {
        QPushButton* fewer = button(tr("One fewer"), "fewerWorkers");
        QPushButton* more = button(tr("One more"), "moreWorkers");
        QPushButton* adapt = button(tr("Follow the load"), "adapt");
        QPushButton* down = button(tr("Take down"), "takeDown", "bad");
        QPushButton* copy = button(tr("Copy the lines"), "copy");
        QPushButton* close = button(tr("Close"), "close");
        QLineEdit* least = lineEdit("min_workers", QString::number(DaskSize().least));
        QLineEdit* most = lineEdit("max_workers", QString::number(DaskSize().most));
        for (const auto& [bound, name] :
             {std::pair(least, tr("The fewest workers")), std::pair(most, tr("The most workers"))}) {
            bound->setFixedWidth(56);
            bound->setAccessibleName(name);
        }
        m_counts->setObjectName("daskCounts");
        m_connect->setReadOnly(true);
        m_connect->setLineWrapMode(QPlainTextEdit::NoWrap);
        m_connect->setAccessibleName(tr("The lines that connect to it"));
        setWindowTitle(tr("Dask cluster %1").arg(toQt(status.name)));
        setLayout(column(
            {heading(windowTitle(), 1.3), m_counts, m_connect,
             row({label(tr("Workers"), "muted"), fewer, more, Stretch{}, least, label(tr("to"), "muted"), most, adapt}),
             m_problem, row({down, Stretch{}, copy, close})},
            12, {20, 18, 20, 16}));
        setAttribute(Qt::WA_DeleteOnClose);
        resize(fontMetrics().height() * 49, 0);
        close->setFocus();

        connect(fewer, &QPushButton::clicked, this, [this] { changeWorkersBy(-1); });
        connect(more, &QPushButton::clicked, this, [this] { changeWorkersBy(1); });
        connect(adapt, &QPushButton::clicked, this, [=, this] {
            scale(applyEdit(DaskSize(), {}, least->text().toStdString(), most->text().toStdString()));
        });
        connect(down, &QPushButton::clicked, this, [this] { takeDown(); });
        connect(copy, &QPushButton::clicked, this,
                [this] { QApplication::clipboard()->setText(m_connect->toPlainText()); });
        connect(close, &QPushButton::clicked, this, &QDialog::accept);
        connect(&session, &Session::machineChanged, this, [this] { refresh(); });
        refresh();
    }

private:
    void refresh() {
        const auto& all = m_session.machine()->daskClusters;
        const auto found = std::ranges::find(all, m_status.scheduler, &DaskStatus::scheduler);
        if (found == all.end() || m_session.outage())
            return accept();
        m_status = *found;
        m_counts->setText(
            toQt(fmt::format("On {} · {}{}", m_status.target == localTarget ? "this machine" : m_status.target,
                             summaryOf(m_status), m_status.problem ? '\n' + *m_status.problem : "")));
        if (const QString lines = toQt(m_status.connect.value_or("")); lines != m_connect->toPlainText())
            m_connect->setPlainText(lines);
    }

    void changeWorkersBy(int change) {
        const int present = m_status.size.isFixed() ? m_status.size.most : static_cast<int>(m_status.workerJobs.size());
        const int wanted = std::clamp(present + change, 0, mostDaskWorkers);
        scale(m_status.size = {wanted, wanted});
    }

    void scale(const Result<DaskSize>& size) {
        const auto report = [this](const auto& result) {
            m_problem->setText(result ? QString() : asSentence(toQt(result.error().message)));
        };
        size ? m_session.call(this, ScaleDaskRequest{m_status.name, *size}, report) : report(size);
    }

    void takeDown() {
        const auto kill = [this] { m_session.send(ControlRequest{JobAction::Kill, selectionOf(m_status.jobs())}); };
        if (!m_status.counts || m_status.counts->tasks == 0)
            return kill();
        confirm(this,
                {tr("Take it down?"), tr("Its %1 would be lost.").arg(toQt(counted(m_status.counts->tasks, "task"))),
                 tr("Take down")},
                kill);
    }

    Session& m_session;
    DaskStatus m_status;
    QLabel* m_counts = wrappedLabel();
    QLabel* m_problem = wrappedLabel({}, "bad");
    QPlainTextEdit* m_connect =
        codeEdit("connect", tr("The lines that connect to it appear once its scheduler runs."), 6);
};

} // namespace

void showDaskCluster(Session& session, const std::string& name, QWidget* parent) {
    for (const DaskStatus& status : session.machine()->daskClusters) {
        if (status.name == name)
            (new DaskClusterDialog(session, status, parent))->open();
    }
}

} // namespace pitwall
