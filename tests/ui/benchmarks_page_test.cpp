#include "tests/ui/window_rig.h"
#include "ui/bench/benchmarks_page.h"
#include "ui/bench/measurement_chart.h"

#include <QJsonDocument>
#include <QTableWidget>

using namespace pitwall;
using namespace pitwall::test;

class BenchmarksPageTest : public QObject {
    Q_OBJECT

    static int reportCount(const WindowRig& rig) { return rig.window.findChild<QTableWidget*>("reports")->rowCount(); }

private slots:
    void aBenchmarkIsRunExportedAndReadBack() {
        const Sandbox box;
        WindowRig rig(box, {.page = 3});
        BenchmarksPage& page = *rig.find<BenchmarksPage>();
        rig.click("benchmarkScheduler");
        rig.fill("total_num_actors", "0");
        VERIFY_CONTAINS(rig.text("total_num_actors.error"), "out of range");
        rig.fill("total_num_actors", "2");
        rig.fill("total_num_task", "3");
        rig.fill("repeat", "2");
        rig.click("confirm");
        EVENTUALLY_EQUAL(reportCount(rig), 1);
        const QString chart = rig.find<MeasurementChart>()->accessibleDescription();
        QVERIFY(chart.contains("Phase 1"));
        QVERIFY(chart.contains("Phase 2"));
        QVERIFY(chart.contains("Phase 3"));

        page.exportTo(box.path("report.json"));
        EVENTUALLY_EQUAL(QJsonDocument::fromJson(fileContent(box.path("report.json")))["tasks_run"], 6);
        rig.click("deleteReport");
        rig.click("confirm");
        EVENTUALLY_EQUAL(reportCount(rig), 0);
        page.importFile(box.path("report.json"));
        EVENTUALLY_EQUAL(reportCount(rig), 1);
        QCOMPARE(rig.find<MeasurementChart>()->accessibleDescription(), chart);

        page.importFile(writeFile(box.path("other.json"), "{}"));
        EVENTUALLY(rig.text("taskStatus").contains("neither a Pitwall benchmark report"));
    }

    void aSecondRunOfAJobIsSetBesideTheFirst() {
        const Sandbox box("gpu:1");
        // The first run counts for so much more work that it is the faster, whatever the clock says.
        box.submit({"--gpus", "1", "--param", "cost=1e9", "--workload", "cost", "--", "true"});
        QCOMPARE(box.pitwall({"bench", "job", "--job", "1", "--rounds", "4"}).status, 0);
        WindowRig rig(box);
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "2 1");
        rig.clickRow(1);
        rig.press({"Ctrl+B"});
        EVENTUALLY_EQUAL(rig.text("command"), "true");
        rig.fill("params", "cost=1");
        rig.fill("rounds", "4");
        rig.click("launch");
        EVENTUALLY(rig.text("verdict").startsWith("Slower: Throughput fell by "));
        VERIFY_CONTAINS(rig.text("reportWarnings"), "parameters differs");
        VERIFY_CONTAINS(rig.text("reportWarnings"), "simulated");
    }

    void itShowsProgressAndCanBeCancelled() {
        const Sandbox box;
        WindowRig rig(box, {.page = 3});
        rig.click("benchmarkDevices");
        VERIFY_CONTAINS(rig.text("problem"), "needs a real GPU");
        rig.click("cancel");
        rig.click("benchmarkJob");
        rig.fill("command", program("unruly"));
        rig.click("launch");
        EVENTUALLY_EQUAL(rig.text("taskStatus"), "Warming up.");
        rig.click("cancelTask");
        EVENTUALLY_EQUAL(rig.text("taskStatus"), "Cancelled.");
        QCOMPARE(box.finished("1")["state"], "killed");
        QCOMPARE(reportCount(rig), 0);
    }
};

PITWALL_SUITE(BenchmarksPageTest, window, threaded)
#include "benchmarks_page_test.moc"
