#include "tests/ui/window_rig.h"
#include "ui/devices/device_card.h"

#include <QComboBox>
#include <QJsonDocument>
#include <QScrollBar>

using namespace pitwall;
using namespace pitwall::test;

class WindowTest : public QObject {
    Q_OBJECT

    static QString firstCard(const WindowRig& rig) {
        const auto* card = rig.window.findChild<DeviceCard*>();
        return card ? card->accessibleDescription() : QString();
    }

private slots:
    void aSweepIsClearedFromTheHistory() {
        const Sandbox box;
        box.submit({"--wait", "--", "true"});
        box.submitAll({"--wait", "--sweep", "n=1..3", "--", "true"});
        WindowRig rig(box, {.page = 1});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "s2 1");
        rig.clickRow(0);
        rig.press({"Shift+Del"});
        rig.click("confirm");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "1");
        QCOMPARE(box.list("jobs").size(), 1);
    }

    void aLongHistoryIsListedFilteredAndSelectedIn() {
        const Sandbox box;
        box.submit({"--hold", "--name", "oldest", "--", "true"});
        box.submitAll({"--hold", "--sweep", "n=1..2200", "--", "true"});
        WindowRig rig(box, {.page = 1});
        EVENTUALLY(rig.cells(JobTableModel::Note).startsWith("0 of 2200 done"));
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "s2 1");
        QTest::keyClicks(rig.find<QLineEdit>("filter"), "oldest");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "1");
        rig.find<QLineEdit>("filter")->clear();
        rig.table().selectJob(JobId{1000});
        EVENTUALLY(rig.table().selectedJobs() == std::vector{JobId{1000}});
    }

    void aRowFollowsAJobThatEndsAsSoonAsItIsLaunched() {
        const Sandbox box;
        WindowRig rig(box);
        rig.click("launchJob");
        rig.fill("command", "false");
        rig.fill("gpus", "0");
        rig.click("launch");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Failed");
        EVENTUALLY(rig.awaitAction("clear")->isEnabled() && !rig.find<QPushButton>("killButton")->isEnabled());
    }

    void onlyTheJobsInSightAreFetched() {
        const Sandbox box;
        box.submitAll({"--hold", "--name", "wide", "--sweep", "n=1..3000", "--", "true"});
        WindowRig rig(box, {.page = 1});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "s1");
        rig.table().selectJob(JobId{3000});
        EVENTUALLY_EQUAL(rig.table().model()->rowCount(), 3001);
        const JobTableModel& model = rig.table().jobModel();
        QVERIFY(model.jobAt(1));
        QVERIFY(!model.jobAt(1500));
        rig.table().scrollToBottom();
        EVENTUALLY_EQUAL(model.index(3000, JobTableModel::Name).data().toString(), "n=1");

        rig.table().sortByColumn(JobTableModel::Id, Qt::AscendingOrder);
        EVENTUALLY_EQUAL(rig.table().focusedRow(), 3000);
        rig.table().selectAll();
        rig.press(Qt::Key_Delete);
        EVENTUALLY(rig.find<QPushButton>("confirmKill"));
        rig.click("confirmKill");
        EVENTUALLY_EQUAL(model.index(0, JobTableModel::State).data().toString(), "Killed");
        QCOMPARE(box.list("jobs --unfinished").size(), 0);
    }

    void theSelectionNeverSpreadsToOtherJobs() {
        const Sandbox box;
        // Qt treats "select all" differently past 1,000 cells.
        const QString lines = writeFile(box.path("lines"), QByteArray("true\n").repeated(160));
        box.submitAll({"--hold", "--name", "first", "--each-line", lines});
        box.submitAll({"--hold", "--name", "other", "--each-line", lines});
        WindowRig rig(box, {.page = 1});
        auto& model = *rig.table().findChild<JobTableModel*>();
        model.setExpanded(BatchId{1}, true);
        model.setExpanded(BatchId{2}, true);
        model.setFilter("first");
        EVENTUALLY_EQUAL(model.rowCount(), 161);
        rig.table().selectAll();
        model.setFilter("other");
        QVERIFY(rig.table().selectedJobs().empty());
        EVENTUALLY(!model.isRefiltering());
        QCOMPARE(model.rowCount(), 161);
        QCOMPARE(rig.table().selectionModel()->selectedRows().size(), 1);
    }

    void aJobThatLeavesTheTableTakesTheSelectionWithIt() {
        const Sandbox box;
        box.submit({"--hold", "--", "true"});
        box.submit({"--hold", "--", "true"});
        WindowRig rig(box, {.page = 1});
        rig.find<QComboBox>("scope")->setCurrentText("Unfinished");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "2 1");
        rig.clickRow(0);
        box.pitwall({"kill", "2"});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "1");
        QVERIFY(rig.table().selectedJobs().empty());
    }

    void aJobThatWasClearedDuringAnOutageIsDropped() {
        const Sandbox box;
        box.submit({"--wait", "--", "true"});
        box.submit({"--wait", "--", "true"});
        const WindowRig rig(box, {.page = 1});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "2 1");
        box.pitwall({"engine", "stop"});
        box.pitwall({"clear", "1"});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "2");
    }

    void aMinimisedWindowIsUpToDateWhenItComesBack() {
        const Sandbox box("gpu:1");
        WindowRig rig(box);
        rig.window.showMinimized();
        // The engine sends its new settings before it takes the job.
        box.pitwall({"drain", "0"});
        box.submit({"--hold", "--", "true"});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Held");
        QVERIFY(!firstCard(rig).contains("rained"));
        rig.window.showNormal();
        VERIFY_CONTAINS(firstCard(rig), "rained");
    }

    void launchesWatchesAndKills() {
        const Sandbox box("gpu:2");
        WindowRig rig(box);
        QCOMPARE(box.enginePid(), QCoreApplication::applicationPid());
        rig.click("launchJob");
        QTest::keyClicks(rig.find<QPlainTextEdit>("command"), "echo on $CUDA_VISIBLE_DEVICES; " + box.gate());
        rig.fill("name", "<b>first</b>");
        rig.click("launch");

        EVENTUALLY_EQUAL(rig.text("log"), "on 0");
        EVENTUALLY(firstCard(rig).contains("<b>first</b>"));
        QCOMPARE(rig.find<QLabel>("jobTitle")->textFormat(), Qt::PlainText);
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Running");
        rig.click("killButton");
        rig.click("cancel");
        QCOMPARE(box.state("1"), "running");
        rig.click("killButton");
        rig.click("confirmKill");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Killed");
        EVENTUALLY(firstCard(rig).contains("Free"));
        VERIFY_CONTAINS(rig.text("jobNote"), "GPU memory returned");
    }

    void sortsFiltersAndKeepsTheSelection() {
        const Sandbox box("gpu:4");
        WindowRig rig(box);
        for (const char* name : {"cherry", "apple", "banana"})
            box.submit({"--gpus", "1", "--name", name, "--", program("unruly")});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Running Running Running");
        rig.clickRow(0);
        rig.clickRow(2, Qt::ControlModifier);
        rig.table().sortByColumn(JobTableModel::Name, Qt::AscendingOrder);
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Name), "apple banana cherry");
        rig.press(Qt::Key_Delete);
        rig.press(Qt::Key_Return);
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Running Killed Killed");

        QTest::keyClicks(rig.find<QLineEdit>("filter"), "KILLED nana");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Name), "banana");
        QTest::keyClicks(rig.find<QLineEdit>("filter"), "x");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Name), "");
        rig.press({"Ctrl+2"});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "3 2 1");
        rig.find<QComboBox>("scope")->setCurrentText("Unfinished");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "2");
    }

    void aSweepIsOneRowWhoseFailuresCanBeRerun() {
        const Sandbox box;
        WindowRig rig(box);
        box.pitwall({"run", "--wait", "--sweep", "n=1..3", "--", "test", "{n}", "!=", "2"});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Note), "2 of 3 done, 1 failed.");
        rig.table().sortByColumn(JobTableModel::Id, Qt::AscendingOrder);
        rig.clickRow(0);
        rig.press(Qt::Key_Right);
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "s1 1 2 3");
        rig.press(Qt::Key_Left);
        rig.click("rerunFailedButton");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "s1 1 2 3 4");
        EVENTUALLY(rig.cells(JobTableModel::Note).startsWith("2 of 3 done, 1 failed.  Rerun as job 4."));
        rig.clickRow(0);
        rig.press(Qt::Key_Left);
        QCOMPARE(box.job("4")["params"].toObject(), (QJsonObject{{"n", "2"}}));

        box.submitAll({"--hold", "--sweep", "n=1..3", "--", "true"});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "s1 s3");
        rig.clickRow(1);
        QCOMPARE(rig.find<QPushButton>("killButton")->text(), "Dequeue");
        rig.click("killButton");
        rig.click("confirmKill");
        EVENTUALLY(rig.cells(JobTableModel::Note).endsWith("0 of 3 done, 3 killed."));
    }

    void theLogFollowsRendersSearchesAndPages() {
        const Sandbox box;
        const WindowRig rig(box);
        box.submit({"--shell", "--",
                    R"(echo needle; seq 100000; printf '10%%\r\033[31m99%%\033[0m\n'; )" + box.gate() +
                        "; echo done; " + box.gate("never")});
        EVENTUALLY(rig.text("log").endsWith("100000\n99%"));
        QVERIFY(rig.text("log").count('\n') < 2000);
        box.openGate();
        EVENTUALLY(rig.text("log").endsWith("99%\ndone"));

        rig.click("find");
        rig.find<QLineEdit>("logSearch")->setText("NEEDLE");
        EVENTUALLY(rig.text("log").startsWith("needle\n1\n"));
        QVERIFY(!rig.find<QPushButton>("follow")->isChecked());
        QScrollBar* bar = rig.find<QPlainTextEdit>("log")->verticalScrollBar();
        bar->setValue(bar->maximum());
        EVENTUALLY(rig.text("log").contains("\n900\n"));
        rig.click("follow");
        EVENTUALLY(rig.text("log").endsWith("done"));
    }

    void cardsTellTheTruthAndOfferTheRemedy() {
        const Sandbox box;
        box.setCards(
            {box.card(0, {{"utilization", {}}, {"processes", QJsonArray{QJsonObject{{"pid", 1}, {"memory", gib}}}}})});
        const WindowRig rig(box);
        EVENTUALLY(firstCard(rig).contains("Utilisation n/a, memory 1 of 80 GiB"));
        box.submit({"--gpus", "1", "--", "true"});
        rig.click("ignore");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Succeeded");
        box.setCards({box.card(0, {{"error", 15}})});
        EVENTUALLY(firstCard(rig).contains("Faulty · It fell off the bus"));
    }

    void withNoGpuItSaysWhyAndOffersASimulation() {
        const Sandbox box;
        WindowRig rig(box);
        VERIFY_CONTAINS(rig.text("noGpuReason"), "reports no GPU");
        bool simulated = false;
        connect(&rig.window, &MainWindow::simulationChosen, [&](bool chosen) { simulated = chosen; });
        rig.click("simulate");
        QVERIFY(simulated);
    }

    void closingHandsTheQueueToAHeadlessEngine() {
        const Sandbox box("gpu:1");
        {
            const WindowRig rig(box);
            box.submit({"--gpus", "1", "--shell", "--", box.gate()});
            box.submit({"--gpus", "1", "--", "touch", "second-ran"});
        }
        const int engine = box.enginePid();
        QVERIFY(engine != 0);
        QVERIFY(engine != QCoreApplication::applicationPid());
        box.openGate();
        EVENTUALLY(QFile::exists(box.path("second-ran")));
        QCOMPARE(box.state("1"), "succeeded");
    }

    void takesOverFromACrashedEngineButRespectsAStop() {
        const Sandbox box("gpu:1");
        box.submit({"--gpus", "1", "--", program("unruly")});
        const WindowRig rig(box);
        box.crashEngine();
        EVENTUALLY_EQUAL(box.enginePid(), QCoreApplication::applicationPid());
        box.submit({"--hold", "--", "true"});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Running Held");

        box.pitwall({"engine", "stop"});
        EVENTUALLY(rig.text("queueSummary").startsWith("Not live"));
        VERIFY_CONTAINS(firstCard(rig), "Utilisation n/a");
        QVERIFY(!box.engineIsRunning());
        rig.click("bannerAction");
        EVENTUALLY_EQUAL(rig.text("queueSummary"), "1 running · 1 held");
    }

    void killingTheWindowLosesNothing() {
        Sandbox box("gpu:1");
        box.environment.insert("QT_QPA_PLATFORM", "offscreen");
        const auto window = box.start(program("pitwall"), {});
        EVENTUALLY(box.enginePid() != 0);
        QCOMPARE(box.enginePid(), window->processId());
        const QString id = box.submit({"--gpus", "1", "--shell", "--", box.gate() + "; exit 9"});
        EVENTUALLY_EQUAL(box.state(id), "running");
        window->kill();
        QVERIFY(window->waitForFinished(patienceMs));
        box.openGate();
        QCOMPARE(box.finished(id)["exit_code"], 9);
    }

    void exportsASelection() {
        const Sandbox box;
        WindowRig rig(box);
        box.submitAll({"--wait", "--sweep", "n=1,2", "--", "true"});
        rig.window.exportTo(box.path("out.json"), {JobId{2}});
        EVENTUALLY(QFile::exists(box.path("out.json")));
        const QJsonArray jobs = QJsonDocument::fromJson(fileContent(box.path("out.json")))["jobs"].toArray();
        QCOMPARE(jobs.size(), 1);
        QCOMPARE(jobs[0]["id"], "2");
    }

    void savingSettingsKeepsWhatWasChangedElsewhereMeanwhile() {
        const Sandbox box("gpu:2");
        WindowRig rig(box);
        rig.click("settings");
        Client client(box.paths());
        QVERIFY(client.call(ConfigureRequest{.hostDrained = true, .recordAlways = true, .notify = "none"}));
        QTest::keyClicks(rig.find<QLineEdit>("cpus"), "1");
        rig.click("save");
        EVENTUALLY(!QApplication::activeModalWidget());

        const Settings saved = client.call(ConfigureRequest{}).orThrow();
        QVERIFY(client.call(ConfigureRequest{.recordAlways = false}));
        QVERIFY(saved.cpus == 1);
        QVERIFY(saved.hostDrained);
        QVERIFY(saved.recordAlways);
        QCOMPARE(saved.notify, Notify::None);
    }

    void settingsApplyAndTheLayoutIsRemembered() {
        const Sandbox box("gpu:2");
        const std::string file = box.paths().windowSettings;
        {
            WindowRig rig(box);
            rig.click("settings");
            rig.find<QComboBox>("theme")->setCurrentText("Dark");
            QTest::keyClicks(rig.find<QLineEdit>("gpu_pool"), "1");
            rig.click("save");
            EVENTUALLY(!QApplication::activeModalWidget() && firstCard(rig).contains("not in the pool"));
            rig.click("pageJobs");
            rig.table().setColumnWidth(JobTableModel::Name, 333);
            QVERIFY(rig.window.preferences().save(file));
        }
        const WindowRig rig(box, Preferences::load(file).orThrow());
        QVERIFY(colors().window.lightness() < 50);
        QCOMPARE(rig.table().columnWidth(JobTableModel::Name), 333);
        VERIFY_CONTAINS(Preferences::load(writeFile(textOf(file), R"({"version": 2})").toStdString()).error().message,
                        "newer Pitwall");
    }
};

PITWALL_SUITE(WindowTest, window, threaded)
#include "window_test.moc"
