#include "tests/support/bench_checks.h"

using namespace pitwall;
using namespace pitwall::test;

class DeviceBenchmarkTest : public QObject {
    Q_OBJECT

    struct Cards : Sandbox {
        explicit Cards(const QString& fault = {}) {
            environment.insert("PITWALL_CUDA_BENCH", program("cuda_bench_on_cpu"));
            environment.insert("FAKE_CUDA_FAULT", fault);
            setCards({card(0), card(1), card(2)});
        }
    };

    static double median(const QJsonObject& report, const QString& title) {
        for (const auto entry : report["measurements"].toArray()) {
            if (const QJsonObject each = entry.toObject();
                each["name"].toString() + ", " + each["subject"].toString() == title)
                return each["median"].toDouble();
        }
        return 0;
    }

private slots:
    void itRefusesWithoutARealGpuOrItsProgram() {
        VERIFY_CONTAINS(Sandbox("gpu:2").pitwall({"bench", "device"}).err, "simulated");
        VERIFY_CONTAINS(Sandbox().pitwall({"bench", "device"}).err, "needs a real GPU");
        Cards box;
        box.environment.insert("PITWALL_CUDA_BENCH", box.path("missing"));
        VERIFY_CONTAINS(box.pitwall({"bench", "device"}).err, "Install the CUDA Toolkit");
        VERIFY_CONTAINS(box.pitwall({"doctor"}).out, "Install the CUDA Toolkit");
    }

    void everyTestIsTimedByTheDevicesClock() {
        const Cards box;
        const QJsonObject report = benchmark(box, {"device", "--gpus", "1,2", "--burn-in", "0.1"});
        QCOMPARE(report["measurements"].toArray().size(), 2 * 11);
        QCOMPARE(median(report, "Memory bandwidth, GPU 1"), 2.0);
        QCOMPARE(median(report, "Memory bandwidth by cudaMemcpy, GPU 2"), 2.0);
        QCOMPARE(median(report, "Host to device, GPU 1"), 1.0);
        QCOMPARE(median(report, "Peer to peer, GPU 2 to GPU 1"), 1.0);
        QCOMPARE(median(report, "Launch latency, GPU 1"), 2.0);
        QCOMPARE(qRound(median(report, "BF16 product, GPU 1") * 1e12 * 0.01 / (128 * 128 * 128)), 2);
        QVERIFY(report["findings"].toArray().isEmpty());
    }

    void aLaggardIsFlaggedButStaysInService() {
        const Cards box("slow");
        const QJsonArray findings = benchmark(box, {"device", "--burn-in", "0"})["findings"].toArray();
        QVERIFY(!findings.isEmpty());
        for (const auto finding : findings)
            VERIFY_CONTAINS(finding.toString(), "GPU 2 lags its siblings");
        QVERIFY(box.device(2)["schedulable"].toBool());
    }

    void aBrokenPathBarsOnlyThatPair() {
        const Cards box("peer");
        VERIFY_CONTAINS(benchmark(box, {"device", "--gpus", "0,1", "--burn-in", "0"}, 1)["findings"][0].toString(),
                        "The path from GPU 1 to GPU 0");
        box.output({"engine", "stop"});
        QCOMPARE(box.device(0)["health"], "healthy");
        QCOMPARE(box.device(0)["broken_peers"], QJsonArray{box.uuid(1)});
        QCOMPARE(box.finished(box.submit({"--gpus", "2", "--", "true"}))["devices"],
                 (QJsonArray{box.uuid(0), box.uuid(2)}));
        QCOMPARE(box.pitwall({"run", "--wait", "--gpus", "3", "--env", "NCCL_P2P_DISABLE=1", "--", "true"}).status, 0);
        const QString all = box.submit({"--gpus", "3", "--", "true"});
        VERIFY_CONTAINS(box.field(all, "waiting_reason"), "copies between GPU 0 and GPU 1");
        box.output({"return", "1"});
        QCOMPARE(box.finished(all)["state"], "succeeded");
    }

    void anErrorNamesItsCardAndEndsTheBurnIn() {
        VERIFY_CONTAINS(benchmark(Cards("crash"), {"device", "--burn-in", "7d"}, 1)["error"].toString(),
                        "GPU 2: CUDA could not");
    }

    void wrongResultsQuarantineTheCard_data() {
        QTest::addColumn<QString>("evidence");
        QTest::newRow("copy") << "1 of 8192 words differed";
        QTest::newRow("cell") << "after its memory was filled";
        QTest::newRow("product") << "sampled entries of a product in fp32";
        QTest::newRow("late") << "came out differently";
    }

    void wrongResultsQuarantineTheCard() {
        QFETCH(QString, evidence);
        const Cards box(QTest::currentDataTag());
        VERIFY_CONTAINS(benchmark(box, {"device", "--gpus", "0,2", "--burn-in", "0.1"}, 1)["findings"][0].toString(),
                        evidence);
        QCOMPARE(box.device(2)["health"], "faulty");
        QCOMPARE(box.device(0)["health"], "healthy");
    }
};

PITWALL_SUITE(DeviceBenchmarkTest, engine)
#include "device_benchmark_test.moc"
