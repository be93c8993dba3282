#include "tests/ui/window_rig.h"

#include <sys/stat.h>

using namespace pitwall;
using namespace pitwall::test;

class LanesTest : public QObject {
    Q_OBJECT

    /// Opening it blocks until the other end is opened, as a file on a dead mount would.
    static QString stuckFile(const QString& path) {
        QDir().mkpath(QFileInfo(path).path());
        return mkfifo(qPrintable(path), 0600) == 0 ? path : QString();
    }

    static void killFirstJob(const WindowRig& rig) {
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Running");
        rig.clickRow(0);
        rig.click("killButton");
        rig.click("confirmKill");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Killed");
    }

private slots:
    void aKillAndALaunchAreAnsweredWhileAnExportHangs() {
        const Sandbox box;
        WindowRig rig(box);
        box.submit({"--", "sleep", "600"});
        const QString pipe = stuckFile(box.path("report.json"));
        rig.window.exportTo(pipe, {});

        killFirstJob(rig);
        rig.click("launchJob");
        rig.fill("command", "echo launched");
        rig.click("launch");
        EVENTUALLY_EQUAL(box.log("2"), "launched\n");
        // The export was there all along.
        VERIFY_CONTAINS(box.run("cat", {pipe}).out, "exported_at");
    }

    void aKillIsAnsweredWhileTheSearchForPythonHangs() {
        const Sandbox box;
        WindowRig rig(box);
        box.submit({"--", "sleep", "600"});
        const QString pipe = stuckFile(box.environment.value("HOME") + "/.conda/environments.txt");
        rig.click("launchJob");
        rig.click("cancel");

        killFirstJob(rig);
        // This returns only because the search has the other end open.
        QCOMPARE(box.run("sh", {"-c", ": >\"$0\"; rm \"$0\"", pipe}).status, 0);
    }

    void theWindowClosesAndHandsOverWhileAnExportHangs() {
        const Sandbox box;
        {
            WindowRig rig(box);
            box.submit({"--", "sleep", "600"});
            rig.window.exportTo(stuckFile(box.path("report.json")), {});
        }
        QVERIFY(box.enginePid() > 0);
        QVERIFY(box.enginePid() != QCoreApplication::applicationPid());
    }

    void anExceptionInAWorkerBecomesAnErrorAndIsLogged() {
        const Sandbox box;
        WindowRig rig(box);
        Worker worker;
        std::string message;
        worker.run(
            &rig.window, []() -> int { throw std::out_of_range("off the end"); },
            [&](const Result<int>& outcome) { message = outcome.error().message; });
        EVENTUALLY(textOf(message).contains("off the end"));
        VERIFY_CONTAINS(fileContent(textOf(box.paths().engineLog())), "off the end");
    }
};

PITWALL_SUITE(LanesTest, window, threaded)
#include "lanes_test.moc"
