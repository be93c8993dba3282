#include "tests/clusters/cluster_rig.h"
#include "tests/ui/window_rig.h"

#include <QComboBox>

using namespace pitwall;
using namespace pitwall::test;

/// Slurm with accounting, QOS, pre-emption and limits. It forgets a finished job within seconds.
class SlurmSiteTest : public QObject {
    Q_OBJECT

    static QStringList causeKindsOf(const QJsonObject& job) {
        QStringList kinds;
        for (const auto attempt : job["attempts"].toArray())
            kinds += attempt.toObject()["cause_kind"].toString("none");
        return kinds;
    }

private slots:
    void theSitesOptionsReachSlurm() {
        ClusterRig rig;
        rig.native("scontrol create reservationname=ours nodes=n2 users=root starttime=now duration=10");
        const auto unreserve = qScopeGuard([&] { rig.native("scontrol delete reservation=ours"); });
        rig.addTarget(
            {"--qos", "small", "--clusters", "test", "--gpu-option", "gpus", "--log-dir", rig.path("my logs")});
        const QString text = "a b;'c' \"d\" $(touch pwned) #e";
        const QString show =
            "scontrol show job $SLURM_JOB_ID | grep -E 'QOS=|Features=|Reservation=|TresPer|MailUser='";
        const QString id =
            rig.launchScript(show, {"--qos", "high", "--account", "lab", "--constraint", "[fast|slow]", "--reservation",
                                    "ours", "--gpus", "2", "--sbatch=--mail-user=" + text, "--sbatch=--mail-type END"});
        QCOMPARE(rig.finished(id)["nodes"].toArray(), QJsonArray{"n2"});
        for (const QString& part : QStringList{"Account=lab QOS=high", "Features=[fast|slow]", "Reservation=ours",
                                               "TresPerJob=gres:gpu:2", "MailUser=" + text})
            VERIFY_CONTAINS(rig.log(id), part);
        QCOMPARE(rig.native("cat my\\ logs/*/0.log"), rig.log(id).trimmed());

        const QString usual = rig.launchScript("echo $SLURM_JOB_QOS $SLURM_TIME_FORMAT");
        rig.environment.insert("SBATCH_QOS", "normal");
        const QString inherited = rig.launchScript("echo $SLURM_JOB_QOS");
        EVENTUALLY_EQUAL(rig.log(usual) + rig.log(inherited), "small\nnormal\n");
        VERIFY_CONTAINS(rig.pitwall({"run", "--on", "far", "--qos", "closed", "--", "true"}).err, "--qos: ");
        VERIFY_CONTAINS(rig.pitwall({"run", "--on", "far", "--clusters", "west", "--", "true"}).err, "add one with");
    }

    void theFormOffersWhatTheUserHasAndShowsAPastedScript() {
        ClusterRig box;
        box.addTarget();
        WindowRig rig(box);
        rig.click("launchJob");
        rig.fill("cwd", box.path());
        rig.find<QComboBox>("on")->setCurrentText("far");
        const auto* form = QApplication::activeModalWidget();
        const auto choices = [&](const char* field) {
            QStringList all;
            for (int index = 1; index < form->findChild<QComboBox*>(field)->count(); ++index)
                all += form->findChild<QComboBox*>(field)->itemText(index);
            return all.join(' ');
        };
        EVENTUALLY_EQUAL(choices("qos"), "high normal small");
        QCOMPARE(choices("account"), "lab root");
        QCOMPARE(choices("constraint"), "fast slow");

        rig.fill("command",
                 "#!/bin/sh\n#SBATCH -J pasted -G 2 -q high -a 3-4\necho $SLURM_JOB_QOS $SLURM_ARRAY_TASK_ID");
        QCOMPARE(form->findChild<QLineEdit*>("name")->text(), "pasted");
        QCOMPARE(form->findChild<QLineEdit*>("gpus")->text(), "2");
        EVENTUALLY(form->findChild<QPlainTextEdit*>("native")->toPlainText().contains("#SBATCH --requeue"));
        rig.click("launch");
        EVENTUALLY_EQUAL(box.log("1") + box.log("2"), "high 3\nhigh 4\n");
    }

    void aChainARetryAndAPreemptedJobFinishWithTheEngineStopped() {
        ClusterRig rig;
        rig.addTarget();
        const QString first = rig.launchScript(rig.gate() + "; echo a >>chain");
        const QString second = rig.launchScript("echo try $PITWALL_ATTEMPT; [ $PITWALL_ATTEMPT = 2 ] && echo b >>chain",
                                                {"--after", first, "--retries", "1"});
        const QString third = rig.launchScript("echo c >>chain", {"--after", second});
        const QString victim = rig.launchScript("trap 'echo saved; exit 0' TERM; echo run $PITWALL_ATTEMPT; "
                                                "[ $PITWALL_ATTEMPT = 2 ] || { sleep 600 & wait; }; touch done",
                                                {"--gpus", "4", "--requeue"});
        EVENTUALLY(!rig.field(third, "id_on_target").isEmpty() && rig.log(victim) == "run 1\n");
        rig.output({"engine", "stop"});

        rig.openGate();
        rig.native("sbatch --qos=high --gres=gpu:4 --wrap true");
        QTRY_VERIFY_WITH_TIMEOUT(rig.native("squeue -h -t all").isEmpty(), 4 * patienceMs);
        QVERIFY(!rig.engineIsRunning());
        QCOMPARE(fileContent(rig.path("chain")), "a\nb\nc\n");
        QVERIFY(QFile::exists(rig.path("done")));

        QCOMPARE(rig.pitwall({"wait", first, second, third, victim}).status, 0);
        QCOMPARE(causeKindsOf(rig.job(second)), (QStringList{"exit_status", "none"}));
        VERIFY_CONTAINS(rig.log(second), "try 1\n");
        VERIFY_CONTAINS(rig.log(second), "\n--- attempt 2 ---\ntry 2\n");
        QCOMPARE(causeKindsOf(rig.job(victim)), (QStringList{"preempted", "none"}));
        QCOMPARE(rig.job(victim)["preemptions"], 1);
        QCOMPARE(rig.job(second)["preemptions"], 0);
    }

    void aFailedParentReleasesNoChildEvenOnceSlurmHasForgottenIt() {
        ClusterRig rig;
        rig.intercept(
            "sbatch",
            R"sh([ "$1" = --parsable ] && [ -e $box/stall ] && { touch $box/stalled; while [ -e $box/stall ]; do sleep 0.1; done; })sh");
        rig.addTarget();
        const QString parent = rig.launchScript(rig.gate() + "; exit 1");
        const QString child = rig.launchScript("touch ran", {"--after", parent});
        const QString grandchild = rig.launchScript("touch ran", {"--after", child});
        EVENTUALLY(!rig.field(grandchild, "id_on_target").isEmpty());
        writeFile(rig.path("stall"), {});
        const QString late = rig.launchScript("touch ran", {"--after", parent});
        EVENTUALLY(QFile::exists(rig.path("stalled")));

        // The engine is out of the way while its last sbatch is still to arrive.
        const int engine = rig.enginePid();
        sendSignal(engine, SIGSTOP);
        auto resume = std::optional(qScopeGuard([engine] { sendSignal(engine, SIGCONT); }));
        rig.openGate();
        QTRY_VERIFY_WITH_TIMEOUT(rig.native("squeue -h -t all").isEmpty(), 3 * patienceMs);
        QFile::remove(rig.path("stall"));
        EVENTUALLY_EQUAL(rig.native("cat .pitwall/runs/*/0.attempts | grep skipped"), "skipped");
        resume.reset();

        for (const QString& id : {child, grandchild, late})
            QCOMPARE(rig.finished(id)["state"], "skipped");
        QVERIFY(!QFile::exists(rig.path("ran")));
    }

    void threeHundredRunsPassASubmitLimitAndASmallArraySizeOnceEach() {
        ClusterRig rig;
        rig.intercept("sbatch",
                      R"sh([ "$1" = --parsable ] && { $real "$@" || { echo >>$box/refusals; exit 1; }; exit; })sh");
        rig.addTarget();
        rig.submitAll(rig.onTarget({"--qos", "small", "--sweep", "n=1..300", "--shell", "--", "echo {n} >>runs"}));
        const auto waiter = rig.start(program("pitwall"), {"wait", "s1"});
        QVERIFY(waiter->waitForFinished(20 * patienceMs));
        QCOMPARE(waiter->exitCode(), 0);
        QCOMPARE(rig.native("sort -n runs"), rig.native("seq 300"));
        QVERIFY2(fileContent(rig.path("refusals")).size() < 40, rig.native("wc -l refusals"));
    }

    void aCappedSweepAboveTheArraySizeGoesOverWhole() {
        ClusterRig rig;
        rig.addTarget();
        const QStringList runs =
            rig.submitAll(rig.onTarget({"--max-parallel", "1", "--sweep", "n=1..12", "--shell", "--",
                                        "mkdir alone && " + rig.gate() + " && rmdir alone"}));
        EVENTUALLY(rig.field(runs.last(), "id_on_target").endsWith("_1"));
        VERIFY_CONTAINS(rig.native("squeue -h -o %E -j " + rig.field(runs.last(), "id_on_target")), "afterany");
        rig.openGate();
        const auto waiter = rig.start(program("pitwall"), {"wait", "s1"});
        QVERIFY(waiter->waitForFinished(3 * patienceMs));
        QCOMPARE(waiter->exitCode(), 0);
    }

    void aJobIsSignalledBeforeItsLimitAndGoesOn() {
        ClusterRig rig;
        rig.addTarget({"--requeue"});
        writeFile(rig.path("train.sh"),
                  "[ -e checkpoint ] && exit\ntrap 'touch checkpoint; exit' USR1\nwhile :; do sleep 0.1; done\n");
        const QString id =
            rig.launch({"--time", "2m", "--signal-before", "115s", "--shell", "--", "sh train.sh; echo left"});
        QTRY_COMPARE_WITH_TIMEOUT(rig.state(id), "succeeded", 4 * patienceMs);
        QCOMPARE(rig.job(id)["attempt"], 2);
        VERIFY_CONTAINS(rig.job(id)["attempts"][0]["cause"].toString(), "time limit");
        QCOMPARE(rig.log(id).count("left\n"), 2);
    }

    void theChildOfARunThatIsStoppedEarlyStillRuns() {
        ClusterRig rig;
        rig.addTarget();
        const QString parent =
            rig.launchScript("echo step 1 loss 1; " + rig.gate() + "; echo step 2 loss nan; sleep 600",
                             {"--minimize", "loss", "--early-stop"});
        const QString child = rig.launchScript("true", {"--after", parent});
        EVENTUALLY(!rig.field(child, "id_on_target").isEmpty());
        rig.openGate();
        QCOMPARE(rig.finished(parent)["cause_kind"], "early_stop");
        QCOMPARE(rig.finished(child)["state"], "succeeded");
    }

    void aCapIsUsedToTheFullUnderASubmitLimit() {
        ClusterRig rig;
        rig.addTarget();
        rig.submitAll(rig.onTarget({"--qos", "small", "--max-parallel", "3", "--sweep", "n=1..9", "--shell", "--",
                                    "touch began.{n}; [ {n} -le 5 ] || " + rig.gate()}));
        EVENTUALLY_EQUAL(rig.native("echo began.[6-9]"), "began.6 began.7 began.8");
        QCOMPARE(rig.state("9"), "queued");
    }

    void tasksCancelledByHandWhileTheEngineIsStoppedReadKilled() {
        ClusterRig rig;
        rig.addTarget();
        const QStringList runs =
            rig.submitAll(rig.onTarget({"--sbatch=--begin=now+1hour", "--sweep", "n=1..4", "--", "true"}));
        EVENTUALLY(!rig.field(runs.last(), "id_on_target").isEmpty());
        const QString array = rig.field(runs.last(), "id_on_target").section('_', 0, 0);
        rig.output({"engine", "stop"});
        rig.native("scancel " + array);
        QTRY_VERIFY_WITH_TIMEOUT(rig.native("squeue -h -t all").isEmpty(), 3 * patienceMs);
        for (const QString& id : runs)
            QCOMPARE(rig.finished(id)["state"], "killed");
    }
};

PITWALL_SUITE(SlurmSiteTest, window, cluster)
#include "slurm_site_test.moc"
