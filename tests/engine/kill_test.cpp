#include "tests/support/sandbox.h"

using namespace pitwall;
using namespace pitwall::test;

class KillTest : public QObject {
    Q_OBJECT

    static QString unruly(const QString& steps) { return program("unruly") + ' ' + steps; }

private slots:
    void endsEveryProcessHoweverItHides() {
        const Sandbox box;
        const QStringList tree{unruly("pid child pid child pid"), unruly("setsid orphan setsid orphan pid"),
                               unruly("ignore-term pid"), unruly("pid stop"),
                               unruly("orphan setsid clear-env ignore-term pid")};
        const QString id = box.submit({"--shell", "--", tree.join(" & ") + " & wait"});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 7);
        QCOMPARE(box.pitwall({"kill", id, "--grace", "0.3"}).status, 0);
        for (const int pid : box.pidsIn(id))
            QVERIFY(!isRunning(pid));
        QCOMPARE(box.state(id), "killed");
    }

    void aStoppedJobStillGetsToCleanUp() {
        const Sandbox box;
        const QString id =
            box.submit({"--shell", "--", "trap 'echo saved; exit 7' TERM; echo pid $$; kill -STOP $$; sleep 300"});
        EVENTUALLY(fileContent(QString("/proc/%1/stat").arg(box.pidsIn(id).value(0))).contains(") T"));
        box.pitwall({"kill", id, "--grace", "1h"});
        VERIFY_CONTAINS(box.log(id), "saved");
        QCOMPARE(box.job(id)["exit_code"], 7);
        QCOMPARE(box.state(id), "killed");
    }

    void theCardIsKeptUntilTheLastProcessIsGone() {
        const Sandbox box("gpu:1");
        const QString id =
            box.submit({"--gpus", "1", "--", program("unruly"), "child", "setsid", "ignore-term", "pid"});
        const QString next = box.submit({"--gpus", "1", "--", "true"});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 1);
        const auto patient = box.start(program("pitwall"), {"kill", id, "--grace", "1h"});
        EVENTUALLY_EQUAL(box.state(id), "stopping");
        QCOMPARE(box.state(next), "queued");

        box.pitwall({"kill", id, "--grace", "0"});
        QCOMPARE(box.job(id)["gpu_memory_returned"], true);
        QCOMPARE(box.finished(next)["state"], "succeeded");
        QVERIFY(patient->waitForFinished(patienceMs));
    }

    void stragglersOfAFinishedJobAreCleanedUp() {
        const Sandbox box;
        const QString id = box.submit({"--", program("unruly"), "orphan", "setsid", "pid"});
        QCOMPARE(box.finished(id)["state"], "succeeded");
        QVERIFY(!isRunning(box.pidsIn(id).at(0)));
    }

    void oneUnknownIdRefusesTheWholeKill() {
        const Sandbox box("gpu:1");
        const QStringList ids = box.submitAll({"--gpus", "1", "--sweep", "n=1..3", "--", program("unruly")});
        QCOMPARE(box.pitwall({"kill", ids[2], "99"}).status, 2);
        QCOMPARE(box.state(ids[2]), "queued");
        QCOMPARE(box.pitwall({"kill", box.field(ids[0], "sweep")}).status, 0);
        QCOMPARE(box.state(ids[1]), "killed");
        QVERIFY(box.job(ids[1])["started_at"].isNull());
    }

    void aTimeLimitEndsTheJobAndSaysSo() {
        const Sandbox box;
        const QJsonObject job = box.finished(box.submit({"--time", "0.2", "--", program("unruly")}));
        QCOMPARE(job["state"], "failed");
        QCOMPARE(job["cause_kind"], "time_limit");
    }

    void aMemoryLimitCountsTheWholeTree() {
        const Sandbox box;
        const QString hog = unruly("memory=70");
        const QJsonObject job =
            box.finished(box.submit({"--mem-limit", "150Mi", "--shell", "--", hog + " & " + hog + " & " + hog}));
        QCOMPARE(job["cause_kind"], "memory_limit");
        VERIFY_CONTAINS(job["cause"].toString(), "memory limit of 150 MiB");
    }

    void aMemoryLimitCountsSharedPagesOnce() {
        const Sandbox box;
        const QString id = box.submit({"--mem-limit", "200Mi", "--time", "1.5", "--", program("unruly"), "memory=100",
                                       "child", "child", "child"});
        QCOMPARE(box.finished(id)["cause_kind"], "time_limit");
    }

    void aLookThatWasHeldUpDoesNotLeaveTheJobUnwatched() {
        Sandbox box;
        box.environment.insert("LD_PRELOAD", program("../tests/driver-proc/libslow.so.1"));
        const QString lateHog = "sleep 1; timeout 8 " + unruly("memory=100");
        QCOMPARE(box.finished(box.submit({"--mem-limit", "50Mi", "--shell", "--", lateHog}))["cause_kind"],
                 "memory_limit");
    }

    void aCpuLimitHoldsTheJobToItsShare() {
        const Sandbox box;
        bool measured = false;
        const double cpus = box.log(box.submit({"--wait", "--cpu-limit", "100m", "--", program("unruly"), "burn"}))
                                .trimmed()
                                .toDouble(&measured);
        QVERIFY2(measured, qPrintable(QString::number(cpus)));
        QVERIFY2(cpus < 0.3, qPrintable(QString::number(cpus)));
    }
};

PITWALL_SUITE(KillTest, engine)
#include "kill_test.moc"
