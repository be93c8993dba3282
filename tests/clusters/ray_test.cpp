#include "tests/clusters/cluster_rig.h"

using namespace pitwall::test;

class RayTest : public QObject {
    Q_OBJECT

private slots:
    void resourcesAndTheTimeLimitReachRay() {
        ClusterRig rig;
        rig.addTarget();
        const QString id = rig.launchScript("echo $CUDA_VISIBLE_DEVICES | tr -cd ,; " + rig.gate(),
                                            {"--gpus", "2", "--cpu", "3", "--mem", "100Mi"});
        EVENTUALLY_EQUAL(rig.log(id), ",");
        EVENTUALLY_EQUAL(rig.list("target list").at(0)["facts"]["CPUs in use"], "3 of 4");
        QCOMPARE(rig.finished(rig.launch({"--time", "1s", "--", "sleep", "600"}))["cause_kind"], "time_limit");
    }

    void aJobWaitsHereUntilItFitsAndSoCanBeHeldOrKilled() {
        ClusterRig rig;
        rig.addTarget();
        const QString running = rig.launchScript(rig.gate(), {"--gpus", "4"});
        const QString held = rig.launchScript("touch held", {"--gpus", "1"});
        const QString killed = rig.launchScript("touch killed", {"--gpus", "1"});
        const QString last = rig.launchScript("true", {"--gpus", "4"});
        EVENTUALLY_EQUAL(rig.state(running), "running");
        VERIFY_CONTAINS(rig.field(last, "waiting_reason"), "waits here");
        rig.output({"hold", held});
        rig.output({"kill", killed});
        QCOMPARE(rig.state(held) + ' ' + rig.state(killed), "held killed");
        rig.openGate();
        QCOMPARE(rig.finished(last)["state"], "succeeded");
        QCOMPARE(rig.native("ls held killed"), "");
    }

    void aJobHasItsOwnGraceAndItsNode() {
        ClusterRig rig;
        rig.addTarget();
        const QString id = rig.submit({"--on", "far/127.0.0.1", "--grace", "1m", "--", "sh", "-c",
                                       "trap 'sleep 5; touch saved; exit' TERM; echo ready; " + rig.gate()});
        EVENTUALLY(rig.log(id).startsWith("ready") && rig.job(id)["nodes"][0] == "127.0.0.1");
        rig.output({"kill", id});
        QVERIFY(QFile::exists(rig.path("saved")));
    }

    void eachTargetHasItsOwnToken() {
        ClusterRig rig;
        const bool wantsOne = QFile::rename(rig.path(".ray/auth_token"), rig.path("token"));
        writeFile(rig.path(".ray/auth_token"), "that of another cluster");
        const Outcome wrong = rig.tryTarget("wrong", "ray", {"--url", "http://127.0.0.1:7000"});
        QCOMPARE(wrong.err.contains("--token-file"), wantsOne);
        rig.addTarget({"--token-file", "token"});
        QCOMPARE(rig.finished(rig.launchScript("true"))["state"], "succeeded");
    }

    void theWorkingDirectoryIsUploaded() {
        ClusterRig rig;
        writeFile(rig.path("code/bin/run.sh"), "#!/bin/sh\ncat data", true);
        writeFile(rig.path("code/data"), "packed\n");
        rig.addTarget({"--copy"});
        const QString id = rig.launch({"--cwd", "code", "--", "bin/run.sh"});
        QCOMPARE(rig.finished(id)["state"], "succeeded");
        QCOMPARE(rig.log(id), "packed\n");
    }

    void aLogOf100MegabytesArrivesWholeWithItsCause() {
        ClusterRig rig;
        rig.addTarget();
        const QString script = R"(seq -f %0999g 100000; echo "ModuleNotFoundError: No module named 'x'")";
        // Ray writes a line of its own just after it has started the job.
        const QString id = rig.launchScript("echo begun; " + rig.gate() + "; " + script + "; exit 1");
        EVENTUALLY_EQUAL(rig.log(id), "begun\n");
        rig.openGate();
        QCOMPARE(rig.finished(id)["cause_kind"], "missing_module");
        QCOMPARE(rig.native("cksum <" + rig.field(id, "log_path")), rig.native("(echo begun; " + script + ") | cksum"));
    }

    void aJobFromElsewhereIsShownAndStopped() {
        ClusterRig rig;
        rig.addTarget();
        rig.native(
            R"(curl -s 127.0.0.1:8265/api/jobs/ --json '{"submission_id":"theirs","entrypoint":"echo hi; sleep 600"}')");
        EVENTUALLY_EQUAL(rig.findIn("jobs", "id_on_target", "theirs")["state"], "running");
        const QString id = rig.findIn("jobs", "id_on_target", "theirs")["id"].toString();
        EVENTUALLY_EQUAL(rig.log(id), "hi\n");
        rig.pitwall({"kill", id});
        QCOMPARE(rig.state(id), "killed");
    }
};

PITWALL_SUITE(RayTest, engine, cluster)
#include "ray_test.moc"
