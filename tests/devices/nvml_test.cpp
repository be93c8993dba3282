#include "tests/support/sandbox.h"

#include <QCoreApplication>
#include <QJsonDocument>

using namespace pitwall;
using namespace pitwall::test;

/// The real NVML code, helper and engine, against the stand-in library.
class NvmlTest : public QObject {
    Q_OBJECT

    static QJsonArray processes(qint64 pid, qint64 memory) { return {QJsonObject{{"pid", pid}, {"memory", memory}}}; }
    static QByteArray visibleTo(const Sandbox& box, const QString& gpus) {
        return box.log(box.submit({"--wait", "--gpus", gpus, "--", "printenv", "CUDA_VISIBLE_DEVICES"})).trimmed();
    }

private slots:
    void readsEveryDriverGeneration_data() {
        QTest::addColumn<int>("recordSize");
        QTest::addColumn<bool>("separatesReserved");
        QTest::newRow("current") << 24 << true;
        QTest::newRow("r535") << 32 << true;
        QTest::newRow("r450") << 16 << false;
    }
    void readsEveryDriverGeneration() {
        QFETCH(int, recordSize);
        QFETCH(bool, separatesReserved);
        Sandbox box;
        box.useDriverGeneration(QTest::currentDataTag());
        QJsonArray many = processes(QCoreApplication::applicationPid(), gib);
        for (int pid = 5'000'000; many.size() < 70; ++pid)
            many.append(QJsonObject{{"pid", pid}});
        box.setCards({box.card(0, {{"utilization", 87}, {"processes", many}})}, {{"record_size", recordSize}});

        const QJsonObject device = box.device(0);
        QCOMPARE(device["id"], box.uuid(0));
        QCOMPARE(device["utilization_percent"], 87);
        QCOMPARE(device["memory_used_bytes"], separatesReserved ? gib : gib + gib / 2);
        QCOMPARE(device["temperature_c"], 34);
        QCOMPARE(device["power_w"], 58.5);
        QCOMPARE(device["sm_clock_mhz"], 1410);
        QCOMPARE(device["memory_clock_mhz"], 1593);
        QCOMPARE(device["slowdowns"], QJsonArray());
        QCOMPARE(device["processes"].toArray().size(), 70);
        QCOMPARE(device["processes"][0]["name"], "engine-tests");
        QCOMPARE(device["processes"][69]["pid"], 5'000'068);
        QVERIFY(device["processes"][69]["memory_bytes"].isNull());
        QVERIFY(device["processes"][69]["owner"].isNull());
    }

    void anUnsupportedReadingIsNullAndTheRestStay() {
        const Sandbox box;
        box.setCards({box.card(0, {{"milliwatts", {}}, {"utilization", {}}, {"total", {}}, {"process_error", 4}})});
        const QJsonObject device = box.device(0);
        for (const char* key : {"power_w", "utilization_percent", "memory_used_bytes", "processes"})
            QVERIFY2(device[key].isNull(), key);
        QCOMPARE(device["temperature_c"], 34);
        VERIFY_CONTAINS(box.pitwall({"devices"}).out, "n/a");
    }

    void aLostCardStaysVisibleAndItsSiblingsWork() {
        const Sandbox box;
        box.setCards({box.card(0), box.card(1)});
        QCOMPARE(visibleTo(box, "2"), "0,1");
        box.setCards({box.card(0, {{"error", 15}}), box.card(1)});
        const QJsonObject lost = box.device(0);
        QCOMPARE(lost["id"], box.uuid(0));
        QCOMPARE(lost["health"], "faulty");
        QCOMPARE(lost["schedulable"], false);
        QVERIFY(lost["temperature_c"].isNull());
        QCOMPARE(visibleTo(box, "1"), box.uuid(1).toUtf8());
        VERIFY_CONTAINS(box.pitwall({"export", "-"}).out, "gpu_lost");

        box.pitwall({"engine", "stop"});
        QCOMPARE(box.device(0)["health"], "faulty");
        QCOMPARE(box.device(0)["id"], box.uuid(0));
        QCOMPARE(box.events("gpu_lost").size(), 1);
        QCOMPARE(box.device(1)["health"], "healthy");
    }

    void indicesOutOfBusOrderAreNotTrusted() {
        const Sandbox box;
        box.setCards({box.card(0, {{"bus", 0x90}}), box.card(1)});
        QCOMPARE(visibleTo(box, "1"), box.uuid(0).toUtf8());
    }

    void theDriverIsOpenedOnce() {
        const Sandbox box;
        box.setCards({box.card(0), box.card(1)});
        for (int sample = 0; sample < 5; ++sample)
            box.list("devices");
        const QByteArray calls = fileContent(box.path("driver-calls"));
        QCOMPARE(calls.count("init"), 1);
        QCOMPARE(calls.count("handle"), 2);
        QVERIFY(calls.count("utilization") >= 10);
        QVERIFY(calls.count("ecc") < calls.count("utilization"));
    }

    void aHungDriverLeavesKillWorkingAndReadingsUnknown() {
        const Sandbox box;
        box.setCards({box.card(0)});
        const QString id = box.submit({"--gpus", "1", "--", program("unruly")});
        box.setCards({box.card(0)}, {{"hang", true}});
        QCOMPARE(box.pitwall({"kill", id}).status, 0);
        QVERIFY(box.job(id)["gpu_memory_returned"].isNull());
        QCOMPARE(box.device(0)["health"], "unknown");
        QVERIFY(box.device(0)["utilization_percent"].isNull());

        const QString next = box.submit({"--gpus", "1", "--", "true"});
        VERIFY_CONTAINS(box.field(next, "waiting_reason"), "not responding");
        box.setCards({box.card(0)});
        QCOMPARE(box.finished(next)["state"], "succeeded");
    }

    void saysWhyThereIsNoGpu() {
        const Sandbox box;
        box.setCards({}, {{"init_error", 9}});
        VERIFY_CONTAINS(box.pitwall({"doctor"}).out, "not loaded");
        QCOMPARE(box.pitwall({"run", "--wait", "--", "true"}).status, 0);
        box.setCards({box.card(0)}, {{"init_error", 18}});
        VERIFY_CONTAINS(box.field(box.submit({"--gpus", "1", "--", "true"}), "waiting_reason"), "different versions");
        QCOMPARE(box.pitwall({"doctor"}).status, 1);
    }

    void aForeignProcessBlocksItsCardUntilItIsIgnored() {
        const Sandbox box;
        const QString pid = QString::number(QCoreApplication::applicationPid());
        box.setCards(
            {box.card(0, {{"processes", processes(pid.toInt(), 642 << 20)}}),
             box.card(1, {{"processes", QJsonArray{QJsonObject{{"pid", 1}, {"memory", gib}, {"graphics", true}}}}})});
        QCOMPARE(visibleTo(box, "1"), "1");
        const QString id = box.submit({"--gpus", "2", "--", "true"});
        EVENTUALLY(box.field(id, "waiting_reason").contains("pid " + pid + ", 642 MiB, idle "));
        VERIFY_CONTAINS(box.field(id, "waiting_reason"), "pitwall ignore " + pid);
        QCOMPARE(box.pitwall({"ignore", pid}).status, 0);
        QCOMPARE(box.finished(id)["state"], "succeeded");
    }

    void aJobsProcessesAreItsOwnAndLeakedMemoryKeepsTheCard() {
        const Sandbox box;
        box.setCards({box.card(0)});
        const QString id =
            box.submit({"--gpus", "1", "--", program("unruly"), "child", "orphan", "setsid", "gpu=" + box.uuid(0)});
        EVENTUALLY_EQUAL(box.device(0)["processes"].toArray().at(0).toObject()["job"].toString(), id);
        box.pitwall({"kill", id});
        QCOMPARE(box.job(id)["gpu_memory_returned"], true);

        const QString leaky = box.submit({"--gpus", "1", "--", program("unruly")});
        box.setCards({box.card(0, {{"unexplained", 30 * gib}})});
        box.pitwall({"kill", leaky});
        QCOMPARE(box.job(leaky)["gpu_memory_returned"], false);
        VERIFY_CONTAINS(box.field(box.submit({"--gpus", "1", "--", "true"}), "waiting_reason"),
                        "30 GiB in use by no visible process");
    }

    void migSlicesAreDevicesAndTheirParentIsNot() {
        const Sandbox box;
        const QString slice = "MIG-" + box.uuid(7).mid(4);
        box.setCards({box.card(
            0, {{"slices", QJsonArray{QJsonObject{
                               {"uuid", slice}, {"name", "NVIDIA A100 MIG 1g.10gb"}, {"total", 10 * gib}}}}})});
        QCOMPARE(box.device(0)["schedulable"], false);
        QVERIFY(box.device(1)["schedulable"].toBool());
        QVERIFY(box.device(1)["utilization_percent"].isNull());
        QCOMPARE(visibleTo(box, "1"), slice.toUtf8());
        VERIFY_CONTAINS(box.pitwall({"run", "--gpus", "2", "--", "true"}).err, "single-GPU jobs only");
    }

    void prefersNvlinkThenOneSwitch() {
        const Sandbox box;
        box.setCards({box.card(0, {{"switch", 1}}), box.card(1, {{"nvlink", 1}}), box.card(2, {{"switch", 1}}),
                      box.card(3, {{"nvlink", 1}}), box.card(4)});
        QCOMPARE(visibleTo(box, "2"), "1,3");
        box.pitwall({"drain", "3"});
        QCOMPARE(visibleTo(box, "2"), "0,2");
    }

    void twoEnginesNeverBookTheSameCard() {
        const Sandbox first;
        const Sandbox second;
        first.setCards({first.card(0)});
        second.setCards({first.card(0)});
        const QString held = first.submit({"--gpu-mem", "1Gi", "--", program("unruly")});
        EVENTUALLY_EQUAL(first.state(held), "running");
        QCOMPARE(first.pitwall({"run", "--wait", "--gpu-mem", "1Gi", "--", "true"}).status, 0);
        first.crashEngine();
        const QString waiting = second.submit({"--gpus", "1", "--", "true"});
        VERIFY_CONTAINS(second.field(waiting, "waiting_reason"), "booked by another Pitwall engine");
        first.pitwall({"kill", held});
        QCOMPARE(second.finished(waiting)["state"], "succeeded");

        const QStringList race{"run",     "--wait",  "--gpus",
                               "1",       "--sweep", "n=1..20",
                               "--shell", "--",      QString("mkdir %1 && rmdir %1").arg(first.path("card"))};
        const auto rival = second.start(program("pitwall"), race);
        QCOMPARE(first.pitwall(race).status, 0);
        QVERIFY(rival->waitForFinished(2 * patienceMs));
        QCOMPARE(rival->exitCode(), 0);
    }

    void theHardwareCheckTellsRightFromWrong() {
        Sandbox box;
        box.setCards({box.card(0), box.card(1)});
        box.environment.insert("PATH", box.path("bin") + ":/usr/bin:/bin");
        const auto reportTotal = [&](int mebibytes) {
            QString script = "#!/bin/sh\n";
            for (int index = 0; index < 2; ++index)
                script += QString("echo '%1, %2, NVIDIA A100-SXM4-80GB, %3, 0, 0, 34, 58.50, 1593, [N/A]'\n")
                              .arg(index)
                              .arg(box.uuid(index))
                              .arg(mebibytes);
            writeFile(box.path("bin/nvidia-smi"), script.toUtf8(), true);
        };
        const auto check = [&] { return box.run(program("pitwall-hardware-check"), {}); };
        reportTotal(81920);
        box.environment.insert("PITWALL_CUDA_BENCH", program("cuda_bench_on_cpu"));
        VERIFY_CONTAINS(check().out, " 0 failed");
        box.environment.insert("PITWALL_CUDA_BENCH", box.path("missing"));
        reportTotal(40960);
        QCOMPARE(check().status, 1);
        reportTotal(81920);
        box.environment.insert("FAKE_CUDA_CARD", "0");
        VERIFY_CONTAINS(check().out, "FAIL  CUDA sees the card that the job was given");
    }
};

PITWALL_SUITE(NvmlTest, engine)
#include "nvml_test.moc"
