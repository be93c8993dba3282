#include "tests/clusters/cluster_rig.h"
#include "tests/ui/window_rig.h"

#include <QComboBox>

using namespace pitwall;
using namespace pitwall::test;

class SlurmTest : public QObject {
    Q_OBJECT

    /// Puts a script in front of one of Slurm's commands, which it can call as $real.
    static void intercept(const ClusterRig& rig, const QString& command, const QString& script) {
        writeFile(rig.path("bin/" + command),
                  QString("#!/bin/sh\nreal=/usr/bin/%1 box=%2\n%3\nexec $real \"$@\"\n")
                      .arg(command, rig.path(), script)
                      .toUtf8(),
                  true);
    }

private slots:
    void typedGpusNodesAndArraysReachSlurm() {
        ClusterRig rig;
        rig.addTarget();
        const QString wide = rig.launchScript("echo $SLURMD_NODENAME $MASTER_ADDR $CUDA_VISIBLE_DEVICES",
                                              {"--nodes", "2", "--gpus", "1"});
        QCOMPARE(rig.finished(wide)["state"], "succeeded");
        VERIFY_CONTAINS(rig.log(wide), "n1 n1 0\n");
        VERIFY_CONTAINS(rig.log(wide), "n2 n1 0\n");

        const QStringList runs =
            rig.submitAll(rig.onTarget({"--gpus", "1", "--gpu-type", "h100", "--partition", "short", "--sweep", "n=1,2",
                                        "--", "sh", "-c", rig.gate()}));
        EVENTUALLY_EQUAL(rig.job(runs[1])["devices"].toArray(), QJsonArray{"far/n2/gpu1"});
        QCOMPARE(rig.field(runs[1], "id_on_target"), rig.field(runs[0], "id_on_target").replace("_0", "_1"));
        QCOMPARE(rig.findIn("devices", "id", "far/n2/gpu1")["name"], "h100");
        QVERIFY(rig.findIn("devices", "id", "far/n2/gpu1")["utilization_percent"].isNull());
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
        EVENTUALLY_EQUAL(rig.findIn("devices", "host", "n2")["health"], "healthy");
    }

    void aSubmitWhoseAnswerIsLostRunsOnce() {
        ClusterRig rig;
        intercept(
            rig, "sbatch",
            R"sh([ "$1" = --parsable ] && { echo call >>$box/calls; $real "$@" >/dev/null; echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1; })sh");
        rig.addTarget();
        QCOMPARE(rig.finished(rig.launchScript("exit 4"))["exit_code"], 4);
        QCOMPARE(fileContent(rig.path("calls")), "call\n");
    }

    void aKillIsAnsweredWhileSbatchHangs() {
        ClusterRig rig;
        intercept(
            rig, "sbatch",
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
        intercept(
            rig, "sbatch",
            R"sh([ "$1" = --parsable ] && { cat >script; $real script >/dev/null; until [ -L 0.claim ]; do sleep 0.1; done; exec $real --parsable script; })sh");
        rig.addTarget();
        QCOMPARE(rig.finished(rig.launchScript("echo ran >>runs; exit 4"))["exit_code"], 4);
        QCOMPARE(fileContent(rig.path("runs")), "ran\n");
    }

    void aPollThatFailsQuietlyEndsNothing() {
        ClusterRig rig;
        intercept(rig, "squeue",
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
        intercept(rig, "squeue", "$real \"$@\" | grep -v 'FAILED'; exit 0");
        if (script == "exit 6")
            intercept(rig, "sacct", "exit 1");
        rig.addTarget();
        QCOMPARE(rig.finished(rig.launchScript(script))["exit_code"], 6);
    }

    void aSitesBannerVariablesAndRewrittenCommentChangeNothing() {
        ClusterRig rig;
        intercept(rig, "sbatch",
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
