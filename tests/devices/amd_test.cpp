#include "tests/support/gpu_rig.h"

#include <QCoreApplication>

#include <sys/stat.h>

using namespace pitwall;
using namespace pitwall::test;

class AmdTest : public QObject {
    Q_OBJECT

    static constexpr const char* rocr = "$ROCR_VISIBLE_DEVICES";

private slots:
    void readingsHaveTheirUnits() {
        GpuRig rig;
        rig.tree.addAmd({0x63});
        const QJsonObject card = rig.device(0);
        const QJsonObject expected{{"id", textOf(rig.tree.uuid(0x63))},
                                   {"name", "AMD Instinct MI300X"},
                                   {"utilization_percent", 12},
                                   {"memory_total_bytes", 64 * gib},
                                   {"memory_used_bytes", 300'000'000},
                                   {"temperature_c", 41},
                                   {"junction_temperature_c", 52},
                                   {"power_w", 140.5},
                                   {"power_limit_w", 750},
                                   {"sm_clock_mhz", 2100},
                                   {"memory_clock_mhz", 1300},
                                   {"fan_percent", 20},
                                   {"ecc_uncorrected", QJsonValue()},
                                   {"integrated", false}};
        for (const QString& key : expected.keys())
            QCOMPARE(card[key], expected[key]);
        rig.tree.write(rig.tree.card(0x63) + "/hwmon/hwmon7/temp1_input", "109000");
        EVENTUALLY(rig.device(0)["health_reason"].toString().contains("109 °C at the junction"));
    }

    void theOrderIsTheRuntimes() {
        GpuRig rig;
        const QList<int> buses{0x63, 0x43, 0x03, 0x26, 0xe3, 0xc3, 0x83, 0xa3, 0x10, 0x11, 0x01};
        for (const int bus : buses)
            rig.tree.addAmd({.bus = bus, .hive = bus == 0x03 || bus == 0x83 ? 7 : 0});
        for (int index = 0; index < buses.size(); ++index)
            QCOMPARE(rig.device(index)["pci_bus_id"], textOf(rig.tree.address(buses[index])));
        QCOMPARE(rig.told(rocr, {"--gpus", "2"}), "2,6");
        QCOMPARE(rig.told(rocr, {"--gpus", "1", "--gpu-uuids"}), textOf(rig.tree.uuid(0x63)));

        rig.tree.remove("/dev/dri/renderD129");
        QCOMPARE(rig.device(1)["pci_bus_id"], textOf(rig.tree.address(0x03)));
        QCOMPARE(rig.device(10)["health"], "faulty");
    }

    void theSubmittersMasksNarrowThePool_data() {
        QTest::addColumn<QStringList>("variables");
        QTest::addColumn<QString>("told");
        QTest::newRow("ROCr") << QStringList{"ROCR_VISIBLE_DEVICES=2,3"} << "2/0/";
        QTest::newRow("HIP") << QStringList{"HIP_VISIBLE_DEVICES=3", "GPU_DEVICE_ORDINAL=3"} << "3/0/";
        QTest::newRow("OpenCL") << QStringList{"GPU_DEVICE_ORDINAL=2"} << "2/0/";
        QTest::newRow("CUDA") << QStringList{"CUDA_VISIBLE_DEVICES=1"} << "1/0/";
        QTest::newRow("HIP within ROCr") << QStringList{"ROCR_VISIBLE_DEVICES=1,3", "HIP_VISIBLE_DEVICES=1"} << "3/0/";
        QTest::newRow("CUDA within ROCr")
            << QStringList{"ROCR_VISIBLE_DEVICES=2,1", "CUDA_VISIBLE_DEVICES=0"} << "2/0/";
    }
    void theSubmittersMasksNarrowThePool() {
        QFETCH(QStringList, variables);
        GpuRig rig;
        for (const int bus : {1, 2, 3, 4})
            rig.tree.addAmd({bus});
        for (const QString& entry : variables)
            rig.environment.insert(entry.section('=', 0, 0), entry.section('=', 1));
        QTEST(rig.told("$ROCR_VISIBLE_DEVICES/$HIP_VISIBLE_DEVICES/$GPU_DEVICE_ORDINAL", {"--gpus", "1"}), "told");
        VERIFY_CONTAINS(rig.refusal({"--gpus", "3"}), "allows");
    }

    void aNodeThatFailedOnceIsReadAgain_data() {
        QTest::addColumn<QString>("name");
        QTest::newRow("properties") << "properties";
        QTest::newRow("gpu_id") << "gpu_id";
    }
    void aNodeThatFailedOnceIsReadAgain() {
        QFETCH(QString, name);
        GpuRig rig;
        rig.tree.addAmd({1});
        rig.tree.addAmd({2});
        rig.tree.addKfdProcess(5'000'000, 1, gib);
        const std::string file = rig.tree.locate(SysfsTree::kfd) + "/topology/nodes/1/" + name.toStdString();
        std::filesystem::rename(file, file + ".away");
        QCOMPARE(rig.list("devices").size(), 2);
        std::filesystem::rename(file + ".away", file);
        QCOMPARE(rig.device(0)["processes"][0]["memory_bytes"], gib);
        QCOMPARE(rig.told(rocr, {"--gpus", "1"}), "1");
    }

    void aWedgedCardCostsNoOtherItsReadings() {
        GpuRig rig;
        rig.tree.addAmd({1});
        rig.tree.addAmd({2});
        QCOMPARE(rig.list("devices").size(), 2);
        rig.output({"engine", "stop"});
        std::vector<std::string> files{"/gpu_busy_percent", "/mem_info_vram_used", "/mem_info_gtt_used"};
        for (const std::string& name : listDirectory(rig.tree.locate(rig.tree.card(2) + "/hwmon/hwmon7")))
            files.push_back("/hwmon/hwmon7/" + name);
        files.insert(files.end(), {"/mem_info_vram_total", "/product_name", "/power/runtime_status"});
        for (const std::string& file : files) {
            rig.tree.remove(rig.tree.card(2) + file);
            QCOMPARE(mkfifo(rig.tree.locate(rig.tree.card(2) + file).c_str(), 0600), 0);
        }
        QCOMPARE(rig.device(0)["temperature_c"], 41);
        QVERIFY(rig.device(1)["temperature_c"].isNull());
    }

    void aJobMayHoldSeveralPartitions() {
        GpuRig rig;
        rig.tree.addAmd({.bus = 1, .partitions = 4});
        rig.tree.addAmd({.bus = 2, .partitions = 4});
        rig.tree.addKfdProcess(5'000'000, 2, 5 * gib);
        QCOMPARE(rig.list("devices").size(), 8);
        const QJsonObject part = rig.device(1);
        QCOMPARE(part["partition"], 1);
        QCOMPARE(part["memory_total_bytes"], 16 * gib);
        QCOMPARE(part["memory_used_bytes"], 5 * gib);
        QCOMPARE(rig.device(0)["memory_used_bytes"], 0);
        QCOMPARE(rig.told(rocr, {"--gpus", "4", "--gpu-uuids"}), "4,5,6,7");
    }

    void dividingACardAnewLosesNoCard() {
        GpuRig rig;
        SysfsTree divided = rig.tree;
        rig.tree.addAmd({1});
        QCOMPARE(rig.list("devices").size(), 1);
        rig.output({"engine", "stop"});
        rig.tree.remove("/sys");
        divided.addAmd({.bus = 1, .partitions = 2});
        QCOMPARE(rig.list("devices").size(), 2);
        QVERIFY(rig.list("events").isEmpty());
    }

    void anApuDrawsOnTheHostsMemory() {
        GpuRig rig;
        rig.tree.addAmd({.bus = 1, .apu = true});
        rig.output({"config", "--memory", "6Gi"});
        const QJsonObject card = rig.device(0);
        QVERIFY(card["unified_memory"].toBool() && card["schedulable"].toBool());
        QCOMPARE(card["memory_total_bytes"], 8 * gib);
        QCOMPARE(card["memory_used_bytes"], 3 * gib);
        VERIFY_CONTAINS(rig.refusal({"--gpu-mem", "4Gi", "--mem", "4Gi"}), "uses the host's memory");
    }

    void aProcessHoldsACardByMemoryOrAQueue() {
        GpuRig rig;
        for (const int bus : {1, 2, 3})
            rig.tree.addAmd({bus});
        rig.tree.addKfdProcess(5'000'000, 1, gib);
        rig.tree.addKfdProcess(5'000'000, 2, 0);
        rig.tree.addKfdProcess(5'000'000, 3, 0);
        rig.tree.write(std::string(SysfsTree::kfd) + "/proc/5000000/queues/0/gpuid", "1002");
        QCOMPARE(rig.device(0)["processes"][0]["memory_bytes"], gib);
        QCOMPARE(rig.told(rocr, {"--gpus", "1"}), "2");

        const QString id =
            rig.submit({"--gpus", "1", "--shell", "--", "exec 9<" + rig.path("root/dev/kfd") + "; " + rig.gate()});
        EVENTUALLY(rig.job(id)["pid"].toInt() > 0);
        rig.tree.addKfdProcess(rig.job(id)["pid"].toInt(), 3, 2 * gib);
        EVENTUALLY_EQUAL(rig.device(2)["processes"][0]["job"], id);
        rig.tree.remove(std::string(SysfsTree::kfd) + "/proc");
    }

    void memoryErrorsDecideHealth_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("health");
        QTest::newRow("none") << "gfx_err_count"
                              << "ue: 0\nce: 3\nde: 0"
                              << "healthy";
        QTest::newRow("no answer") << "gfx_err_count"
                                   << "Query currently inaccessible"
                                   << "healthy";
        QTest::newRow("uncorrected") << "sdma_err_count"
                                     << "ue: 2\nce: 0"
                                     << "faulty";
        QTest::newRow("set aside") << "gpu_vram_bad_pages"
                                   << "0x00000001 : 0x00001000 : R"
                                   << "healthy";
        QTest::newRow("pending") << "gpu_vram_bad_pages"
                                 << "0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : P"
                                 << "degraded";
        QTest::newRow("failed") << "gpu_vram_bad_pages"
                                << "0x00000001 : 0x00001000 : F"
                                << "faulty";
    }
    void memoryErrorsDecideHealth() {
        QFETCH(QString, file);
        QFETCH(QString, text);
        GpuRig rig;
        rig.tree.addAmd({1});
        rig.tree.write(rig.tree.card(1) + "/ras",
                       SysfsTree::Files{{"umc_err_count", "ue: 0\nce: 0"}, {file.toStdString(), text.toStdString()}});
        const QJsonObject card = rig.device(0);
        QTEST(card["health"].toString(), "health");
        QCOMPARE(card["ecc_uncorrected"].isNull(), text.startsWith("Query"));
        QVERIFY(!card["next_step"].toString().contains("nvidia"));
    }

    void theHardwareCheckComparesWithAmdSmi() {
        GpuRig rig;
        rig.tree.addAmd({1});
        const auto checkWith = [&](int watts) {
            const QString script = R"(#!/bin/sh
[ $1 = list ] && exec echo '[{"gpu": 0, "bdf": "%1"}]'
echo '{"gpu_data": [{"gpu": 0, "usage": {"gfx_activity": {"value": 12}}, "power": {"socket_power": {"value": %2}},
  "temperature": {"edge": {"value": 41}}, "mem_usage": {"total_vram": {"value": 65536}, "used_vram": {"value": 286}}}]}')";
            writeFile(rig.path("bin/amd-smi"), script.arg(textOf(rig.tree.address(1))).arg(watts).toUtf8(), true);
            return rig.run(program("pitwall-hardware-check"), {}).out;
        };
        VERIFY_CONTAINS(checkWith(140), "8 passed, 0 failed");
        VERIFY_CONTAINS(checkWith(500), "FAIL  GPU 0 power");
    }

    void doctorSaysWhenRocmCannotUseThem() {
        GpuRig rig;
        rig.tree.addAmd({1});
        rig.tree.remove(SysfsTree::kfd);
        QCOMPARE(rig.device(0)["temperature_c"], 41);
        VERIFY_CONTAINS(rig.output({"doctor"}), "ROCm cannot use these cards");
    }
};

PITWALL_SUITE(AmdTest, engine)
#include "amd_test.moc"
