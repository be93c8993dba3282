#include "tests/support/sandbox.h"

#include <csignal>

using namespace pitwall;
using namespace pitwall::test;

class StoppingTest : public QObject {
    Q_OBJECT

    static QString saver(const QString& signal = "SIGTERM") {
        return PITWALL_PYTHON " " PITWALL_SOURCE_DIR "/tests/support/saver.py " + signal;
    }

    static void verifySave(const Sandbox& box, const QString& id, const QString& state) {
        EVENTUALLY(box.log(id).contains("saving"));
        QCOMPARE(box.state(id), "stopping");
        box.openGate();
        QCOMPARE(box.finished(id)["state"], state);
        VERIFY_CONTAINS(box.log(id), "saved");
        QVERIFY(!box.log(id).contains("went on"));
        QVERIFY(!isRunning(box.pidsIn(id).at(0)));
    }

private slots:
    void theMainProgramAloneGetsTheFirstSignal_data() {
        QTest::addColumn<QString>("script");
        for (const char* script : {"%1", "%1; echo went on", "%1 2>&1 | tee log", "%1 &", "yes | %1 > >(tee log)",
                                   "sh -c '%1; echo went on'; echo went on", "timeout 1h %1; echo went on",
                                   "trap true EXIT; for i in 1 2; do %1; echo went on; done"})
            QTest::newRow(script) << QString(script).arg(saver());
    }

    void theMainProgramAloneGetsTheFirstSignal() {
        QFETCH(QString, script);
        const Sandbox box;
        const QString id = box.submit({"--grace", "1h", "--shell", "--", script});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 1);
        const auto killing = box.start(program("pitwall"), {"kill", id});
        verifySave(box, id, "killed");
    }

    void aTimeLimitUsesTheJobsSignalAndGrace() {
        const Sandbox box;
        const QString id = box.submit({"--time", "3s", "--stop-signal", "usr1", "--grace", "1h", "--shell", "--",
                                       saver("SIGUSR1") + "; echo went on"});
        verifySave(box, id, "failed");
        QCOMPARE(box.job(id)["cause_kind"], "time_limit");
        QCOMPARE(box.job(id)["stop_signal"], "SIGUSR1");
    }

    void aKillHasTheJobsGraceUnlessItNamesAnother() {
        const Sandbox box;
        const auto stubborn = [&](const QString& grace) {
            return box.submit({"--grace", grace, "--", program("unruly"), "ignore-term", "pid"});
        };
        const QStringList ids{stubborn("0"), stubborn("1h")};
        EVENTUALLY(box.pidsIn(ids[0]).size() == 1 && box.pidsIn(ids[1]).size() == 1);
        box.output({"kill", ids[0]});
        box.output({"kill", ids[1], "--grace", "0.1"});
        for (const QString& id : ids)
            QCOMPARE(box.job(id)["signal"], SIGKILL);
    }

    void aJobSavesWithoutItsSupervisorToo() {
        const Sandbox box;
        const QString id =
            box.submit({"--grace", "1h", "--shell", "--", "echo $PPID >parent; " + saver() + " | tee log"});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 1);
        sendSignal(fileContent(box.path("parent")).trimmed().toInt(), SIGKILL);
        const auto killing = box.start(program("pitwall"), {"kill", id});
        verifySave(box, id, "killed");
    }

    void aSignalReachesTheMainProgramAndTheJobGoesOn() {
        const Sandbox box;
        const QString id =
            box.submit({"--shell", "--", saver("SIGUSR2") + " | tee log; echo went on; " + box.gate("end")});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 1);
        QCOMPARE(box.pitwall({"signal", id, "USR3"}).status, 2);
        box.output({"signal", id, "USR2"});
        box.openGate();
        EVENTUALLY(box.log(id).endsWith("saved\n") || box.log(id).contains("died"));
        VERIFY_CONTAINS(box.log(id), "saved");
        QCOMPARE(box.state(id), "running");
        box.output({"kill", id});
        VERIFY_CONTAINS(box.pitwall({"signal", id, "USR2"}).err, "is not running");
    }

    void aShellThatTrapsASignalGetsIt() {
        const Sandbox box;
        const QString id =
            box.submit({"--shell", "--", "trap 'echo got' USR1; sleep 300 & echo pid $!; wait; wait; :"});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 1);
        box.output({"signal", id, "SIGUSR1"});
        EVENTUALLY(box.log(id).contains("got"));
        QVERIFY(isRunning(box.pidsIn(id).at(0)));
    }

    void aShellsForkDoesNotTakeItsSignal() {
        const Sandbox box;
        const QString id = box.submit({"--", "bash", "-c",
                                       "trap 'echo got' USR1; mkfifo never; (trap : USR1; echo ready; while :; do read "
                                       "<>never; done) & wait; wait"});
        EVENTUALLY(box.log(id) == "ready\n" && box.state(id) == "running");
        box.output({"signal", id, "USR1"});
        EVENTUALLY(box.log(id).contains("got"));
    }
};

PITWALL_SUITE(StoppingTest, engine)
#include "stopping_test.moc"
