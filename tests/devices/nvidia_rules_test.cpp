#include "tests/support/gpu_rig.h"

#include <QCoreApplication>

using namespace pitwall;
using namespace pitwall::test;

/// A sound NVIDIA card is never kept from work for good.
class NvidiaRulesTest : public QObject {
    Q_OBJECT

    static constexpr const char* cuda = "$CUDA_VISIBLE_DEVICES";

    static QJsonObject process(qint64 pid, qint64 mebibytes, const char* type = "C") {
        return {{"pid", pid}, {"memory", mebibytes << 20}, {"type", type}};
    }

    /// A process of that name, which has the driver open and ends with the object.
    struct Program {
        Program(const GpuRig& rig, const QString& name) {
            QFile::link(program("unruly"), rig.path(name));
            running = rig.start(rig.path(name), {"gpu=none", "pid"});
            running->waitForReadyRead(patienceMs);
        }
        ~Program() {
            running->kill();
            running->waitForFinished();
        }
        qint64 pid() const { return running->processId(); }
        std::unique_ptr<QProcess> running;
    };

private slots:
    void whichProcessesBlockACard_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("type");
        QTest::addColumn<int>("mebibytes");
        QTest::addColumn<QJsonObject>("card");
        QTest::addColumn<bool>("free");
        const char* server = "nvidia-cuda-mps-server";
        QTest::newRow("a file manager") << "nautilus"
                                        << "C+G" << 54 << QJsonObject() << true;
        QTest::newRow("a simulator") << "isaac"
                                     << "C+G" << 9000 << QJsonObject() << false;
        QTest::newRow("a small script") << "python"
                                        << "C" << 54 << QJsonObject() << false;
        QTest::newRow("an idle MPS server") << server << "C" << 30 << QJsonObject() << true;
        QTest::newRow("a busy MPS server") << server << "C" << 30 << QJsonObject{{"utilization", 80}} << false;
        QTest::newRow("an MPS client") << server << "C" << 30
                                       << QJsonObject{{"processes", QJsonArray{process(5'000'000, 90, "M")}}} << false;
    }
    void whichProcessesBlockACard() {
        QFETCH(QString, name);
        QFETCH(QString, type);
        QFETCH(int, mebibytes);
        QFETCH(QJsonObject, card);
        const GpuRig rig;
        const Program user(rig, name);
        card["processes"] = card["processes"].toArray() << process(user.pid(), mebibytes, qPrintable(type));
        rig.setCards({rig.card(0, card)});
        QTEST(rig.device(0)["schedulable"].toBool(), "free");
    }

    void aProgramIsIgnoredForGoodByName() {
        const GpuRig rig;
        rig.output({"ignore", "/usr/libexec/a-model-server-with-a-long-name"});
        rig.output({"engine", "stop"});
        const Program server(rig, "a-model-server-with-a-long-name");
        rig.setCards({rig.card(0, {{"processes", QJsonArray{process(server.pid(), 5000)}}})});
        QCOMPARE(rig.told(cuda, {"--gpus", "1"}), "0");
        rig.output({"ignore", "--undo", "a-model-server-with-a-long-name"});
        QCOMPARE(rig.device(0)["schedulable"], false);
        QCOMPARE(rig.pitwall({"ignore", "--name", " "}).status, 2);
    }

    void aJobOnACardThatItWasNotGivenBlocksIt() {
        const GpuRig rig;
        rig.setCards({rig.card(0)});
        rig.submit({"--", program("unruly"), "gpu=" + rig.uuid(0)});
        EVENTUALLY_EQUAL(rig.device(0)["schedulable"], false);
    }

    void unexplainedMemoryLeavesTheRestAndCanBeOverruled() {
        const GpuRig rig;
        rig.setCards({rig.card(0, {{"unexplained", 6 * gib}})});
        QCOMPARE(rig.device(0)["unexplained_memory_bytes"], 6 * gib);
        QCOMPARE(rig.told(cuda, {"--gpu-mem", "70Gi"}), "0");
        VERIFY_CONTAINS(rig.reasonOf(rig.submit({"--gpu-mem", "76Gi", "--", "true"})), "GPU 0 has 74 GiB left");
        const QString alone = rig.submit({"--gpus", "1", "--", "true"});
        VERIFY_CONTAINS(rig.reasonOf(alone), "pitwall ignore --memory 0");
        rig.output({"ignore", "--memory", "0"});
        QCOMPARE(rig.finished(alone)["state"], "succeeded");
        QCOMPARE(rig.device(0)["unexplained_memory_bytes"], 6 * gib);
    }

    void xidsThatNeedNoResetLeaveTheCardInService() {
        const GpuRig rig;
        rig.setCards({rig.card(0), rig.card(1), rig.card(2, {{"recovery_action", 0}})});
        rig.output({"config", "--record", "always"});
        QJsonArray harmless{37,  38,  44,  66,  67,  93, 106, 107, 121, 137, 141, 152, 153,
                            157, 160, 161, 162, 163, 8,  11,  25,  60,  80,  88,  89,  139};
        for (const auto& [first, last] : {std::pair(39, 41), {70, 72}, {75, 77}, {82, 86}, {96, 105}, {126, 135}}) {
            for (int xid = first; xid <= last; ++xid)
                harmless.append(xid);
        }
        // The catalogue has no plain answer for 145, so the driver's counts where there is one.
        rig.setCards({rig.card(0, {{"xids", harmless}}), rig.card(1, {{"xids", QJsonArray{145}}}),
                      rig.card(2, {{"xids", QJsonArray{145}}, {"recovery_action", 0}})});
        QCOMPARE(rig.list("events").size(), harmless.size() + 2);
        QCOMPARE(rig.told(cuda, {"--gpus", "2"}), rig.uuid(0) + ',' + rig.uuid(2));
    }

    void aContainedMemoryErrorIsNoQuarantine() {
        const GpuRig rig;
        rig.setCards({rig.card(0, {{"uncorrected", 0}})});
        rig.output({"config", "--record", "always"});
        rig.setCards({rig.card(0, {{"uncorrected", 1}, {"xids", QJsonArray{94}}})});
        QCOMPARE(rig.device(0)["health"], "degraded");
        rig.output({"engine", "stop"});
        QCOMPARE(rig.told(cuda, {"--gpus", "1"}), "0");
        rig.output({"engine", "stop"});
        rig.setCards({rig.card(0, {{"uncorrected", 2}})});
        QCOMPARE(rig.device(0)["health"], "faulty");
    }

    void theDriverIsLetGoForAResetAndTakenBack() {
        const GpuRig rig;
        const auto isOpen = [&] {
            const QByteArray calls = fileContent(rig.path("driver-calls"));
            return calls.count("init") > calls.count("shutdown");
        };
        rig.setCards({rig.card(0)});
        rig.output({"config", "--record", "always"});
        rig.setCards({rig.card(0, {{"xids", QJsonArray{119}}})});
        const QString id = rig.submit({"--gpus", "1", "--", "true"});
        VERIFY_CONTAINS(rig.reasonOf(id), "pitwall driver release");
        QVERIFY(isOpen());

        rig.output({"driver", "release"});
        QVERIFY(!isOpen());
        rig.output({"engine", "stop"});
        EVENTUALLY(rig.reasonOf(id).contains("has let go"));
        QVERIFY(rig.device(0)["temperature_c"].isNull() && !isOpen());
        QCOMPARE(rig.list("events").size(), 1);
        rig.output({"return", "0"});
        QCOMPARE(rig.finished(id)["state"], "succeeded");

        rig.output({"driver", "release", "--for", "0.5"});
        rig.setCards({rig.card(0, {{"slices", QJsonArray{QJsonObject{{"uuid", "MIG-" + rig.uuid(1)}}}}})});
        EVENTUALLY(rig.list("devices").size() == 2 && rig.device(1)["schedulable"].toBool());
    }

    void whatTheDriverAsksForHoldsJobsUntilItIsDone_data() {
        QTest::addColumn<QJsonObject>("before");
        QTest::addColumn<QJsonObject>("after");
        QTest::addColumn<QString>("remedy");
        QTest::newRow("reset") << QJsonObject{{"recovery_action", 1}} << QJsonObject{{"recovery_action", 0}}
                               << "nvidia-smi -r -i 0";
        QTest::newRow("reboot") << QJsonObject{{"recovery_action", 2}} << QJsonObject{{"recovery_action", 0}}
                                << "Reboot";
        QTest::newRow("fabric") << QJsonObject{{"fabric", 1}} << QJsonObject{{"fabric", 3}} << "nvidia-fabricmanager";
        QTest::newRow("fabric failed") << QJsonObject{{"fabric", 3}, {"fabric_status", 999}}
                                       << QJsonObject{{"fabric", 3}} << "nvidia-fabricmanager";
    }
    void whatTheDriverAsksForHoldsJobsUntilItIsDone() {
        QFETCH(QJsonObject, before);
        QFETCH(QJsonObject, after);
        QFETCH(QString, remedy);
        const GpuRig rig;
        rig.setCards({rig.card(0, before)});
        const QString id = rig.submit({"--gpus", "1", "--", "true"});
        VERIFY_CONTAINS(rig.reasonOf(id), remedy);
        QCOMPARE(rig.pitwall({"doctor"}).status, 1);
        QCOMPARE(rig.told("ran", {}), "ran");
        rig.output({"engine", "stop"});
        rig.setCards({rig.card(0, after)});
        QCOMPARE(rig.finished(id)["state"], "succeeded");
    }

    void unifiedMemoryIsOneBudgetWithTheHosts() {
        const GpuRig rig;
        rig.setCards(
            {rig.card(0, {{"name", "NVIDIA GB10"}, {"total", {}}, {"processes", QJsonArray{process(1, 64, "G")}}})});
        rig.output({"config", "--memory", "1000Mi"});
        QCOMPARE(rig.device(0)["memory_used_bytes"], 64 << 20);
        QVERIFY(rig.device(0)["memory_total_bytes"].toDouble() > gib);
        VERIFY_CONTAINS(rig.refusal({"--gpu-mem", "900G"}), "that large");
        rig.hold({"--gpu-mem", "300Mi"});
        QCOMPARE(rig.told(cuda, {"--gpu-mem", "300Mi", "--mem", "400Mi"}), "0");
        VERIFY_CONTAINS(rig.reasonOf(rig.submit({"--mem", "800Mi", "--", "true"})), "700 MiB unreserved");
        QCOMPARE(rig.state(rig.submit({"--gpu-mem", "400Mi", "--mem", "400Mi", "--", "true"})), "queued");
    }

    void inAContainerTheDriversPidsNameNobody() {
        const GpuRig rig;
        if (rig.run("/usr/bin/unshare", {"-pf", "--mount-proc", "true"}).status != 0)
            QSKIP("this user may make no PID namespace");
        // Strangers on the host get the numbers of a CPU job's process, and of one that has only loaded CUDA.
        rig.setCards({rig.card(0, {{"processes", QJsonArray{process(1'111'111, 20'000), process(2'222'222, 9)}}})});
        const QString script = "p=$0; LD_PRELOAD=libcuda.so.1 sleep 300 & other=$!\n"
                               "job=$($p run -- sh -c 'echo $$; exec sleep 300')\n"
                               "until pid=$($p logs $job); [ -n \"$pid\" ]; do sleep 0.05; done\n"
                               "sed -i \"s/1111111/$pid/; s/2222222/$other/\" $FAKE_DRIVER\n"
                               "$p devices; $p end $other; kill -0 $other && echo alive; $p engine stop --kill";
        const Outcome outcome =
            rig.run("/usr/bin/unshare", {"-pf", "--mount-proc", "sh", "-c", script, program("pitwall")});
        VERIFY_CONTAINS(outcome.out, "is used by a process (owner unknown");
        VERIFY_CONTAINS(outcome.out, "and 1 more");
        VERIFY_CONTAINS(outcome.out, "alive");
    }

    void aWaitingJobNamesTheHolderAndNotItsUnseenProcess() {
        const GpuRig rig;
        rig.setCards({rig.card(0)});
        const QString holder = rig.hold({"--gpus", "1"});
        rig.setCards({rig.card(0, {{"processes", QJsonArray{process(5'000'000, 100)}}})});
        QCOMPARE(rig.reasonOf(rig.submit({"--gpus", "1", "--", "true"})),
                 "Needs 1 GPU, 0 free; job " + holder + " holds 1.");
    }

    void activityIsReadWhereTheDriverHasIt() {
        const GpuRig rig;
        rig.setCards({rig.card(0, {{"gpm", QJsonObject{{"2", 81}, {"5", 40}, {"20", 1}, {"21", 2}}}}),
                      rig.card(1, {{"pcie_kib", 512}, {"nvlink_kib_per_ms", 1000}}), rig.card(2)});
        EVENTUALLY_EQUAL(rig.device(0)["sm_activity_percent"], 81);
        QCOMPARE(rig.device(0)["tensor_activity_percent"], 40);
        QCOMPARE(rig.device(0)["pcie_bytes_per_s"], 3 << 20);
        QVERIFY(rig.device(0)["nvlink_bytes_per_s"].isNull() && rig.device(1)["sm_activity_percent"].isNull());
        QCOMPARE(rig.device(1)["pcie_bytes_per_s"], 1 << 20);
        EVENTUALLY(std::abs(rig.device(1)["nvlink_bytes_per_s"].toDouble() / 2.048e9 - 1) < 0.1);
        QCOMPARE(rig.output({"history", "--since", "1m", "--json"}).count("\"metric\": \"pcie_bytes_per_s\""), 2);
    }

    void aCardThatIsSomeoneElsesIsNoFault() {
        const GpuRig rig;
        rig.setCards({rig.card(0, {{"error", 4}}), rig.card(1)});
        QCOMPARE(rig.device(0)["health"], "unknown");
        QVERIFY(rig.list("events").isEmpty());
        QCOMPARE(rig.told(cuda, {"--gpus", "1"}), rig.uuid(1));
        VERIFY_CONTAINS(rig.refusal({"--gpus", "2"}), "pool has 1");
    }

    void migWithNoSlicesYetMakesIndicesUnsafe() {
        const GpuRig rig;
        rig.setCards({rig.card(0, {{"slices", QJsonArray()}}), rig.card(1)});
        QCOMPARE(rig.told(cuda, {"--gpus", "1"}), rig.uuid(1));
    }

    void aSlicesXidGoesToItsJob() {
        const GpuRig rig;
        const QJsonArray slices{QJsonObject{{"uuid", "MIG-" + rig.uuid(1)}, {"instance", 5}},
                                QJsonObject{{"uuid", "MIG-" + rig.uuid(2)}, {"instance", 6}}};
        rig.setCards({rig.card(0, {{"slices", slices}})});
        const QStringList ids =
            rig.submitAll({"--gpus", "1", "--sweep", "n=1,2", "--shell", "--", rig.gate() + "; exit {n}"});
        EVENTUALLY_EQUAL(rig.state(ids[1]), "running");
        rig.setCards({rig.card(0, {{"slices", slices}, {"xids", QJsonArray{31}}, {"xid_instance", 6}})});
        rig.openGate();
        QCOMPARE(rig.finished(ids[0])["cause_kind"], "exit_status");
        QCOMPARE(rig.finished(ids[1])["cause_kind"], "gpu_program_fault");
    }

    void olderAndNewerCardsGiveTheSameReadings() {
        const GpuRig rig;
        rig.setCards({rig.card(0, {{"slowdown_temperature", {}}, {"margin", 53}}), rig.card(1, {{"retiring", 1}})});
        QCOMPARE(rig.device(0)["slowdown_temperature_c"], 87);
        QCOMPARE(rig.device(1)["health"], "degraded");
    }
};

PITWALL_SUITE(NvidiaRulesTest, engine)
#include "nvidia_rules_test.moc"
