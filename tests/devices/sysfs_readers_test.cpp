#include "core/devices/amd/amd_reader.h"
#include "core/devices/intel/intel_reader.h"
#include "tests/support/checks.h"

#include <fmt/format.h>

using namespace pitwall;
using namespace std::chrono_literals;

/// What takes fdinfo, a clock or a lack of rights, and so cannot be shown with files on a disk.
class SysfsReadersTest : public QObject {
    Q_OBJECT

    static constexpr int firstPid = 5'000'000;
    static constexpr const char* pciCard = "/sys/bus/pci/devices/0000:03:00.0";

    static FileRecord machineWith(const char* driver) {
        return {.files = {{"/sys/class/drm/card1/device/uevent",
                           fmt::format("DRIVER={}\nPCI_SLOT_NAME=0000:03:00.0\n", driver)}},
                .paths = {"/sys/class/drm/card1/device/drm/renderD128", std::string(pciCard) + "/drm/renderD128"}};
    }

    static void open(FileRecord& record, int pid, int descriptor, int client, const std::string& lines) {
        record.links[fmt::format("/proc/{}/fd/{}", pid, descriptor)] = "/dev/dri/renderD128";
        record.files[fmt::format("/proc/{}/fdinfo/{}", pid, descriptor)] =
            fmt::format("pos:\t0\ndrm-client-id:\t{}\ndrm-pdev:\t0000:03:00.0\n{}\n", client, lines);
    }

    template <class Reader>
    static SampledDevice firstCard(Reader& reader, const FileRecord& record, Duration now) {
        RecordedFiles files(record);
        return reader.sample(files, now).cards.at(0);
    }

private slots:
    void intelsLoadAndPowerAreChanges_data() {
        QTest::addColumn<QString>("before");
        QTest::addColumn<QString>("after");
        QTest::newRow("i915") << "drm-total-local0:\t2048 MiB\ndrm-engine-compute:\t1 ns"
                              << "drm-total-local0:\t2048 MiB\ndrm-engine-compute:\t1500000001 ns";
        QTest::newRow("xe") << "drm-total-vram0:\t2097152 "
                               "KiB\ndrm-cycles-ccs:\t10\ndrm-total-cycles-ccs:\t1000\ndrm-engine-capacity-ccs:\t2"
                            << "drm-total-vram0:\t2097152 "
                               "KiB\ndrm-cycles-ccs:\t610\ndrm-total-cycles-ccs:\t1400\ndrm-engine-capacity-ccs:\t2";
    }
    void intelsLoadAndPowerAreChanges() {
        QFETCH(QString, before);
        QFETCH(QString, after);
        const std::string energy = "/sys/class/drm/card1/device/hwmon/hwmon4/energy1_input";
        FileRecord record = machineWith(QTest::currentDataTag());
        IntelReader reader;
        const auto read = [&](const QString& lines, const char* microjoules, Duration now) {
            // One client, by a duplicated descriptor and by an inherited one.
            for (const auto& [pid, descriptor] : {std::pair(firstPid, 5), {firstPid, 6}, {firstPid + 1, 5}})
                open(record, pid, descriptor, 7, lines.toStdString());
            record.files[energy] = microjoules;
            return firstCard(reader, record, now).device.readings;
        };
        const Readings first = read(before, "1000000", 10s);
        QVERIFY(!first.utilizationPercent && !first.powerWatts && !first.memoryTotalBytes);
        const Readings second = read(after, "241000000", 12s);
        QCOMPARE(second.utilizationPercent, 75.0);
        QCOMPARE(second.powerWatts, 120.0);
        QCOMPARE(second.knownProcesses().size(), 1);
        QCOMPARE(second.knownProcesses().front().memoryBytes, 2 * gibibyte);
        QVERIFY(second.knownProcesses().front().compute);
    }

    void aDesktopOnIntelIsNoComputeAndGivesNoLoad() {
        FileRecord record = machineWith("i915");
        open(record, firstPid, 5, 7,
             "drm-total-local0:\t90 MiB\ndrm-engine-render:\t900 ns\ndrm-engine-compute:\t5 ns");
        IntelReader reader;
        firstCard(reader, record, 10s);
        const Readings readings = firstCard(reader, record, 11s).device.readings;
        QVERIFY(!readings.knownProcesses().at(0).compute && !readings.utilizationPercent);
    }

    void aDesktopExplainsItsMemoryOnAmd() {
        FileRecord record = machineWith("amdgpu");
        open(record, firstPid, 5, 7, "drm-memory-vram:\t3145728 KiB\ndrm-memory-gtt:\t4 KiB\ndrm-engine-gfx:\t5 ns");
        RecordedFiles files(record);
        AmdReader reader;
        DeviceSample sample = reader.sample(files, 1s);
        reader.completeProcesses(sample, files, 1s);
        const DeviceProcess process = sample.cards.at(0).device.readings.knownProcesses().at(0);
        QCOMPARE(process.memoryBytes, 3 * gibibyte);
        QVERIFY(!process.compute);
    }

    void sensorsThatFailAreAFaultOnlyIfItLasts() {
        FileRecord record = machineWith("amdgpu");
        record.files[std::string(pciCard) + "/hwmon/hwmon0/temp1_label"] = "edge";
        record.paths.push_back(std::string(pciCard) + "/hwmon/hwmon0/temp1_input");
        AmdReader reader;
        QVERIFY(!firstCard(reader, record, 1s).fault);
        QVERIFY(!firstCard(reader, record, 20s).fault);
        QVERIFY(firstCard(reader, record, 40s).fault);
        record.files[std::string(pciCard) + "/power/runtime_status"] = "suspended";
        QVERIFY(!firstCard(reader, record, 41s).fault);
    }

    void aLackOfRightsIsNamed() {
        struct Locked : RecordedFiles {
            using RecordedFiles::RecordedFiles;
            Access access(const std::string& path) override {
                return path.starts_with("/dev/") ? Access::Denied : Access::Granted;
            }
        };
        Locked files(
            {.files = {{"/sys/class/kfd/kfd/topology/nodes/1/properties", "simd_count 4\ndrm_render_minor 128"}}});
        const DeviceSample sample = AmdReader().sample(files, 1s);
        VERIFY_CONTAINS(sample.cards.at(0).unavailable.value(), "/dev/dri/renderD128");
        VERIFY_CONTAINS(sample.driver.caveat.value(), "render group");
    }
};

PITWALL_SUITE(SysfsReadersTest, unit)
#include "sysfs_readers_test.moc"
