#include "tests/support/gpu_rig.h"

#include <QDir>
#include <QJsonDocument>
#include <fcntl.h>
#include <sys/stat.h>

using namespace pitwall;
using namespace pitwall::test;

/// What holds for every vendor's cards, and for several vendors in one machine.
class VendorsTest : public QObject {
    Q_OBJECT

    static constexpr const char* allMasks = "${CUDA_VISIBLE_DEVICES-unset}/${ROCR_VISIBLE_DEVICES-unset}/"
                                            "${HIP_VISIBLE_DEVICES-unset}/${ZE_AFFINITY_MASK-unset}";

    static void addTwoCards(GpuRig& rig, const QString& vendor) {
        if (vendor == "nvidia")
            rig.setCards({rig.card(0, {{"temperature", 41}}), rig.card(1, {{"temperature", 41}})});
        for (const int bus : {0x20, 0x30}) {
            if (vendor == "amd")
                rig.tree.addAmd({bus});
            if (vendor == "intel")
                rig.tree.addIntel(bus);
        }
    }

    static std::string temperatureFile(const GpuRig& rig, const QString& vendor) {
        return rig.tree.card(0x20) + (vendor == "amd" ? "/hwmon/hwmon7/temp2_input" : "/hwmon/hwmon2/temp2_input");
    }

    /// Lays out the files of a report, and has NVIDIA's library answer from it.
    static void replay(GpuRig& rig, const QString& report) {
        rig.useDriverGeneration("replayed");
        rig.environment.insert("FAKE_DRIVER", writeFile(rig.path("replayed.json"), fileContent(report)));
        for (const auto entry : QJsonDocument::fromJson(fileContent(report))["providers"].toArray()) {
            const QJsonObject files = entry.toObject()["files"].toObject();
            const QJsonObject links = entry.toObject()["links"].toObject();
            for (const QString& path : files.keys())
                writeFile(rig.path("root" + path), files[path].toString().toUtf8());
            for (const QString& path : links.keys())
                QFile::link(links[path].toString(), rig.path("root" + path));
            for (const auto path : entry.toObject()["paths"].toArray())
                QDir().mkpath(rig.path("root" + path.toString()));
        }
    }

    static void verifyReplayed(const QString& report) {
        GpuRig rig;
        replay(rig, report);
        QJsonArray expected;
        for (const auto provider : QJsonDocument::fromJson(fileContent(report))["providers"].toArray()) {
            for (const auto card : provider.toObject()["sample"].toObject()["cards"].toArray())
                expected.append(card.toObject()["device"]);
        }
        QVERIFY(!expected.isEmpty());
        QCOMPARE(rig.list("devices").size(), expected.size());
        for (int index = 0; index < expected.size(); ++index) {
            for (const char* key :
                 {"id", "name", "vendor", "pci_bus_id", "memory_total_bytes", "memory_used_bytes", "temperature_c",
                  "sm_clock_mhz", "sm_activity_percent", "ecc_uncorrected", "recovery_action", "fabric"})
                EVENTUALLY_EQUAL(rig.device(index)[key], expected[index].toObject().value(key));
            QCOMPARE(rig.device(index)["processes"].toArray().size(),
                     expected[index].toObject()["processes"].toArray().size());
        }
    }

private slots:
    void cardsAreReadAndHandedOut_data() {
        QTest::addColumn<QString>("second");
        QTest::addColumn<QString>("both");
        QTest::addColumn<QString>("none");
        QTest::newRow("nvidia") << "1/unset/unset/unset"
                                << "0,1/unset/unset/unset"
                                << "/unset/unset/unset";
        QTest::newRow("amd") << "0/1/0/unset"
                             << "0,1/0,1/0,1/unset"
                             << "///unset";
        QTest::newRow("intel") << "unset/unset/unset/1"
                               << "unset/unset/unset/0,1"
                               << "unset/unset/unset/2";
    }
    void cardsAreReadAndHandedOut() {
        const QString vendor = QTest::currentDataTag();
        GpuRig rig;
        addTwoCards(rig, vendor);
        QCOMPARE(rig.list("devices").size(), 2);
        QCOMPARE(rig.device(1)["vendor"], vendor);
        QCOMPARE(rig.device(1)["health"], "healthy");
        QCOMPARE(rig.device(1)["temperature_c"], 41);
        QCOMPARE(rig.pitwall({"doctor"}).status, 0);
        EVENTUALLY(rig.output({"history", "--since", "1m", "--json"}).contains(" 41"));
        QTEST(rig.told(allMasks, {"--gpus", "2"}), "both");
        QTEST(rig.told(allMasks, {}), "none");
        VERIFY_CONTAINS(rig.refusal({"--gpus", "3"}), "pool has 2");

        const QString first = rig.hold({"--gpus", "1", "--gpu-type", vendor});
        QTEST(rig.told(allMasks, {"--gpus", "1"}), "second");
        rig.output({"drain", "1"});
        const QString next = rig.submit({"--gpus", "1", "--", "true"});
        VERIFY_CONTAINS(rig.reasonOf(next), "job " + first + " holds 1");
        rig.openGate();
        QCOMPARE(rig.finished(next)["state"], "succeeded");
    }

    void aReportReplaysAsTheSameMachine_data() { cardsAreReadAndHandedOut_data(); }
    void aReportReplaysAsTheSameMachine() {
        GpuRig rig;
        rig.environment.insert("HF_TOKEN", "secret-token");
        addTwoCards(rig, QTest::currentDataTag());
        rig.output({"doctor", "--report", rig.path("report.json")});
        const QByteArray report = fileContent(rig.path("report.json"));
        QVERIFY(!report.contains("secret-token") && !report.contains(rig.path().toUtf8()) &&
                !report.contains("/proc/1"));
        verifyReplayed(rig.path("report.json"));
    }

    void everyKeptReportStillReplays() {
        const QFileInfoList reports = QDir(PITWALL_SOURCE_DIR "/tests/devices/reports").entryInfoList({"*.json"});
        QVERIFY(!reports.isEmpty());
        for (const QFileInfo& report : reports)
            verifyReplayed(report.filePath());
    }

    void aBadFileCostsOneReading_data() {
        QTest::addColumn<QString>("vendor");
        QTest::addColumn<QString>("how");
        for (const char* vendor : {"amd", "intel"}) {
            for (const char* how : {"missing", "unreadable", "garbled", "hanging"})
                QTest::addRow("%s %s", vendor, how) << vendor << how;
        }
    }
    void aBadFileCostsOneReading() {
        QFETCH(QString, vendor);
        QFETCH(QString, how);
        GpuRig rig;
        addTwoCards(rig, vendor);
        const std::string file = temperatureFile(rig, vendor);
        rig.tree.remove(file);
        if (how == "unreadable")
            QVERIFY(QDir().mkpath(textOf(rig.tree.locate(file))));
        if (how == "garbled")
            rig.tree.write(file, "Query currently inaccessible");
        if (how == "hanging")
            QCOMPARE(mkfifo(rig.tree.locate(file).c_str(), 0600), 0);

        QVERIFY(rig.device(0)["temperature_c"].isNull());
        QVERIFY(rig.device(0)["sm_clock_mhz"].toInt() > 2000);
        QCOMPARE(rig.device(0)["health"], "healthy");
        QCOMPARE(rig.device(1)["temperature_c"], 41);
        QCOMPARE(rig.told("ran", {"--gpus", "2"}), "ran");
        if (how == "hanging")
            QVERIFY(openFile(rig.tree.locate(file), O_WRONLY | O_NONBLOCK));
        rig.tree.remove(file);
        rig.tree.write(file, "43000");
        EVENTUALLY_EQUAL(rig.device(0)["temperature_c"], 43);
    }

    void aSleepingCardIsFreeAndNotAsked_data() {
        QTest::addColumn<QString>("vendor");
        QTest::newRow("amd") << "amd";
        QTest::newRow("intel") << "intel";
    }
    void aSleepingCardIsFreeAndNotAsked() {
        QFETCH(QString, vendor);
        GpuRig rig;
        addTwoCards(rig, vendor);
        rig.tree.write(rig.tree.card(0x20) + "/power/runtime_status", "suspended");
        const QJsonObject card = rig.device(0);
        QVERIFY(card["asleep"].toBool() && card["schedulable"].toBool() && card["temperature_c"].isNull());
        rig.output({"doctor", "--report", rig.path("report.json")});
        const QString read = fileContent(rig.path("report.json"));
        const auto wasRead = [&](int bus) {
            return read.contains(vendor == "amd" ? textOf(rig.tree.card(bus)) + "/hwmon"
                                                 : QString("card%1/device/hwmon").arg(bus == 0x20 ? 0 : 1));
        };
        QVERIFY(!wasRead(0x20) && wasRead(0x30));
        rig.tree.write(rig.tree.card(0x20) + "/power/runtime_status", "active");
        QCOMPARE(rig.device(0)["temperature_c"], 41);
    }

    void aContainerHasOnlyTheCardsItWasGiven_data() { aSleepingCardIsFreeAndNotAsked_data(); }
    void aContainerHasOnlyTheCardsItWasGiven() {
        QFETCH(QString, vendor);
        GpuRig rig;
        addTwoCards(rig, vendor);
        rig.tree.write(rig.tree.card(0x20) + "/drm/renderD128/dev", "226:128");
        rig.tree.write(rig.tree.card(0x30) + "/drm/renderD129/dev", "226:129");
        rig.tree.remove(SysfsTree::kfd);
        rig.tree.remove("/dev");
        rig.tree.write("/dev/null", "");
        VERIFY_CONTAINS(rig.refusal({"--gpus", "1"}), "has no GPU");
    }

    void theLastCardsGoingIsNoFaultOfTheDriver_data() { aSleepingCardIsFreeAndNotAsked_data(); }
    void theLastCardsGoingIsNoFaultOfTheDriver() {
        QFETCH(QString, vendor);
        GpuRig rig;
        addTwoCards(rig, vendor);
        QCOMPARE(rig.device(1)["health"], "healthy");
        rig.tree.remove("/sys");
        VERIFY_CONTAINS(rig.device(1)["health_reason"].toString(), "no longer lists it");
        VERIFY_CONTAINS(rig.refusal({"--gpus", "9"}), "pool has 2");
    }

    void jobsWaitForADriverThatCannotBeRead() {
        GpuRig rig;
        rig.setCards({rig.card(0)}, {{"init_error", 18}});
        addTwoCards(rig, "amd");
        QCOMPARE(rig.told("ran", {"--gpus", "1", "--gpu-type", "amd"}), "ran");
        QVERIFY(!rig.reasonOf(rig.submit({"--gpus", "1", "--", "true"})).isEmpty());
    }

    void aMachineWithNoKnownCardHidesNothing() {
        const GpuRig rig;
        rig.output({"driver", "release"});
        rig.output({"engine", "stop"});
        QCOMPARE(rig.told(allMasks, {}), "unset/unset/unset/unset");
        QCOMPARE(rig.told(allMasks, {"--env", "CUDA_VISIBLE_DEVICES=0"}), "0/unset/unset/unset");
    }

    void aJobsCardsAreOfOneVendor() {
        GpuRig rig;
        rig.setCards({rig.card(0)});
        addTwoCards(rig, "amd");
        QCOMPARE(rig.device(2)["index"], 2);
        VERIFY_CONTAINS(rig.refusal({"--gpus", "3"}), "has 2 of one vendor");
        QCOMPARE(rig.told(allMasks, {"--gpus", "1"}), "0///unset");
        QCOMPARE(rig.told(allMasks, {"--gpus", "1", "--gpu-type", "AMD"}), "/0/0/unset");
        QCOMPARE(rig.told(allMasks, {"--gpus", "2"}), "/0,1/0,1/unset");
        QCOMPARE(rig.told(allMasks, {"--gpus", "1", "--env", "HIP_VISIBLE_DEVICES=1"}), "/1/0/unset");

        // A program that has always had NVIDIA's card is not sent to another's unasked.
        rig.hold({"--gpus", "1"});
        const QString waiting = rig.submit({"--gpus", "1", "--", "true"});
        VERIFY_CONTAINS(rig.reasonOf(waiting), "GPU 1 is free for a job with --gpu-type amd");
        rig.output({"config", "--gpus", "0,1,2"});
        QCOMPARE(rig.finished(waiting)["devices"][0], rig.device(1)["id"]);
    }

    void anIntegratedGpuBesideADiscreteOneIsLeftOut_data() { aSleepingCardIsFreeAndNotAsked_data(); }
    void anIntegratedGpuBesideADiscreteOneIsLeftOut() {
        QFETCH(QString, vendor);
        GpuRig rig;
        vendor == "amd" ? rig.tree.addAmd({.bus = 9, .apu = true}) : rig.tree.addIntel(0);
        QVERIFY(rig.device(0)["schedulable"].toBool());
        rig.output({"engine", "stop"});
        // Its driver need not be there.
        rig.tree.write(rig.tree.card(1), SysfsTree::Files{{"vendor", "0x10de"}, {"class", "0x030200"}});
        VERIFY_CONTAINS(rig.refusal({"--gpus", "1"}), "GPU 0 is integrated");

        rig.setCards({rig.card(0)});
        VERIFY_CONTAINS(rig.device(1)["next_step"].toString(), "config --gpus");
        rig.output({"config", "--gpus", "0,1"});
        QCOMPARE(rig.told("$CUDA_VISIBLE_DEVICES/$ROCR_VISIBLE_DEVICES$ZE_AFFINITY_MASK",
                          {"--gpus", "1", "--gpu-type", vendor}),
                 "/0");
    }
};

PITWALL_SUITE(VendorsTest, engine)
#include "vendors_test.moc"
