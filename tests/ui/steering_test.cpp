#include "tests/ui/window_rig.h"

#include <QDesktopServices>
#include <QRegularExpression>

using namespace pitwall;
using namespace pitwall::test;

class WindowSteeringTest : public QObject {
    Q_OBJECT

    QList<QUrl> m_opened;

    static void select(const WindowRig& rig, const QString& id) {
        EVENTUALLY(rig.cells(JobTableModel::Id).split(' ').contains(id));
        rig.clickRow(static_cast<int>(rig.cells(JobTableModel::Id).split(' ').indexOf(id)));
    }

public slots:
    void open(const QUrl& address) { m_opened.append(address); }

private slots:
    void aWaitingSweepIsEditedInTheFormAndAJobMovedToTheFront() {
        const Sandbox box("gpu:1");
        box.submit({"--gpus", "1", "--shell", "--", box.gate()});
        const QStringList runs = box.submitAll(
            {"--gpus", "1", "--env", "A=1", "--env", "B=2", "--sweep", "n=1..2", "--shell", "--", "echo old >>order"});
        const QString single = box.submit({"--gpus", "1", "--shell", "--", "echo single >>order"});
        WindowRig rig(box);
        select(rig, "s2");
        rig.click("changeButton");
        EVENTUALLY_EQUAL(rig.text("command"), "echo old >>order");
        rig.fill("gpus", "2");
        rig.click("launch");
        EVENTUALLY(rig.find<QPushButton>("launch")->isEnabled());
        QCOMPARE(box.job(runs[0])["gpus"], 1);
        rig.fill("gpus", "1");
        rig.fill("command", "echo {n}$A$B >>order");
        rig.fill("env", "B=3");
        rig.fill("name", "tuned");
        rig.click("launch");
        EVENTUALLY(rig.cells(JobTableModel::Name).contains("tuned"));
        select(rig, single);
        rig.click("toFrontButton");
        rig.awaitAction("star")->trigger();
        EVENTUALLY(rig.cells(JobTableModel::Name).contains("★"));
        box.openGate();
        box.output({"wait"});
        QCOMPARE(fileContent(box.path("order")), "single\n13\n23\n");
    }

    void aRunningJobGetsANoteALimitAndARequeue() {
        const Sandbox box("gpu:1");
        const QString id = box.submit({"--gpus", "1", "--preemptible", "--", "sleep", "999"});
        WindowRig rig(box);
        select(rig, id);
        rig.awaitAction("annotate")->trigger();
        EVENTUALLY(QApplication::activeModalWidget());
        QCOMPARE(QApplication::activeModalWidget()->focusWidget()->objectName(), "name");
        rig.fill("note", "<b>keep</b>");
        rig.click("confirm");
        EVENTUALLY(rig.cells(JobTableModel::Note).contains("<b>keep</b>") && !QApplication::activeModalWidget());
        rig.awaitAction("change")->trigger();
        rig.fill("time", "3h");
        rig.click("confirm");
        EVENTUALLY(box.job(id)["time_limit_s"] == 10800 && !QApplication::activeModalWidget());

        rig.click("launchJob");
        rig.fill("command", "true");
        rig.fill("priority", "1");
        EVENTUALLY(rig.text("launchMessage").contains("It would pre-empt job " + id));
        QCOMPARE(QApplication::activeModalWidget()->findChild<QLineEdit*>("halt_in_a_row")->text(), "5");
        rig.click("cancel");
        rig.awaitAction("requeue")->trigger();
        rig.click("confirm");
        EVENTUALLY_EQUAL(box.job(id)["preemptions"], 1);
    }

    void aShellOpensInTheUsersOwnTerminalProgram() {
        Sandbox box("gpu:1");
        box.environment.insert(
            "TERMINAL", writeFile(box.path("terminal"),
                                  "#!/bin/sh\nshift; echo 'echo on $CUDA_VISIBLE_DEVICES; exit' | \"$@\"", true));
        WindowRig rig(box);
        rig.click("launchShell");
        rig.fill("cwd", box.path());
        rig.click("launch");
        EVENTUALLY_EQUAL(box.state("1"), "succeeded");
        VERIFY_CONTAINS(box.log("1"), "on 0");
        EVENTUALLY(!rig.find<QAbstractButton>("attachButton") &&
                   !rig.find<QAbstractButton>("rerunButton")->isEnabled());
    }

    void aNotebookOpensOnceItIsReadyAndItsAddressIsALink() {
        Sandbox box("gpu:1");
        writeFile(box.path("bin/jupyter"),
                  QString("#!/bin/sh\n%1\necho 'At http://127.0.0.1:8765/lab?token=...'\nexec sleep 999")
                      .arg(box.gate())
                      .toUtf8(),
                  true);
        box.environment.insert("PATH", box.path("bin") + ":/usr/bin:/bin");
        QDesktopServices::setUrlHandler("file", this, "open");
        const auto restore = qScopeGuard([] { QDesktopServices::unsetUrlHandler("file"); });
        WindowRig rig(box);
        rig.click("launchNotebook");
        rig.fill("cwd", box.path());
        rig.click("launch");
        EVENTUALLY_EQUAL(box.state("1"), "running");
        QVERIFY(m_opened.isEmpty());
        box.openGate();
        EVENTUALLY_EQUAL(m_opened.size(), 1);
        QVERIFY(
            textOf(fileContent(m_opened[0].toLocalFile())).contains(QRegularExpression(R"(:8765/lab\?token=\w{32})")));

        EVENTUALLY(rig.text("log").contains("http"));
        const auto* log = rig.find<QPlainTextEdit>("log");
        QTest::mouseClick(log->viewport(), Qt::LeftButton, {}, log->cursorRect(log->document()->find("http")).center());
        EVENTUALLY_EQUAL(m_opened.size(), 2);
        rig.click("openNotebookButton");
        EVENTUALLY_EQUAL(m_opened.size(), 3);
    }
};

PITWALL_SUITE(WindowSteeringTest, window)
#include "steering_test.moc"
