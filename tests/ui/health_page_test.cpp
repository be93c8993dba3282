#include "core/devices/host/card_users.h"
#include "tests/ui/window_rig.h"
#include "ui/charts/time_chart.h"
#include "ui/devices/device_card.h"
#include "ui/health/chart_panel.h"
#include "ui/health/health_page.h"
#include "ui/health/lanes.h"
#include "ui/health/time_axis.h"

#include <QApplication>
#include <QCheckBox>
#include <QCoreApplication>
#include <QImage>
#include <QJsonDocument>
#include <QTableWidget>
#include <cmath>

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

class HealthPageTest : public QObject {
    Q_OBJECT

    static QPoint inLane(const WindowRig& rig, const QString& device, TimePoint time, double depth) {
        const Lanes& lanes = *rig.find<Lanes>();
        const QRect lane = lanes.laneOf(device.toStdString());
        return QPointF(rig.window.findChild<TimeAxis*>()->xOf(time, lanes), lane.top() + depth * lane.height())
            .toPoint();
    }

private slots:
    void eachFaultReachesTheWindowTheSchedulerAndTheEvents_data() {
        QTest::addColumn<QJsonObject>("card");
        QTest::addColumn<QString>("kind");
        QTest::addColumn<QString>("words");
        QTest::addColumn<QString>("health");
        const auto add = [](const char* kind, const QJsonObject& card, const char* words, const char* health) {
            QTest::newRow(words) << card << kind << words << health;
        };
        add("gpu_lost", {{"error", 15}}, "fell off the bus", "faulty");
        add("reset_required", {{"error", 16}}, "needs a reset", "faulty");
        add("xid", {{"xids", QJsonArray{154}}}, "reported a fault (Xid 154)", "faulty");
        add("xid_application", {{"xids", QJsonArray{13}}}, "something illegal (Xid 13)", "healthy");
        add("ecc_uncorrected", {{"uncorrected", 2}}, "2 uncorrected memory errors", "faulty");
        add("ecc_corrected", {{"corrected", 5000}}, "corrected 5000", "degraded");
        add("remap_failed", {{"rows", QJsonObject{{"failed", 1}}}}, "could not set a bad memory row aside", "faulty");
        add("remap_pending", {{"rows", QJsonObject{{"pending", 1}}}}, "at its next reset", "degraded");
        add("heat", {{"slowdown", 0x48}, {"temperature", 88}}, "slowed by heat (88 °C)", "degraded");
        add("heat", {{"temperature", 87}}, "running hot", "degraded");
        add("fabric_not_ready", {{"fabric", 1}}, "waits for the NVLink fabric", "faulty");
        add("power_brake", {{"slowdown", 0x88}}, "power brake", "degraded");
    }

    void eachFaultReachesTheWindowTheSchedulerAndTheEvents() {
        QFETCH(QJsonObject, card);
        QFETCH(QString, kind);
        QFETCH(QString, words);
        QFETCH(QString, health);
        const Sandbox box;
        box.setCards({box.card(0), box.card(1)});
        WindowRig rig(box, {.page = 2});
        box.setCards({box.card(0, card), box.card(1)});

        EVENTUALLY(rig.eventRow(words));
        EVENTUALLY(rig.find<Lanes>()->accessibleDescription().startsWith("GPU 0 " + health + ", GPU 1 healthy"));
        QCOMPARE(box.events(kind).size(), 1);
        QCOMPARE(box.finished(box.submit({"--gpus", "1", "--", "true"}))["devices"],
                 QJsonArray{box.uuid(health == "faulty" ? 1 : 0)});
    }

    void aHungDriverLeavesTheWindowAndKillWorking() {
        const Sandbox box;
        box.setCards({box.card(0)});
        WindowRig rig(box);
        box.submit({"--gpus", "1", "--", program("unruly")});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Running");
        box.setCards({box.card(0)}, {{"hang", true}});
        rig.click("killButton");
        rig.click("confirmKill");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Killed");
        rig.press({"Ctrl+3"});
        EVENTUALLY(rig.eventRow("driver is not responding"));
        EVENTUALLY(rig.find<Lanes>()->accessibleDescription().startsWith("GPU 0 unknown"));
        QCOMPARE(box.events("driver_hung").size(), 1);
    }

    void aMismatchedDriverIsListed() {
        const Sandbox box;
        box.setCards({box.card(0)}, {{"init_error", 18}});
        const WindowRig rig(box, {.page = 2});
        EVENTUALLY(rig.eventRow("does not match its library"));
    }

    void aFaultLeadsToItsJobAndItsRemedies() {
        const Sandbox box;
        box.setCards({box.card(0), box.card(1)});
        WindowRig rig(box, {.page = 2});
        box.submit({"--gpus", "1", "--name", "victim", "--shell", "--", box.gate() + "; test $PITWALL_JOB_ID = 2"});
        EVENTUALLY_EQUAL(box.state("1"), "running");
        box.setCards({box.card(0, {{"xids", QJsonArray{119}}}), box.card(1)});
        box.openGate();
        EVENTUALLY(rig.eventRow("Xid 119") &&
                   rig.eventRow("Xid 119")->accessibleDescription().contains("(victim) failed"));
        QVERIFY(rig.text("badge").toInt() > 0);
        rig.click("acknowledge");
        EVENTUALLY(box.events("xid").value(0)["acknowledged"].toBool());

        rig.click("showJob");
        EVENTUALLY(rig.text("jobNote").contains("Xid 119"));
        rig.press({"Ctrl+3"});
        rig.click("rerunElsewhere");
        EVENTUALLY_EQUAL(box.job("2")["devices"], QJsonArray{box.uuid(1)});
        EVENTUALLY(!rig.find<Lanes>());
        rig.press({"Ctrl+3"});
        rig.click("returnDevice");
        EVENTUALLY(box.device(0)["schedulable"].toBool());
    }

    void theTimelineZoomsPansAndLeadsToAJob() {
        const Sandbox box("gpu:2");
        WindowRig rig(box, {.page = 2});
        TimeAxis& axis = *rig.window.findChild<TimeAxis*>();
        Lanes& lanes = *rig.find<Lanes>();
        rig.click("6 h");
        QVERIFY(axis.length() == 6h);
        QTest::mousePress(&lanes, Qt::LeftButton, {}, {400, 10});
        QTest::mouseMove(&lanes, {400 + axis.pixels() / 6, 10});
        QTest::mouseRelease(&lanes, Qt::LeftButton, {}, {400 + axis.pixels() / 6, 10});
        QVERIFY(!axis.isLive());
        QVERIFY(wallClock() - axis.to() > 55min);
        rig.click("now");
        for (int press = 0; press < 12; ++press)
            QTest::keyClick(&lanes, Qt::Key_Plus);
        QVERIFY(axis.isLive());
        QCOMPARE(axis.length(), 30s);

        box.submit({"--gpus", "1", "--name", "trainer", "--", program("unruly")});
        const auto onBar = [&] { return inLane(rig, "GPU-simulated-0000", axis.to() - 1500ms, 0.35); };
        EVENTUALLY(lanes.hitAt(onBar()).span && lanes.hitAt(onBar()).span->job);
        QTest::mouseMove(rig.window.windowHandle(), lanes.mapTo(&rig.window, onBar()));
        VERIFY_CONTAINS(rig.text("tip"), "Job 1 (trainer)");
        QVERIFY(rig.find<QWidget>("crosshair"));
        QTest::mouseClick(&lanes, Qt::LeftButton, {}, onBar());
        EVENTUALLY_EQUAL(rig.text("jobTitle"), "trainer");
    }

    void exportsTheRangeAndAPicture() {
        const Sandbox box("gpu:2");
        WindowRig rig(box, {.page = 2});
        rig.click("15 min");
        rig.find<HealthPage>()->exportRange(box.path("range.json"));
        rig.find<HealthPage>()->savePicture(box.path("chart.png"));
        EVENTUALLY(QImage(box.path("chart.png")).width() > 500);
        const QJsonDocument range = QJsonDocument::fromJson(fileContent(box.path("range.json")));
        QCOMPARE(range["simulated"], true);
        QCOMPARE(range["series"].toArray().size(), 22);
        QVERIFY(std::abs(range["series"][0]["mean"].toArray().size() - 900) <= 1);
    }

    void aSpikeIsDrawnAndAGapIsNot() {
        const Theme theme(ThemeChoice::Light);
        theme.styleWidgets();
        const std::vector<std::optional<double>> flat(1000, 10.0);
        Timeline timeline{TimePoint(), TimePoint(1000min), 1min, {{{"a"}, flat, flat, flat}}};
        Series& series = timeline.series.front();
        series.maximum[250] = 100;
        for (std::size_t step = 600; step < 800; ++step)
            series.minimum[step] = series.mean[step] = series.maximum[step] = std::nullopt;
        TimeChart chart;
        chart.resize(TimeChart::scaleWidth() + 1000, 200);
        chart.show();
        chart.setRange(timeline.from, timeline.to);
        chart.plot(timeline, Metric::Utilization, {{"a", Qt::red}});

        const QImage image = chart.grab().toImage();
        const auto inkedHeight = [&](int step) {
            int count = 0;
            for (int y = 0; y < image.height(); ++y) {
                const QColor pixel = image.pixelColor(TimeChart::scaleWidth() + step, y);
                count += pixel.red() > pixel.blue() + 15 ? 1 : 0;
            }
            return count;
        };
        QVERIFY(inkedHeight(250) > 150);
        QVERIFY(inkedHeight(400) > 0);
        QVERIFY(inkedHeight(400) < 30);
        QCOMPARE(inkedHeight(700), 0);
    }

    void aStrayProcessIsEndedFromItsDevice() {
        if (isInPidNamespace())
            QSKIP("in a container no process is ended");
        Sandbox box;
        box.setCards({box.card(0)});
        WindowRig rig(box);
        box.environment.insert("LD_PRELOAD", program("../tests/driver-current/libcuda.so.1"));
        const auto stray = box.start(program("unruly"), {"gpu=" + box.uuid(0)});
        box.environment.remove("LD_PRELOAD");
        EVENTUALLY(rig.find<DeviceCard>());
        rig.find<DeviceCard>()->click();
        EVENTUALLY(rig.find<QTableWidget>());
        rig.find<QTableWidget>()->selectRow(0);
        rig.click("endProcess");
        rig.click("confirm");
        EVENTUALLY(stray->state() == QProcess::NotRunning);
    }

    void whatBlocksACardIsOverruledFromItsDetails() {
        const Sandbox box;
        const QJsonArray us{QJsonObject{{"pid", QCoreApplication::applicationPid()}, {"memory", gib}}};
        box.setCards({box.card(0, {{"processes", us}, {"unexplained", 9 * gib}})});
        WindowRig rig(box);
        EVENTUALLY(rig.find<DeviceCard>());
        rig.find<DeviceCard>()->click();
        EVENTUALLY(rig.find<QTableWidget>());
        rig.find<QTableWidget>()->selectRow(0);
        rig.click("ignoreProgram");
        rig.click("ignoreMemory");
        EVENTUALLY(box.device(0)["schedulable"].toBool());
        VERIFY_CONTAINS(box.output({"config"}), "window-tests");

        rig.click("releaseDriver");
        EVENTUALLY(fileContent(box.path("driver-calls")).contains("shutdown"));
        rig.click("close");
        const auto takeBack = [&] {
            const auto buttons = rig.window.findChildren<QPushButton*>();
            const auto found = std::ranges::find(buttons, "Take it back", &QPushButton::text);
            return found == buttons.end() ? nullptr : *found;
        };
        EVENTUALLY(takeBack());
        takeBack()->click();
        EVENTUALLY(box.device(0)["schedulable"].toBool());
    }

    void activityIsChartedOnceACardReportsIt() {
        const Sandbox box;
        box.setCards({box.card(0)});
        WindowRig rig(box, {.page = 2});
        EVENTUALLY(rig.find<QComboBox>("firstMetric")->findText("Power") > 0);
        QCOMPARE(rig.find<QComboBox>("firstMetric")->findText("SM activity"), -1);
        box.setCards({box.card(0, {{"gpm", QJsonObject{{"2", 81}}}})});
        EVENTUALLY(rig.find<QComboBox>("firstMetric")->findText("SM activity") > 0);
        rig.find<QComboBox>("firstMetric")->setCurrentText("SM activity");
        EVENTUALLY(rig.find<ChartPanel>()->readingsAt(wallClock() - 1500ms).contains("SM activity 81 %"));
    }

    void recordingAlwaysOutlivesTheWindow() {
        const Sandbox box;
        {
            WindowRig rig(box);
            rig.click("settings");
            rig.find<QCheckBox>("recordAlways")->click();
            rig.click("save");
            EVENTUALLY(!QApplication::activeModalWidget());
        }
        QVERIFY(box.enginePid() > 0);
        QVERIFY(box.enginePid() != QCoreApplication::applicationPid());
    }
};

PITWALL_SUITE(HealthPageTest, window, threaded)
#include "health_page_test.moc"
