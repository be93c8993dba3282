#include "tests/support/sandbox.h"

using namespace pitwall;
using namespace pitwall::test;

class RerunTest : public QObject {
    Q_OBJECT

    static QString rerun(const Sandbox& box, const QStringList& arguments) {
        return textOf(box.output(QStringList{"rerun"} + arguments)).simplified();
    }

private slots:
    void rerunningItsFailuresMakesASweepWhole() {
        const Sandbox box;
        box.submitAll({"--sweep", "n=1..3", "--shell", "--", "[ {n} = 1 ] || { [ -e fixed ] && " + box.gate() + "; }"});
        QCOMPARE(box.finished(box.submit({"--after", "s1", "--", "true"}))["state"], "skipped");
        QCOMPARE(box.pitwall({"wait", "s1"}).status, 1);
        QCOMPARE(rerun(box, {"2"}), "5");
        QCOMPARE(box.finished("5")["state"], "failed");

        writeFile(box.path("fixed"), {});
        QCOMPARE(rerun(box, {"--failed", "s1"}), "6 7");
        QCOMPARE(rerun(box, {"4"}), "8");
        QCOMPARE(box.job("8")["after"].toArray(), QJsonArray{"s1"});
        QCOMPARE(box.submit({"--after", "s1", "--", "true"}), "9");
        box.crashEngine();
        for (const char* dependant : {"8", "9"})
            VERIFY_CONTAINS(box.field(dependant, "waiting_reason"), "Waits for job 6");
        QCOMPARE(box.job("7")["sweep"], "s1");
        QCOMPARE(box.job("5")["rerun_as"], "7");

        box.openGate();
        box.output({"wait", "s1", "8", "9"});
        const QString table = textOf(box.output({"jobs"})).simplified();
        QVERIFY2(table.contains(QRegularExpression("s1 \\S+ succeeded .* 3 of 3 done\\. 4 ")), qPrintable(table));
        QVERIFY(!table.contains(" 6 "));
        QCOMPARE(box.state("2"), "failed");

        QCOMPARE(rerun(box, {"--wait", "s1"}), "10 11 12");
        QCOMPARE(box.job("10")["sweep"], box.job("12")["sweep"]);
        QVERIFY(box.job("10")["sweep"] != "s1");
        VERIFY_CONTAINS(box.pitwall({"clear", "s1"}).err, "cleared 6 jobs");
    }

    void aRerunFollowsTheRerunOfItsParentOrSaysThatItDoesNot() {
        const Sandbox box;
        box.submit({"--shell", "--", "[ -e fixed ] && " + box.gate()});
        box.finished(box.submit({"--after", "1", "--", "true"}));
        VERIFY_CONTAINS(box.pitwall({"rerun", "2"}).err, "does not wait for job 1");
        writeFile(box.path("fixed"), {});
        QCOMPARE(rerun(box, {"1"}), "4");
        QCOMPARE(box.job(rerun(box, {"2"}))["after"].toArray(), QJsonArray{"4"});
    }

    void aRetryAfterRunningOutOfASharedCardGetsAWholeOne() {
        const Sandbox box("gpu:1");
        const QStringList share{"--gpus", "1", "--gpu-mem", "1Gi", "--shell"};
        const QString neighbour = box.submit(share + QStringList{"--", box.gate()});
        const QString id =
            box.submit(share + QStringList{"--retries", "1", "--",
                                           "[ $PITWALL_ATTEMPT = 2 ] || { echo CUDA out of memory; exit 1; }; " +
                                               box.gate("end")});
        EVENTUALLY(box.field(id, "waiting_reason").startsWith("Needs 1 GPU, 0 free"));
        box.crashEngine();
        EVENTUALLY(box.field(id, "waiting_reason").startsWith("Needs 1 GPU, 0 free"));
        box.openGate();
        EVENTUALLY_EQUAL(box.state(id), "running");
        QCOMPARE(box.state(neighbour), "succeeded");
        QCOMPARE(box.state(box.submit(share + QStringList{"--", "true"})), "queued");
    }

    void aJobThatQueuesAJobDoesNotPassItsPlacementOn() {
        Sandbox box("gpu:4");
        box.environment.insert("CUDA_VISIBLE_DEVICES", "1,2,3");
        box.environment.remove("OMP_NUM_THREADS");
        const QString child = "echo $CUDA_VISIBLE_DEVICES ${PITWALL_PARAM_x-none} ${OMP_NUM_THREADS-none}";
        box.submit({"--wait", "--gpus", "1", "--cpu", "1", "--param", "x=1", "--", program("pitwall"), "run", "--wait",
                    "--gpus", "2", "--shell", "--", child});
        QCOMPARE(box.log("2"), "2,3 none none\n");
    }

    void threadsFollowTheCpusUnlessTheUserSetThem() {
        Sandbox box;
        box.environment.remove("OMP_NUM_THREADS");
        const auto threads = [&](const QStringList& options) {
            return box.log(box.submit(options + QStringList{"--wait", "--shell", "--", "echo $OMP_NUM_THREADS"}));
        };
        QCOMPARE(threads({}), "\n");
        QCOMPARE(threads({"--cpu", "0.5"}), "1\n");
        QCOMPARE(threads({"--cpu", "1", "--env", "OMP_NUM_THREADS=5"}), "5\n");
        box.environment.insert("OMP_NUM_THREADS", "7");
        QCOMPARE(threads({"--cpu", "1"}), "7\n");
    }
};

PITWALL_SUITE(RerunTest, engine)
#include "rerun_test.moc"
