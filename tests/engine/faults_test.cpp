#include "core/client/client.h"
#include "core/process/attempt_record.h"
#include "core/process/process_table.h"
#include "core/protocol/engine_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/store/store.h"
#include "core/system/unix_socket.h"
#include "tests/support/sandbox.h"

#include <sched.h>
#include <sys/mount.h>

using namespace pitwall;
using namespace pitwall::test;

namespace {

/// 16 MiB that only this process and its children see.
struct SmallDisk : QTemporaryDir {
    const bool isMounted = unshare(CLONE_NEWNS) == 0 &&
                           mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                           mount("tmpfs", qPrintable(path()), "tmpfs", 0, "size=16m,mode=700") == 0;

    ~SmallDisk() { umount2(qPrintable(path()), MNT_DETACH); }
};

} // namespace

class FaultsTest : public QObject {
    Q_OBJECT

private slots:
    void eachStoreWriteFailsInTurn() {
        int refusals = 0;
        for (int write = 1;; ++write) {
            Sandbox box;
            box.pitwall({"jobs"});
            box.pitwall({"engine", "stop"});
            box.environment.insert("LD_PRELOAD", program("../tests/driver-writes/libfailing.so.1"));

            box.environment.insert("FAIL_WRITE", QString::number(write));
            box.environment.insert("FAILED_WRITE", box.path("failed"));

            const Outcome outcome = box.pitwall({"run", "--wait", "--shell", "--", "echo ran >>runs"});
            box.pitwall({"engine", "stop", "--wait"});
            if (outcome.status == 0) {
                QCOMPARE(box.finished("1")["state"], "succeeded");
                QCOMPARE(fileContent(box.path("runs")), "ran\n");
            } else {
                ++refusals;
                VERIFY_CONTAINS(outcome.err, "Cannot use the database");
                QVERIFY2(box.list("jobs").isEmpty(), qPrintable(QString::number(write)));
                QVERIFY2(!QFile::exists(box.path("runs")), qPrintable(QString::number(write)));
            }
            if (!QFile::exists(box.path("failed")))
                break;
        }
        QVERIFY(refusals > 0);
    }

    void anEngineThatCannotSaveItsKillsDoesNotStop() {
        const SmallDisk disk;
        if (!disk.isMounted)
            QSKIP("Mounting a small disk takes root.");
        Sandbox box;
        box.environment.insert("PITWALL_HOME", disk.path());
        const QString held = box.submit({"--hold", "--", "true"});
        box.run("/bin/cp", {"/dev/zero", disk.filePath("ballast")});

        VERIFY_CONTAINS(box.pitwall({"engine", "stop", "--kill"}).err, "could not be saved");
        QVERIFY(QFile::remove(disk.filePath("ballast")));
        QCOMPARE(box.pitwall({"engine", "stop", "--kill"}).status, 0);
        QCOMPARE(box.state(held), "killed");
    }

    void aJobThatFillsTheDiskCanBeKilledAndTheQueueThenGoesOn() {
        const SmallDisk disk;
        if (!disk.isMounted)
            QSKIP("Mounting a small disk takes root.");
        Sandbox box("gpu:1");
        box.environment.insert("PITWALL_HOME", disk.path());
        const QString hog = box.submit(
            {"--gpus", "1", "--shell", "--", box.gate() + "; head -c 50M /dev/zero; touch full; " + box.gate("never")});
        const QString next = box.submit({"--gpus", "1", "--shell", "--", "echo ran >>runs"});
        box.openGate();
        EVENTUALLY(QFile::exists(box.path("full")));

        VERIFY_CONTAINS(box.pitwall({"run", "--", "true"}).err, "disk is full");
        VERIFY_CONTAINS(box.pitwall({"kill", hog}).err, "could not be saved");
        EVENTUALLY_EQUAL(box.state(hog), "killed");
        QVERIFY(!QFile::exists(box.path("runs")));
        QVERIFY(QFile::remove(box.field(hog, "log_path")));
        QCOMPARE(box.finished(next)["state"], "succeeded");
        QCOMPARE(fileContent(box.path("runs")), "ran\n");
        QCOMPARE(box.list("jobs").size(), 2);
        VERIFY_CONTAINS(box.field(hog, "warning"), "of its output could not be written");
    }

    void clearWorksOnAFullDisk() {
        for (const QStringList& which : {QStringList{"1"}, QStringList{"--older-than", "0"}}) {
            const SmallDisk disk;
            if (!disk.isMounted)
                QSKIP("Mounting a small disk takes root.");
            Sandbox box;
            box.environment.insert("PITWALL_HOME", disk.path());
            const QString hog = box.submit({"--shell", "--", box.gate() + "; head -c 50M /dev/zero"});
            box.openGate();
            EVENTUALLY_EQUAL(box.state(hog), "succeeded");
            VERIFY_CONTAINS(box.pitwall(QStringList{"clear"} + which).err, "cleared 1 job\n");
            QCOMPARE(box.finished(box.submit({"--", "true"}))["state"], "succeeded");
        }
    }

    void afterARebootAProcessWithTheSamePidIsLeftAlone() {
        const Sandbox box;
        box.submit({"--hold", "--", "true"});
        box.pitwall({"engine", "stop"});
        const auto bystander = box.start(program("unruly"), {});
        QVERIFY(bystander->waitForStarted());
        const ProcessInfo same = readProcess(static_cast<int>(bystander->processId())).value();
        writeFile(textOf(box.paths().runRecord(JobId{1}, 1)),
                  frameText(AttemptRecord{RunPhase::Running, same.pid, same.pid, same.startTicks}).c_str());
        {
            Store store(box.paths().database());
            JobRecord job = store.job(JobId{1}).value();
            job.state = JobState::Running;
            job.editDetail().run =
                AttemptHandle{.supervisorAddress = "@gone", .token = "old", .bootId = "an earlier boot"};
            store.updateJob(job);
        }
        box.pitwall({"kill", "1", "--grace", "0"});
        VERIFY_CONTAINS(box.field("1", "cause"), "The machine restarted");
        QVERIFY(isRunning(same.pid));
        bystander->kill();
        bystander->waitForFinished();
    }

    void theProgramsAreReplacedWhileAJobRuns() {
        const Sandbox box("gpu:1");
        const auto install = [&] {
            box.run("/usr/bin/install",
                    {"-Dt", "opt", program("pitwall"), program("pitwall-engine"), program("pitwall-supervisor")});
        };
        const auto installed = [&](const QStringList& arguments) {
            return box.run(box.path("opt/pitwall"), arguments);
        };
        install();
        installed({"run", "--gpus", "1", "--shell", "--", box.gate() + "; exit 7"});
        install();
        QCOMPARE(installed({"run", "--wait", "--", "true"}).status, 0);
        installed({"engine", "stop"});
        box.openGate();
        VERIFY_CONTAINS(installed({"wait", "1"}).err, "status 7");
    }

    void neitherADeafClientNorAFloodedLogHoldsUpTheQueue() {
        const Sandbox box("gpu:64");
        const QString flood = box.submit({"--cpu", "0.1", "--shell", "--", "head -c 300M /dev/zero; " + box.gate()});
        const Fd deaf = connectTo(box.paths().socket);
        sendAll(deaf.get(), frameText(Hello{}) + frameText(WatchRequest{}));
        box.submitAll({"--hold", "--sweep", "n=1..3000", "--", "true"});

        QCOMPARE(box.pitwall({"run", "--wait", "--gpus", "1", "--", "true"}).status, 0);
        QCOMPARE(box.pitwall({"kill", flood}).status, 0);
        QCOMPARE(box.state(flood), "killed");
    }
};

PITWALL_SUITE(FaultsTest, engine)
#include "faults_test.moc"
