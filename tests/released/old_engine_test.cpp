#include "tests/ui/window_rig.h"

using namespace pitwall;
using namespace pitwall::test;

class ReleasedEngineTest : public QObject {
    Q_OBJECT

private slots:
    void theWindowListsFiltersAndKillsThroughTheReleasedEngine() {
        if (!qEnvironmentVariableIsSet("PITWALL_RELEASED"))
            QSKIP("It needs the released programs; see tests/run --released.");
        const Sandbox box("gpu:1");
        const QString released = qEnvironmentVariable("PITWALL_RELEASED") + "/pitwall";
        box.run(released, {"run", "--gpus", "1", "--name", "long", "--", "sleep", "1000"});
        box.run(released, {"run", "--wait", "--name", "grid", "--sweep", "n=1..3", "--", "test", "{n}", "!=", "2"});
        const auto engine = box.enginePid();
        WindowRig rig(box, {.page = 1});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "s2 1");
        EVENTUALLY(rig.cells(JobTableModel::Note).startsWith("2 of 3 done, 1 failed."));
        rig.find<QLineEdit>("filter")->setText("n=2");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "s2 3");
        rig.find<QLineEdit>("filter")->setText("long");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Name), "long");
        rig.click("killButton");
        rig.click("confirmKill");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Killed");
        QCOMPARE(box.enginePid(), engine);
    }
};

PITWALL_SUITE(ReleasedEngineTest, window)
#include "old_engine_test.moc"
