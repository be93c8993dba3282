#include "tests/support/sandbox.h"

#include <csignal>

using namespace pitwall;
using namespace pitwall::test;

/// Trouble on Pitwall's side fails no job.
class OwnTroubleTest : public QObject {
    Q_OBJECT

    /// Starts the engine from a shell that has run `setup`.
    static void startUnder(const Sandbox& box, const QString& setup, const QString& pitwall = program("pitwall")) {
        QCOMPARE(box.run("/bin/bash", {"-c", setup + " \"$0\" config --record always", pitwall}).err, "");
    }

private slots:
    void removedFoldersAreMadeAgain() {
        const Sandbox box("gpu:1");
        const QString running = box.submit({"--gpus", "1", "--shell", "--", "echo a; " + box.gate() + "; echo b"});
        box.submitAll({"--gpus", "1", "--sweep", "n=1..9", "--", "echo", "{n}"});
        EVENTUALLY_EQUAL(box.log(running), "a\n");
        QVERIFY(QDir(textOf(box.paths().logDirectory())).removeRecursively());
        QVERIFY(QDir(textOf(box.paths().recordDirectory())).removeRecursively());
        box.openGate();
        box.output({"wait", running, "s2"});
        QCOMPARE(box.log(running), "b\n");
        QCOMPARE(box.log("10"), "9\n");
    }

    void whatCannotBeRepairedKeepsJobsWaitingUnderOneFault() {
        const Sandbox box("gpu:4");
        box.submitAll({"--hold", "--gpus", "1", "--sweep", "n=1..20", "--shell", "--", "echo {n} >>ran"});
        const QString logs = textOf(box.paths().logDirectory());
        QVERIFY(QDir(logs).removeRecursively());
        writeFile(logs, "in the way");
        box.output({"release", "s1"});
        EVENTUALLY(box.field("20", "waiting_reason").contains("Cannot write the log"));
        QVERIFY(QFile::remove(logs));
        box.output({"wait", "s1"});
        QCOMPARE(fileContent(box.path("ran")).count('\n'), 20);
        QCOMPARE(box.job("1")["attempt"], 1);
        const auto faults = box.events("cannot_start_jobs");
        QCOMPARE(faults.size(), 1);
        QCOMPARE(faults[0]["severity"], "fault");
        VERIFY_CONTAINS(faults[0]["next_step"].toString(), "permissions");
    }

    void theProgramsFolderMayGo() {
        const Sandbox box;
        QVERIFY(QDir().mkpath(box.path("old")));
        for (const QString name : {"pitwall", "pitwall-engine", "pitwall-supervisor", "pitwall-nvml"})
            QVERIFY(QFile::copy(program(name), box.path("old/" + name)));
        startUnder(box, "", box.path("old/pitwall"));
        QVERIFY(QDir(box.path("old")).removeRecursively());
        QCOMPARE(box.log(box.submit({"--wait", "--shell", "--", "cat /proc/$PPID/comm"})), "pitwall-supervi\n");
    }

    void withFewDescriptorsFewerJobsRun() {
        const Sandbox box;
        startUnder(box, "ulimit -n 60;");
        box.submitAll({"--cpu", "0.01", "--sweep", "n=1..60", "--shell", "--", box.gate() + "; : {n}"});
        EVENTUALLY(box.field("60", "waiting_reason").contains("may open only 60 files"));
        EVENTUALLY_EQUAL(box.events("cannot_start_jobs").size(), 1);
        box.openGate();
        box.output({"wait", "s1"});
    }

    void aJobGetsItsSubmittersLimitsOrAWarning() {
        const Sandbox box;
        startUnder(box, "ulimit -St 600; ulimit -f 900000;");
        const Outcome said =
            box.run("/bin/bash", {"-c", "ulimit -Su 777; nice -n 3 \"$0\" run --wait --shell -- \"$1\"",
                                  program("pitwall"), "echo $(ulimit -t) $(ulimit -u) $(nice)"});
        VERIFY_CONTAINS(said.err, "cannot have your ulimit -f");
        QCOMPARE(box.log("1"), box.run("/bin/bash", {"-c", "echo $(ulimit -t) 777 $(nice -n 3 nice)"}).out);
    }

    void aSuspendedEngineIsNamed() {
        const Sandbox box;
        startUnder(box, "");
        const int engine = box.enginePid();
        sendSignal(engine, SIGSTOP);
        const auto listing = box.start(program("pitwall"), {"jobs"});
        const Outcome doctor = box.pitwall({"doctor"});
        QByteArray said;
        const bool spoke =
            QTest::qWaitFor([&] { return (said += listing->readAllStandardError()).contains("CONT"); }, patienceMs);
        sendSignal(engine, SIGCONT);
        QVERIFY(spoke);
        QCOMPARE(doctor.status, 1);
        VERIFY_CONTAINS(doctor.out, QString("kill -CONT %1").arg(engine));
        QVERIFY(listing->waitForFinished(patienceMs));
        QCOMPARE(listing->exitCode(), 0);
    }

    void aSuspendedSupervisorIsContinuedAndNamed() {
        const Sandbox box;
        const QString id = box.submit({"--shell", "--", "echo pid $PPID; exec sleep 300"});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 1);
        const int supervisor = box.pidsIn(id).at(0);
        sendSignal(supervisor, SIGSTOP);
        VERIFY_CONTAINS(box.pitwall({"kill", id}).err, QString("process %1, was suspended").arg(supervisor));
        QCOMPARE(box.events("supervisor_stalled").size(), 1);
    }

    void aRenamedHostFindsItsJobs() {
        const Sandbox box;
        if (box.run("/usr/bin/unshare", {"-u", "true"}).status != 0)
            QSKIP("A host name of its own takes root.");
        const QString script = R"(name() { echo "$1" >/proc/sys/kernel/hostname; }
            name laptop; "$0" run --name kept -- sleep 300; name laptop.local; "$0" jobs; "$0" engine stop --kill)";
        VERIFY_CONTAINS(box.run("/usr/bin/unshare", {"-u", "bash", "-c", script, program("pitwall")}).out, "kept");
        // Here it could as well be another host's, so it is only pointed out.
        VERIFY_CONTAINS(box.pitwall({"jobs"}).err, "also holds host-laptop.");
    }

    void aFilePastTheLimitsIsRefusedBeforeItIsExpanded() {
        const Sandbox box;
        const QByteArray entry = R"({"command": "true", "sweep": {"i": "1..500000"}},)";
        VERIFY_CONTAINS(box.pitwall({"run", "--file", writeFile(box.path("a"), '[' + entry.repeated(9000) + ']')}).err,
                        "more runs than the queue's limit");
    }
};

PITWALL_SUITE(OwnTroubleTest, engine)
#include "own_trouble_test.moc"
