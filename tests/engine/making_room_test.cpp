#include "tests/support/sandbox.h"

using namespace pitwall;
using namespace pitwall::test;

class MakingRoomTest : public QObject {
    Q_OBJECT

    /// It says how it was started, and on TERM takes until the gate "saved" to exit with 0.
    static QStringList saver(const Sandbox& box) {
        writeFile(box.path("saver"),
                  QString("#!/bin/sh\ntrap 'echo saving; %1; exit 0' TERM\necho \"started $*\"\n%2\n")
                      .arg(box.gate("saved"), box.gate())
                      .toUtf8(),
                  true);
        return {"--gpus", "1", "--grace", "1h", "--resume-args", "--from 'last one'", "--", "./saver"};
    }

private slots:
    void aPreemptedJobSavesAndComesBackWhateverCrashes() {
        const Sandbox box("gpu:1");
        const QString low = box.submit(QStringList{"--preemptible", "--retries", "1"} + saver(box));
        EVENTUALLY_EQUAL(box.log(low), "started \n");
        const QStringList urgent{"--gpus", "1", "--priority", "1", "--", "true"};
        QCOMPARE(QJsonDocument::fromJson(box.output(QStringList{"run", "--dry-run"} + urgent))["displaces"],
                 QJsonArray{low});
        const QString high = box.submit(urgent);
        EVENTUALLY(box.log(low).contains("saving"));
        box.crashEngine();
        QCOMPARE(box.state(high), "queued");
        box.openGate("saved");
        QCOMPARE(box.finished(high)["state"], "succeeded");
        EVENTUALLY(box.log(low).endsWith("--- attempt 2 ---\nstarted --from last one\n"));
        box.openGate();
        const QJsonObject job = box.finished(low);
        QCOMPARE(job["state"], "succeeded");
        QCOMPARE(job["preemptions"], 1);
        QCOMPARE(job["attempts"][0]["cause_kind"], "preempted");
        VERIFY_CONTAINS(job["attempts"][0]["cause"].toString(), "Gave way to job " + high);
    }

    void aRequeueByHandUsesUpNoRetryAndAKillIsFinal() {
        const Sandbox box("gpu:1");
        const QString failing =
            box.submit({"--retries", "1", "--shell", "--", "[ $PITWALL_ATTEMPT = 1 ] && exec sleep 999"});
        EVENTUALLY_EQUAL(box.state(failing), "running");
        box.output({"requeue", failing, "--hold"});
        EVENTUALLY_EQUAL(box.state(failing), "held");
        QCOMPARE(box.pitwall({"requeue", failing}).status, 1);
        box.output({"release", failing});
        QCOMPARE(box.finished(failing)["attempt"], 3);

        const QString id = box.submit(saver(box));
        EVENTUALLY_EQUAL(box.log(id), "started \n");
        box.output({"requeue", id});
        EVENTUALLY(box.log(id).contains("saving"));
        box.output({"kill", id, "--grace", "0"});
        QCOMPARE(box.finished(id)["cause_kind"], "killed");
        QCOMPARE(box.job(id)["attempt"], 1);
    }

    void aJobThatIsGivingWayCanBeHeld() {
        const Sandbox box("gpu:1");
        const QString low = box.submit(QStringList{"--preemptible"} + saver(box));
        EVENTUALLY_EQUAL(box.log(low), "started \n");
        box.submit({"--gpus", "1", "--priority", "1", "--", "true"});
        EVENTUALLY(box.log(low).contains("saving"));
        box.output({"hold", low});
        box.openGate("saved");
        EVENTUALLY_EQUAL(box.state(low), "held");
    }

    void aDoubtfulPlaceForResumeArgumentsIsNamed_data() {
        QTest::addColumn<QString>("script");
        QTest::addColumn<QString>("taker");
        QTest::newRow("a launcher's module") << "torchrun -m pkg.fit && python eval.py"
                                             << "torchrun -m pkg.fit";
        QTest::newRow("a launcher comes second") << "python prep.py && torchrun fit.py"
                                                 << "torchrun fit.py";
        QTest::newRow("a trainer's name") << "./train.sh && python eval.py"
                                          << "./train.sh";
        QTest::newRow("two alike") << "python a.py; python b.py"
                                   << "python a.py";
        QTest::newRow("a nested shell") << "cd . && bash -c 'python a.py'"
                                        << "bash -c 'python a.py'";
        QTest::newRow("no doubt") << "mkdir out && python a.py | tee out/log"
                                  << "";
    }
    void aDoubtfulPlaceForResumeArgumentsIsNamed() {
        QFETCH(QString, script);
        const Sandbox box;
        const QString said = box.pitwall({"run", "--hold", "--resume-args", "resume=1", "--shell", "--", script}).err;
        QTEST(said.section("go to the end of: ", 1).section(". If they", 0, 0), "taker");
    }

    void resumeArgumentsGoToAScriptsTrainer() {
        const Sandbox box;
        writeFile(box.path("fit.sh"), "echo \"got $*\"; false");
        const QString id = box.submit({"--retries", "1", "--param", "lr=a b", "--resume-args", "resume={lr}", "--shell",
                                       "--", "cd . && echo first && sh fit.sh x 2>&1 | tee out # a comment"});
        box.finished(id);
        QCOMPARE(box.log(id), "first\ngot x\n\n--- attempt 2 ---\nfirst\ngot x resume=a b\n");
    }

    void wasteIsReclaimedOnlyByTheSettingAndAfterAWarning() {
        const Sandbox box("gpu:2");
        const QString diverged = box.submit({"--gpus", "1", "--shell", "--", "echo step 1 loss nan; " + box.gate()});
        const QString sound = box.submit(
            {"--gpus", "1", "--shell", "--", "i=0; while :; do echo step $((i += 1)) loss 1; sleep 0.2; done"});
        EVENTUALLY(!box.events("loss_not_finite").isEmpty());
        QVERIFY(box.events("reclaim_ahead").isEmpty());
        box.output({"config", "--reclaim-after", "1s", "--reclaim-when", "needed"});
        EVENTUALLY(box.field(diverged, "warning").contains("will be ended"));
        QCOMPARE(box.state(diverged), "running");
        const QString waiting = box.submit({"--gpus", "1", "--", "true"});
        QCOMPARE(box.finished(waiting)["state"], "succeeded");
        QCOMPARE(box.state(diverged), "killed");
        QCOMPARE(box.field(diverged, "cause_kind"), "stalled");
        QCOMPARE(box.state(sound), "running");
    }

    void oneWaitingJobGetsOneCardBack() {
        const Sandbox box("gpu:3");
        box.output({"config", "--reclaim-after", "1s", "--reclaim-when", "needed", "--reclaim-by", "requeue"});
        const QStringList ids = box.submitAll(
            {"--gpus", "1", "--sweep", "n=1..3", "--shell", "--", "echo step {n} loss nan; " + box.gate()});
        for (const QString& id : ids)
            EVENTUALLY(box.field(id, "warning").contains("will be requeued"));
        const QString waiting = box.submit({"--gpus", "1", "--", "true"});
        QCOMPARE(box.finished(waiting)["state"], "succeeded");
        box.openGate();
        int attempts = 0;
        for (const QString& id : ids)
            attempts += box.finished(id)["attempt"].toInt();
        QCOMPARE(attempts, 4);
    }

    void onlyThePresentAttemptAndItsOwnLossAreJudged() {
        const Sandbox box("gpu:4");
        const auto start = [&](const QString& script) {
            return box.submit({"--gpus", "1", "--retries", "1", "--shell", "--", script});
        };
        const QString crash = "[ $PITWALL_ATTEMPT = 2 ] || { echo step 106 loss nan; exit 1; }; ";
        const QStringList sound{start(crash + "while :; do echo loading; sleep 0.2; done"), start(crash + "sleep 999"),
                                start("i=0; while :; do echo step $((i += 1)) loss 1 aux_loss nan; sleep 0.2; done")};
        EVENTUALLY(box.log(sound[0]).contains("loading") && box.log(sound[1]).contains("attempt 2"));
        box.output({"config", "--reclaim-after", "1s"});
        // The others have had longer to show the same.
        const QString hung = box.submit({"--gpus", "1", "--shell", "--", "echo step 1/9 loss 1; exec sleep 999"});
        QCOMPARE(box.finished(hung)["cause_kind"], "stalled");
        for (const QString& id : sound)
            QCOMPARE(box.state(id), "running");
    }

    void aJobThatKeepsIdlingIsRequeuedAndInTheEndEnded() {
        const Sandbox box;
        box.setCards({box.card(0), box.card(1, {{"utilization", 95}, {"milliwatts", 300'000}})});
        box.output({"config", "--reclaim-after", "1s", "--reclaim-by", "requeue"});
        const auto on = [&](const QString& card) {
            return box.submit({"--gpus", "1", "--env", "CUDA_VISIBLE_DEVICES=" + card, "--", "sleep", "999"});
        };
        const QString idle = on("0");
        const QString working = on("1");
        EVENTUALLY(box.job(idle)["attempt"].toInt() > 2);
        const QJsonObject job = box.finished(idle);
        QCOMPARE(job["attempt"], 4);
        VERIFY_CONTAINS(job["cause"].toString(), "idle on its GPUs");
        QCOMPARE(box.job(working)["attempt"], 1);
    }

    void aJobThatFallsSilentCountsAsHungUnlessItComputes() {
        const Sandbox box("gpu:1");
        box.output({"config", "--reclaim-after", "1s"});
        const QString busy = box.submit({"--shell", "--", "echo step 1/9 loss 1; while :; do :; done"});
        const QString id = box.submit({"--gpus", "1", "--shell", "--", "echo step 1/9 loss 1; exec sleep 999"});
        VERIFY_CONTAINS(box.finished(id)["cause"].toString(), "silent");
        QCOMPARE(box.state(busy), "running");
    }

    void aSweepHaltsWhenItsRunsBeginToFailAtOnce() {
        const Sandbox box;
        const QStringList ids = box.submitAll(
            {"--sweep", "n=1..9", "--max-parallel", "1", "--halt-in-a-row", "3", "--shell", "--", "[ {n} -le 2 ]"});
        QCOMPARE(box.pitwall({"wait", "s1"}).status, 1);
        QCOMPARE(box.state(ids[4]), "failed");
        QCOMPARE(box.state(ids[5]), "held");
    }
};

PITWALL_SUITE(MakingRoomTest, engine)
#include "making_room_test.moc"
