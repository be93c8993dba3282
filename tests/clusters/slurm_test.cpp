#include "tests/clusters/cluster_rig.h"
#include "tests/ui/window_rig.h"

#include <QComboBox>

using namespace pitwall;
using namespace pitwall::test;

class SlurmTest : public QObject {
    Q_OBJECT

    static int callsIn(const ClusterRig& rig, const QByteArray& part = "\n") {
        return static_cast<int>(fileContent(rig.path("calls")).count(part));
    }

private slots:
    void typedGpusNodesAndArraysReachSlurm() {
        ClusterRig rig;
        rig.addTarget();
        const QString wide = rig.launchScript("echo $SLURMD_NODENAME $MASTER_ADDR $CUDA_VISIBLE_DEVICES",
                                              {"--nodes", "2", "--gpus", "1"});
        QCOMPARE(rig.finished(wide)["state"], "succeeded");
        QCOMPARE(rig.job(wide)["nodes"].toArray(), (QJsonArray{"n1", "n2"}));
        VERIFY_CONTAINS(rig.log(wide), "0: n1 n1 0\n");
        QCOMPARE(rig.output({"logs", wide, "--rank", "1"}), "n2 n1 0\n");

        const QStringList runs =
            rig.submitAll(rig.onTarget({"--gpus", "1", "--gpu-type", "h100", "--partition", "short", "--sweep", "n=1,2",
                                        "--", "sh", "-c", rig.gate()}));
        EVENTUALLY_EQUAL(rig.job(runs[1])["devices"].toArray(), QJsonArray{"far/n2/gpu1"});
        QCOMPARE(rig.field(runs[1], "id_on_target"), rig.field(runs[0], "id_on_target").replace("_0", "_1"));
        QCOMPARE(rig.findIn("devices", "id", "far/n2/gpu1")["name"], "h100");
        QVERIFY(rig.findIn("devices", "id", "far/n2/gpu1")["utilization_percent"].isNull());
    }

    void oneRanksFailureEndsTheRestAndTheWindowShowsEachRank() {
        ClusterRig box;
        box.addTarget();
        const QString id = box.launchScript(
            "echo step 1 loss $((RANK + 1)) of $WORLD_SIZE; touch $RANK; [ $RANK$LOCAL_RANK = 31 ] || sleep 600; "
            "until [ -e 0 -a -e 1 -a -e 2 ]; do sleep 0.1; done; exit 3",
            {"--nodes", "2", "--tasks-per-node", "2"});
        QCOMPARE(box.finished(id)["state"], "failed");
        QCOMPARE(box.json({"metrics", id})["loss"].toArray().size(), 1);
        WindowRig rig(box);
        EVENTUALLY(rig.find<QComboBox>("rank"));
        rig.find<QComboBox>("rank")->setCurrentIndex(4);
        EVENTUALLY_EQUAL(rig.text("log"), "step 1 loss 4 of 4");
    }

    void aBatchScriptRunsAsWritten() {
        ClusterRig rig;
        rig.addTarget({"--partition", "gpu"});
        writeFile(rig.path("own.sh"),
                  "#!/bin/bash\n#SBATCH -J 'my run' --constraint=fast --cpus-per-task 2 # fast ones\n#SBATCH -p short "
                  "--mem-per-cpu=50M\n"
                  "#SBATCH --array=5,7 -o out-%x-%3a.txt --comment mine\n"
                  "echo $1 {a} $SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT $SLURM_CPUS_ON_NODE $SLURM_MEM_PER_CPU "
                  "$SLURM_JOB_PARTITION $(srun printenv SLURMD_NODENAME)\n",
                  true);
        const Outcome run = rig.pitwall({"run", "--on", "far", "--wait", "--script", "own.sh", "--", "a b"});
        QCOMPARE(run.status, 0);
        VERIFY_CONTAINS(run.err, "Line 4 of the script does not apply");
        QCOMPARE(rig.log("2"), "a b {a} 7/2 2 50 short n2\n");
        QCOMPARE(fileContent(rig.path("out-my run-007.txt")), rig.log("2"));
        QVERIFY(rig.field("2", "id_on_target").endsWith("_7"));
        QCOMPARE(rig.field("2", "sweep_name"), "my run");

        const Outcome plain = rig.pitwall({"run", "--on", "far", "--wait", "--cpu", "3", "--", "./own.sh", "c"});
        VERIFY_CONTAINS(plain.err, "as with --script");
        QCOMPARE(rig.log("3"), "c {a} 5/2 3 50 short n2\n");
    }

    void holdingOneRunLeavesTheRestOfItsSweep() {
        ClusterRig rig;
        rig.addTarget();
        const QStringList runs = rig.submitAll(
            rig.onTarget({"--gpus", "4", "--sweep", "n=1..5", "--", "sh", "-c", rig.gate() + "; echo {n} >>runs"}));
        EVENTUALLY_EQUAL(rig.state(runs[0]), "running");
        rig.output({"hold", runs[2]});
        EVENTUALLY_EQUAL(rig.state(runs[2]), "held");
        rig.openGate();
        QCOMPARE(rig.pitwall({"wait", runs[0], runs[1], runs[3], runs[4]}).status, 0);
        rig.output({"release", runs[2]});
        QCOMPARE(rig.finished(runs[2])["state"], "succeeded");
        QCOMPARE(fileContent(rig.path("runs")), "1\n2\n4\n5\n3\n");
    }

    void aJobThatIsRequeuedByHandOrLosesItsNodeBeginsAnotherAttempt() {
        ClusterRig rig;
        rig.addTarget();
        const QString id = rig.launchScript("echo run $PITWALL_ATTEMPT; " + rig.gate(), {"--requeue"});
        EVENTUALLY_EQUAL(rig.log(id), "run 1\n");
        rig.native("scontrol requeue " + rig.field(id, "id_on_target"));
        EVENTUALLY(rig.log(id).contains("run 2") && rig.state(id) == "running");
        const QString node = rig.job(id)["nodes"][0].toString();
        rig.native("scontrol update state=down reason=test nodename=" + node);
        const auto resume = qScopeGuard([&] { rig.native("scontrol update state=resume nodename=" + node); });
        EVENTUALLY(rig.log(id).contains("run 3"));
        rig.openGate();
        QCOMPARE(rig.finished(id)["state"], "succeeded");
        QCOMPARE(rig.job(id)["preemptions"], 2);
    }

    void aHarmlessLineOfSlurmConfAndADrainedNodeStopNothing() {
        ClusterRig rig;
        const QString settings = rig.environment.value("SLURM_CONF");
        writeFile(settings, fileContent(settings) + "ControlMachine=box\n");
        VERIFY_CONTAINS(rig.shell("squeue 2>&1"), "error");
        rig.addTarget();
        rig.native("scontrol update nodename=n2 state=drain reason=work");
        const Outcome run = rig.pitwall({"run", "--on", "far", "--gpus", "1", "--gpu-type", "h100", "--", "true"});
        const int impossible =
            rig.pitwall({"run", "--on", "far", "--gpus", "3", "--gpu-type", "h100", "--", "true"}).status;
        rig.native("scontrol update nodename=n2 state=resume");
        VERIFY_CONTAINS(run.err, "down or drained");
        QCOMPARE(impossible, 2);
        QCOMPARE(rig.finished(run.out.trimmed())["state"], "succeeded");
    }

    void aThousandTasksAreKilledInAFewCallsAndNobodyElsesJobsAreAskedFor() {
        ClusterRig rig;
        for (const char* command : {"squeue", "sinfo", "scontrol", "scancel"})
            rig.intercept(command, "echo ${0##*/} $* >>$box/calls");
        rig.output({"target", "add", "far", "--kind", "slurm"});
        rig.submitAll(rig.onTarget({"--sbatch=--begin=now+1hour", "--sweep", "n=1..1000", "--", "true"}));
        EVENTUALLY(callsIn(rig, "--user=0") > 0);
        writeFile(rig.path("calls"), {});
        rig.output({"kill", "s1"});
        QVERIFY2(callsIn(rig) <= 5, fileContent(rig.path("calls")));
        QCOMPARE(callsIn(rig, "_[0-999]"), 1);
        QCOMPARE(callsIn(rig, "squeue"), callsIn(rig, "--user=0"));
        QCOMPARE(rig.native("squeue -h"), "");
    }

    void aDaskClusterRunsOnIt() {
        ClusterRig rig;
        const QString programs = qEnvironmentVariable("PITWALL_TEST_DASK") + "/bin";
        rig.addTarget({"--setup", "PATH=$PATH:" + programs});
        const Outcome up = rig.pitwall({"dask", "up", "--on", "far", "--max-workers", "1"});
        QVERIFY2(up.out.startsWith("tls://"), up.err);
        const Outcome computed =
            rig.run(programs + "/python",
                    {"-c", rig.list("dask list").at(0)["connect"].toString() +
                               "\nimport os; print(client.submit(os.getenv, 'SLURM_JOB_NAME').result())"});
        QVERIFY2(computed.out == "dask_worker\n", computed.out + computed.err);
        rig.output({"dask", "down"});
    }

    void whatSlurmRefusesIsRefusedBeforeItIsQueued() {
        ClusterRig rig;
        rig.addTarget();
        for (const auto& [option, value, reason] : {std::tuple("--gpus", "9", "node configuration is not available"),
                                                    std::tuple("--partition", "none", "nvalid partition"),
                                                    std::tuple("--cwd", "/nowhere", "does not exist on far")}) {
            const Outcome outcome = rig.pitwall({"run", "--on", "far", option, value, "--", "true"});
            QCOMPARE(outcome.status, 2);
            VERIFY_CONTAINS(outcome.err, reason);
        }
        QVERIFY(rig.findIn("jobs", "id", "1").isEmpty());
    }

    void aJobFromElsewhereIsShownAndKilled() {
        ClusterRig rig;
        rig.addTarget();
        const QString number =
            rig.native("sbatch --parsable --gres=gpu:a100:2 -J 'a|b' --wrap 'echo theirs; sleep 600'");
        EVENTUALLY_EQUAL(rig.findIn("jobs", "id_on_target", number)["state"], "running");
        const QString id = rig.findIn("jobs", "id_on_target", number)["id"].toString();
        QCOMPARE(rig.field(id, "name"), "a|b");
        QCOMPARE(rig.findIn("devices", "id", "far/n1/gpu1")["jobs"].toArray(), QJsonArray{id});
        EVENTUALLY_EQUAL(rig.log(id), "theirs\n");
        QCOMPARE(rig.pitwall({"rerun", id}).status, 2);
        QCOMPARE(rig.pitwall({"kill", id}).status, 0);
        QCOMPARE(rig.native("squeue -h -t all -o %T -j " + number), "CANCELLED");
    }

    void aDrainedNodeRaisesOneAlert() {
        ClusterRig rig;
        rig.addTarget();
        rig.native("scontrol update nodename=n2 state=drain reason='bad fan'");
        EVENTUALLY_EQUAL(rig.findIn("devices", "host", "n2")["health"], "degraded");
        QCOMPARE(rig.events("node_unavailable").size(), 1);
        VERIFY_CONTAINS(rig.events("node_unavailable").first()["message"].toString(), "bad fan");
        rig.native("scontrol update nodename=n2 state=resume");
        EVENTUALLY_EQUAL(rig.findIn("devices", "host", "n2")["health_reason"], "has no reading");
        EVENTUALLY_EQUAL(rig.events("node_unavailable").first()["ongoing"], false);
    }

    void aSubmitWhoseAnswerIsLostRunsOnce() {
        ClusterRig rig;
        rig.intercept(
            "sbatch",
            R"sh([ "$1" = --parsable ] && { echo call >>$box/calls; $real "$@" >/dev/null; echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1; })sh");
        rig.addTarget();
        QCOMPARE(rig.finished(rig.launchScript("exit 4"))["exit_code"], 4);
        QCOMPARE(fileContent(rig.path("calls")), "call\n");
    }

    void aKillIsAnsweredWhileSbatchHangs() {
        ClusterRig rig;
        rig.intercept(
            "sbatch",
            R"sh([ "$1" = --parsable ] && [ -e $box/stall ] && { touch $box/stalled; while [ -e $box/stall ]; do sleep 0.1; done; })sh");
        rig.addTarget();
        const QString running = rig.launchScript(rig.gate());
        EVENTUALLY_EQUAL(rig.state(running), "running");
        writeFile(rig.path("stall"), {});
        const QString stalled = rig.launchScript("true");
        EVENTUALLY(QFile::exists(rig.path("stalled")));

        rig.output({"kill", running});
        QCOMPARE(rig.state(running), "killed");
        QCOMPARE(rig.state(stalled), "queued");
        QFile::remove(rig.path("stall"));
        QCOMPARE(rig.finished(stalled)["state"], "succeeded");
    }

    void aScriptThatSlurmTookTwiceRunsOnce() {
        ClusterRig rig;
        rig.intercept(
            "sbatch",
            R"sh([ "$1" = --parsable ] && { cat >script; $real script >/dev/null; until [ -L 0.claim ]; do sleep 0.1; done; exec $real --parsable script; })sh");
        rig.addTarget();
        QCOMPARE(rig.finished(rig.launchScript("echo ran >>runs; exit 4"))["exit_code"], 4);
        QCOMPARE(fileContent(rig.path("runs")), "ran\n");
    }

    void aPollThatFailsQuietlyEndsNothing() {
        ClusterRig rig;
        rig.intercept("squeue",
                      "[ -e $box/broken ] && { echo 'slurm_load_jobs error: Socket timed out' >&2; exit 0; }");
        rig.addTarget();
        const QString id = rig.launchScript(rig.gate());
        EVENTUALLY_EQUAL(rig.state(id), "running");
        writeFile(rig.path("broken"), {});
        EVENTUALLY_EQUAL(rig.state(id), "unknown");
        VERIFY_CONTAINS(rig.field(id, "warning"), "Socket timed out");
        QFile::remove(rig.path("broken"));
        EVENTUALLY_EQUAL(rig.state(id), "running");
    }

    void aJobThatSlurmHasForgottenKeepsItsExitCode_data() {
        QTest::addColumn<QString>("script");
        QTest::newRow("from its own file") << "exit 6";
        QTest::newRow("from the record of completed jobs")
            << "mkdir ~/.pitwall/runs/$(ls ~/.pitwall/runs)/0.status; exit 6";
    }

    void aJobThatSlurmHasForgottenKeepsItsExitCode() {
        QFETCH(QString, script);
        ClusterRig rig;
        rig.intercept("squeue", "$real \"$@\" | grep -v 'FAILED'; exit 0");
        if (script == "exit 6")
            rig.intercept("sacct", "exit 1");
        rig.addTarget();
        QCOMPARE(rig.finished(rig.launchScript(script))["exit_code"], 6);
    }

    void aSitesBannerVariablesAndRewrittenCommentChangeNothing() {
        ClusterRig rig;
        rig.intercept("sbatch",
                      "echo Welcome to 2 clusters; export SBATCH_PARTITION=gpu; set -- \"$@\" --comment=theirs");
        writeFile(rig.path(".bash_profile"), "cd /\n");
        rig.addTarget({"--setup", "true"});
        const QString id = rig.launchScript("echo $SLURM_JOB_PARTITION; " + rig.gate(), {"--partition", "short"});
        EVENTUALLY_EQUAL(rig.log(id), "short\n");
        rig.openGate();
        QCOMPARE(rig.finished(id)["state"], "succeeded");
    }

    void aLoginNodeServesAsWell() {
        ClusterRig rig;
        writeFile(rig.path("code/run.sh"), "#!/bin/sh\necho $SLURM_JOB_PARTITION $LOADED", true);
        rig.addTarget({"--host", "far", "--ssh-config",
                       rig.sshConfig({}, "SLURM_CONF=" + qEnvironmentVariable("SLURM_CONF")), "--copy", "--partition",
                       "short", "--setup", "export LOADED=cuda"});
        const QString id = rig.launch({"--cwd", "code", "--", "./run.sh"});
        QCOMPARE(rig.finished(id)["state"], "succeeded");
        QCOMPARE(rig.log(id), "short cuda\n");
    }

    void theFormOffersItsChoicesAndPreviewsTheScript() {
        ClusterRig box;
        box.addTarget();
        box.native("sbatch --hold -J theirs --wrap true");
        WindowRig rig(box);
        EVENTUALLY(rig.cells(JobTableModel::Name).contains("theirs"));

        rig.click("launchJob");
        rig.fill("command", "echo from the form");
        rig.fill("cwd", box.path());
        rig.find<QComboBox>("on")->setCurrentText("far");
        const auto* form = QApplication::activeModalWidget();
        EVENTUALLY_EQUAL(form->findChild<QComboBox*>("partition")->itemText(2), "short");
        form->findChild<QComboBox*>("gpu_type")->setCurrentIndex(2);
        EVENTUALLY(form->findChild<QPlainTextEdit*>("native")->toPlainText().contains("#SBATCH --gres=gpu:h100:1"));
        rig.click("launch");
        EVENTUALLY_EQUAL(box.log("1"), "from the form\n");

        box.finished("1");
        box.native("scancel --name=theirs");
        box.pitwall({"target", "remove", "far"});
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "1");
    }
};

PITWALL_SUITE(SlurmTest, window, cluster)
#include "slurm_test.moc"
