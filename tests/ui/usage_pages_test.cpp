#include "tests/ui/window_rig.h"
#include "ui/usage/usage_page.h"

#include <QComboBox>
#include <QTableWidget>

using namespace pitwall;
using namespace pitwall::test;

/// The page of a target, the Usage page, and the form's word on where there is room.
class UsagePagesTest : public QObject {
    Q_OBJECT

private slots:
    void anIdleJobIsFoundFromItsTargetsPageAndCountedInUsage() {
        const Sandbox box;
        box.setCards({box.card(0), box.card(1, {{"utilization", 80}}), box.card(2)});
        WindowRig rig(box);
        box.output({"config", "--stall-after", "1s"});
        const QString id = box.submit({"--name", "notebook", "--gpus", "2", "--shell", "--", box.gate()});
        rig.find<QAbstractButton>("target.local")->click();
        EVENTUALLY_EQUAL(rig.text("allocated") + ", " + rig.text("working") + ", " + rig.text("heldIdle"),
                         "2 of 3, 1, 1");
        EVENTUALLY(rig.find<QAbstractButton>("idleHolder"));
        QCOMPARE(rig.find<QAbstractButton>("idleHolder")->accessibleName(), "notebook · you");
        VERIFY_CONTAINS(rig.find<QAbstractButton>("idleHolder")->accessibleDescription(), "1 of its 2 GPUs, idle for");

        rig.click("launchJob");
        EVENTUALLY_EQUAL(rig.text("launchRoom"), "Room for 1 GPU now on this machine.");
        rig.fill("gpus", "2");
        EVENTUALLY(rig.text("launchRoom").startsWith("No room for 2 GPUs"));
        const QString ahead = box.submit({"--gpus", "2", "--", "true"});
        rig.fill("command", "true");
        rig.fill("gpus", "1");
        EVENTUALLY_EQUAL(rig.text("launchRoom"),
                         "Room for 1 GPU now on this machine, but job " + ahead + " is ahead in line.");
        rig.fill("priority", "1");
        EVENTUALLY_EQUAL(rig.text("launchRoom"), "Room for 1 GPU now on this machine.");
        rig.click("cancel");
        EVENTUALLY(!QApplication::activeModalWidget());
        rig.find<QAbstractButton>("idleHolder")->click();
        EVENTUALLY(rig.find<QWidget>("history") && rig.table().selectedJobs() == std::vector{JobId{id.toLongLong()}});

        rig.click("pageUsage");
        rig.find<QComboBox>("usageBy")->setCurrentText("By job name");
        const QTableWidget& table = *rig.find<QTableWidget>();
        EVENTUALLY(table.rowCount() == 1 && table.item(0, 0)->text() == "notebook");
        rig.find<UsagePage>()->exportTo(box.path("usage.csv"));
        EVENTUALLY(fileContent(box.path("usage.csv")).contains("\nnotebook,1,"));
        rig.find<QComboBox>("usageRange")->setCurrentText("Last month");
        EVENTUALLY_EQUAL(table.rowCount(), 0);
    }
};

PITWALL_SUITE(UsagePagesTest, window, threaded)
#include "usage_pages_test.moc"
