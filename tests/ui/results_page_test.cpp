#include "tests/ui/window_rig.h"
#include "ui/charts/curve_chart.h"
#include "ui/devices/device_card.h"
#include "ui/results/results_page.h"
#include "ui/results/results_table.h"

#include <QCheckBox>
#include <QHeaderView>
#include <QTabBar>
#include <QTableWidget>

using namespace pitwall;
using namespace pitwall::test;

class ResultsPageTest : public QObject {
    Q_OBJECT

    static QString cells(const WindowRig& rig, int column) {
        QStringList all;
        const QAbstractItemModel& model = *rig.find<ResultsTable>()->model();
        for (int row = 0; row < model.rowCount(); ++row)
            all << model.index(row, column).data().toString();
        return all.join(' ');
    }
    static void clickRun(const WindowRig& rig, int row, Qt::KeyboardModifiers modifiers = {}) {
        const auto* table = rig.find<ResultsTable>();
        QTest::mouseClick(table->viewport(), Qt::LeftButton, modifiers,
                          table->visualRect(table->model()->index(row, 0)).center());
    }

private slots:
    void aSweepIsSortedFilteredDrawnComparedAndExported() {
        const Sandbox box;
        box.submit({"--wait", "--sweep", "lr=3,1,2", "--minimize", "loss", "--shell", "--",
                    "echo step 1/2 loss 9.0; echo step 2/2 loss 0.{lr} acc 0.5"});
        WindowRig rig(box);
        rig.click("pageResults");
        EVENTUALLY_EQUAL(cells(rig, 2), "0.1 0.2 0.3");
        QCOMPARE(rig.text("resultsSummary"), "3 runs: 3 succeeded");
        VERIFY_CONTAINS(cells(rig, 6), "Best.");
        const auto* chart = rig.find<CurveChart>();
        EVENTUALLY_EQUAL(chart->lines().size(), 3U);
        QCOMPARE(chart->readoutAt(chart->rect().bottomRight()), "2  lr=1\n0.1 at step 2");

        clickRun(rig, 0);
        const QHeaderView* header = rig.find<ResultsTable>()->horizontalHeader();
        QTest::mouseClick(header->viewport(), Qt::LeftButton, {}, {header->sectionViewportPosition(2) + 20, 8});
        QCOMPARE(cells(rig, 1), "3 2 1");
        EVENTUALLY_EQUAL(rig.text("jobTitle"), "echo lr=1");
        clickRun(rig, 0, Qt::ControlModifier);
        rig.click("compareTwo");
        EVENTUALLY(rig.find<QTableWidget>("differences")->rowCount() > 0);
        QCOMPARE(rig.find<QTableWidget>("differences")->item(0, 2)->text(), "3");
        rig.click("close");

        rig.find<QLineEdit>("resultsFilter")->setText("loss<0.25 succ");
        QCOMPARE(cells(rig, 1), "2 1");
        EVENTUALLY_EQUAL(chart->lines().size(), 2U);
        for (const char* name : {"r.csv", "r.json", "r.png"})
            rig.find<ResultsPage>()->exportTo(box.path(name));
        EVENTUALLY(!QImage(box.path("r.png")).isNull());
        QCOMPARE(fileContent(box.path("r.csv")),
                 "id,name,state,lr,loss,acc\n3,echo 3,succeeded,2,0.2,0.5\n2,echo 2,succeeded,1,0.1,0.5\n");
        QCOMPARE(QJsonDocument::fromJson(fileContent(box.path("r.json")))[1]["metrics"]["loss"], 0.1);
    }

    void aRunningJobShowsItsTrainingEverywhereAndCanBeStopped() {
        const Sandbox box("gpu:2");
        const QString id =
            box.submit({"--gpus", "1", "--shell", "--",
                        R"(printf '\rtrain: 50%%|# | 5/10 [05:00<05:00, 60.00s/it, loss=0.5]'; )" + box.gate()});
        WindowRig rig(box);
        EVENTUALLY(rig.cells(JobTableModel::Note).startsWith("50 % · loss 0.5 · About"));
        EVENTUALLY(rig.find<DeviceCard>()->accessibleDescription().contains("left · loss 0.5"));
        rig.find<QTabBar>()->setCurrentIndex(2);
        EVENTUALLY(rig.find<CurveChart>()->lines().size() == 1 &&
                   rig.find<CurveChart>()->lines().front().points.size() == 1);

        rig.press({"Ctrl+G"});
        EVENTUALLY(rig.find<ResultsTable>() && cells(rig, 3) == "5 of 10");
        clickRun(rig, 0);
        rig.click("stopSelected");
        rig.click("confirmKill");
        QCOMPARE(box.finished(id)["state"], "killed");
        EVENTUALLY_EQUAL(cells(rig, 2), "Killed");
    }

    void theFormFreezesInAGitTreeUnlessToldNotTo() {
        const Sandbox box;
        box.shell("mkdir p; cd p; git init -q; echo 'echo hi' >run.sh; git add .; git commit -qm first");
        WindowRig rig(box);
        rig.click("launchJob");
        rig.fill("cwd", box.path("p"));
        EVENTUALLY(rig.find<QCheckBox>("freeze")->isChecked());
        rig.fill("cwd", box.path());
        EVENTUALLY(!rig.find<QCheckBox>("freeze")->isChecked());
        rig.fill("command", "sh run.sh");
        rig.fill("cwd", box.path("p"));
        EVENTUALLY(rig.find<QCheckBox>("freeze")->isChecked());
        rig.click("launch");
        EVENTUALLY(rig.find<QPushButton>("openOutputs"));
        QCOMPARE(box.finished("1")["code"]["frozen"], true);
    }

    void scalesHaveRoundTicksForAnyRange() {
        QCOMPARE(ValueScale::covering(0.13, 0.95, false, 5).ticks.size(), 4U);
        QVERIFY(ValueScale::covering(0.05, 2000, true, 5).ticks == (std::vector{0.1, 1.0, 10.0, 100.0, 1000.0}));
        for (const double value : {0.0, -1.0, 1e-320, 1.7e308}) {
            const ValueScale scale = ValueScale::covering(value, value, value > 0, 5);
            QVERIFY(scale.high > scale.low && !scale.ticks.empty());
        }
    }
};

PITWALL_SUITE(ResultsPageTest, window)
#include "results_page_test.moc"
