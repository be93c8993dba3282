#include "tests/support/sandbox.h"
#include <QFile>
#include <QHostAddress>
#include <QTcpServer>

using namespace pitwall;
using namespace pitwall::test;

class TpuChipsTest : public QObject {
    Q_OBJECT

    /// A made-up /sys and /dev, and a metrics port that nothing else has.
    struct Host : Sandbox {
        Host() {
            QTcpServer probe;
            probe.listen(QHostAddress::LocalHost);
            environment.insert("TPU_RUNTIME_METRICS_PORTS", QString::number(probe.serverPort()));
        }
        ~Host() { release(); }

        /// Returns its device file.
        QString addFunction(const QString& address, const char* device, const char* subsystem, bool vfio) {
            const QString folder = path("root/sys/bus/pci/devices/" + address);
            writeFile(folder + "/vendor", "0x1ae0\n");
            writeFile(folder + "/device", device + QByteArray("\n"));
            writeFile(folder + "/subsystem_device", subsystem + QByteArray("\n"));
            QFile::link(QString("../../../kernel/iommu_groups/%1").arg(functions), folder + "/iommu_group");
            return writeFile(path(QString(vfio ? "root/dev/vfio/%1" : "root/dev/accel%1").arg(functions++)), {});
        }

        void hold(const QStringList& arguments) {
            release();
            holder = start(PITWALL_PYTHON, QStringList(PITWALL_SOURCE_DIR "/tests/support/fake_libtpu.py") + arguments);
        }

        void release() {
            if (holder) {
                holder->kill();
                holder->waitForFinished();
            }
        }

        int functions = 0;
        std::unique_ptr<QProcess> holder;
    };

private slots:
    void readingsAreMappedToChips_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QByteArray>("device");
        QTest::addColumn<int>("functionsPerChip");
        QTest::addColumn<int>("devicesPerChip");
        QTest::addColumn<int>("hbm");
        QTest::newRow("v3") << "TPU v3" << QByteArray("0x0027") << 1 << 2 << 32;
        QTest::newRow("v4") << "TPU v4" << QByteArray("0x005e") << 1 << 1 << 32;
        QTest::newRow("v5e") << "TPU v5e" << QByteArray("0x0063") << 1 << 1 << 16;
        QTest::newRow("7x") << "TPU 7x" << QByteArray("0x0076") << 2 << 2 << 192;
    }

    void readingsAreMappedToChips() {
        QFETCH(QString, name);
        QFETCH(QByteArray, device);
        QFETCH(int, functionsPerChip);
        QFETCH(int, devicesPerChip);
        QFETCH(int, hbm);
        Host host;
        QStringList files;
        for (int index = 0; index < 2 * functionsPerChip; ++index)
            files.append(host.addFunction(
                QString("0000:00:0%1.%2").arg(4 + index / functionsPerChip).arg(index % functionsPerChip), device,
                "0x004f", device > "0x005e"));
        // Google's network adapter.
        host.addFunction("0000:00:09.0", "0x0042", "0x0058", true);

        QCOMPARE(host.list("devices").size(), 2);
        const QJsonObject idle = host.device(1);
        QCOMPARE(idle["name"], name);
        QCOMPARE(idle["memory_total_bytes"], hbm * gib);
        QCOMPARE(idle["chip_activity"], "idle");
        QVERIFY(idle["utilization_percent"].isNull());
        QVERIFY(idle["schedulable"].toBool());

        host.hold(QStringList{"ok", QString::number(2 * devicesPerChip)} + files);
        EVENTUALLY_EQUAL(host.device(1)["chip_activity"], "reporting");
        const QJsonObject busy = host.device(1);
        QCOMPARE(busy["memory_used_bytes"], (devicesPerChip == 1 ? 2 : 3 + 4) * gib);
        QCOMPARE(busy["utilization_percent"], devicesPerChip == 1 ? 20 : 35);
        QCOMPARE(busy["processes"][0]["pid"], host.holder->processId());
        QCOMPARE(busy["schedulable"], false);
    }

    void chipsAreNumberedByTheirVfioGroups() {
        Host host;
        host.functions = 9;
        host.addFunction("0000:00:05.0", "0x0063", "", true);
        host.addFunction("0000:00:04.0", "0x0063", "", true);
        QCOMPARE(host.device(0)["pci_bus_id"], "0000:00:05");
        QCOMPARE(host.device(1)["vendor"], "google");
    }

    void noMetricsIsNeitherIdleNorUnreachable() {
        Host host;
        const QString file = host.addFunction("0000:00:04.0", "0x005e", "", false);
        for (const auto& [mode, activity] : {std::pair("silent", "no_metrics"), {"broken", "unreachable"}}) {
            host.hold({mode, "1", file});
            EVENTUALLY_EQUAL(host.device(0)["chip_activity"], activity);
            QVERIFY(host.device(0)["memory_used_bytes"].isNull());
        }
    }

    void jobsGetAlignedChipsAndTheirVariables() {
        Sandbox box("tpu:8");
        box.environment.insert("TPU_HOST_BOUNDS", "inherited");
        box.environment.insert("TPU_PROCESS_BOUNDS", "pod");
        const auto variablesFor = [&](const char* count) {
            const QString id = box.submit({"--tpus", count, "--shell", "--",
                                           "echo "
                                           "$TPU_VISIBLE_CHIPS/$TPU_CHIPS_PER_HOST_BOUNDS/"
                                           "$TPU_HOST_BOUNDS$ALLOW_MULTIPLE_LIBTPU_LOAD$TPU_PROCESS_BOUNDS; " +
                                               box.gate()});
            return [&box, id] { return box.log(id).trimmed(); };
        };
        const auto one = variablesFor("1");
        const auto two = variablesFor("2");
        const auto four = variablesFor("4");
        const auto all = variablesFor("8");
        EVENTUALLY_EQUAL(one(), "0/1,1,1/1,1,1");
        EVENTUALLY_EQUAL(two(), "2,3/1,2,1/1,1,1");
        EVENTUALLY_EQUAL(four(), "4,5,6,7/2,2,1/1,1,11");
        QCOMPARE(box.state("4"), "queued");
        QVERIFY(box.device(0)["simulated"].toBool());
        QCOMPARE(box.device(0)["kind"], "tpu");
        box.openGate();
        EVENTUALLY_EQUAL(all(), "//pod");
        for (const char* count : {"4", "8"})
            QCOMPARE(box.log(box.submit({"--wait", "--tpus", count, "--env", "TPU_HOST_BOUNDS=2,1,1", "--", "printenv",
                                         "TPU_HOST_BOUNDS"})),
                     "2,1,1\n");
        VERIFY_CONTAINS(box.pitwall({"run", "--tpus", "3", "--", "true"}).err, "1, 2, 4 or 8");
    }
};

PITWALL_SUITE(TpuChipsTest, engine, threaded)
#include "tpu_chips_test.moc"
