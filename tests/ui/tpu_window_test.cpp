#include "tests/support/fake_tpu_api.h"
#include "tests/ui/window_rig.h"

#include "ui/devices/device_card.h"
#include "ui/devices/device_map.h"
#include "ui/health/lanes.h"

#include <QComboBox>

using namespace pitwall;
using namespace pitwall::test;

class TpuWindowTest : public QObject {
    Q_OBJECT

    static QString card(const WindowRig& rig) {
        const DeviceCard* found = rig.window.findChild<DeviceCard*>();
        return found ? found->accessibleDescription() : QString();
    }

private slots:
    void aTargetIsTriedAddedAndRemoved() {
        FakeTpuApi api;
        Sandbox box;
        api.setNode("a");
        api.serve(box);
        WindowRig rig(box);
        rig.click("addTarget");
        rig.find<QComboBox>("kind")->setCurrentText("Cloud TPU");
        rig.fill("name", "lab");
        rig.click("confirm");
        EVENTUALLY(rig.text("project.error").contains("needed"));
        rig.fill("project", "test-project");
        rig.fill("zone", "nowhere");
        rig.click("confirm");
        EVENTUALLY(rig.text("taskStatus").contains("Location not found"));
        rig.fill("zone", FakeTpuApi::zone);
        rig.click("confirm");
        EVENTUALLY(card(rig).contains("Ready"));

        QCOMPARE(rig.find<QAbstractButton>("target.lab")->accessibleDescription(), "1 node · 1 queued");
        rig.find<QAbstractButton>("target.lab")->click();
        rig.click("targetDetails");
        rig.click("removeTarget");
        rig.click("confirm");
        EVENTUALLY(card(rig).isEmpty());
    }

    void anOpenFormLearnsOfPlacesAndKeepsWhatWasTyped() {
        FakeTpuApi api;
        Sandbox box;
        api.serve(box);
        WindowRig rig(box);
        rig.click("launchJob");
        auto* place = rig.find<QComboBox>("on");
        place->setEditText("lab");
        rig.fill("gpus", "2");
        rig.fill("command", "true");
        EVENTUALLY(rig.text("on.error").contains("no target"));

        api.setNode("a");
        api.addTo(box);
        EVENTUALLY(place->findText("lab/a") > 0);
        QCOMPARE(place->currentText(), "lab");
        QCOMPARE(rig.find<QLineEdit>("gpus")->text(), "2");
        QVERIFY(!QApplication::activeModalWidget()->findChild<QWidget*>("on_workers")->parentWidget()->isHidden());
        EVENTUALLY(!rig.text("on.error").contains("no target"));
    }

    void aNodeGoesThroughMaintenanceRecoveryAndPreemption() {
        FakeTpuApi api;
        Sandbox box;
        api.setNode("a");
        api.addTo(box);
        WindowRig rig(box, {.page = 2});
        const auto lane = [&] { return rig.find<Lanes>()->accessibleDescription().section(',', 0, 0); };
        EVENTUALLY_EQUAL(lane(), "a healthy");

        api.setNode("a", {{"health", "UNHEALTHY_MAINTENANCE"}});
        EVENTUALLY(rig.eventRow("a is in maintenance") && card(rig).contains("Maintenance"));
        EVENTUALLY_EQUAL(lane(), "a degraded");
        api.setNode("a");
        EVENTUALLY(rig.eventRow("a is healthy again"));

        box.submit({"--on", "lab", "--name", "trainer", "--", program("unruly")});
        EVENTUALLY(card(rig).contains("trainer"));
        api.setNode("a", {{"state", "PREEMPTED"}});
        EVENTUALLY(rig.eventRow("a was preempted") &&
                   rig.eventRow("a was preempted")->accessibleDescription().contains("(trainer) failed"));
        EVENTUALLY_EQUAL(lane(), "a faulty");
    }

    void aNodeIsStoppedAwaitedStartedAndLaunchedOn() {
        FakeTpuApi api;
        Sandbox box;
        api.setNode("a");
        api.addTo(box);
        WindowRig rig(box);
        EVENTUALLY(rig.find<DeviceCard>());
        rig.find<DeviceCard>()->click();
        rig.click("stopNode");
        rig.click("confirm");
        EVENTUALLY_EQUAL(rig.text("taskStatus"), "It has stopped.");

        api.setNode("a", {{"state", "STOPPED"}, {"health", {}}});
        rig.click("waitForNode");
        EVENTUALLY(rig.text("taskStatus").contains("Not healthy yet: stopped"));
        rig.click("cancelTask");
        EVENTUALLY(rig.text("taskStatus").contains("No longer waiting"));
        QVERIFY(box.events("tpu_left_ready").isEmpty());

        rig.click("startNode");
        rig.click("confirm");
        EVENTUALLY_EQUAL(rig.text("taskStatus"), "It has started.");
        api.setNode("a");
        rig.click("launchOnNode");
        rig.fill("command", "printenv TPU_NAME");
        rig.click("launch");
        EVENTUALLY_EQUAL(box.log("1"), "a\n");
    }

    void fiveHundredNodesAreAMapAndTheWindowAnswersWhileTheApiHangs() {
        FakeTpuApi api;
        Sandbox box;
        for (int index = 0; index < 500; ++index)
            api.setNode(QString("node-%1").arg(index));
        api.addTo(box);
        WindowRig rig(box);
        EVENTUALLY(rig.find<DeviceMap>() && rig.find<DeviceMap>()->deviceCount() == 500);

        std::atomic<bool> hanging = false;
        api.intercept([&](const Request&) { return hanging = true, Reply(0); });
        EVENTUALLY(hanging);
        rig.find<QLineEdit>("deviceName")->setText("node-499");
        QCOMPARE(rig.window.findChildren<DeviceCard*>().size(), 1);
        box.submit({"--", "true"});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Succeeded");
        api.intercept({});
    }
};

PITWALL_SUITE(TpuWindowTest, window, threaded)
#include "tpu_window_test.moc"
