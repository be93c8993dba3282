#include "tests/clusters/cluster_rig.h"

using namespace pitwall::test;

/// Kubernetes with what sites add: taints, policies, evictions and jobs of several pods.
class KubernetesSiteTest : public QObject {
    Q_OBJECT

    static QString jobOf(const ClusterRig& rig, const QString& id) {
        [&] { EVENTUALLY(!rig.field(id, "id_on_target").isEmpty()); }();
        return rig.field(id, "id_on_target").section('/', 1);
    }

    static void evict(const ClusterRig& rig, const QString& id) {
        rig.native(
            QString("pod=$(kubectl get pods -l job-name=%1 -o jsonpath='{.items[0].metadata.name}')\n"
                    "jq -n --arg pod $pod '{apiVersion: \"policy/v1\", kind: \"Eviction\", metadata: {name: $pod}}' |\n"
                    "    kubectl create --raw /api/v1/namespaces/default/pods/$pod/eviction -f -")
                .arg(jobOf(rig, id)));
    }

    /// Returns a waiting job, once a poll has called a plug-in that will fail when the gate opens.
    static QString expireSignIn(ClusterRig& rig) {
        const QString token = rig.native("kubectl config view --raw --minify -o jsonpath={..token}");
        writeFile(rig.path("plugin"),
                  QString(R"sh(#!/bin/sh
cd %1
[ -e expired ] && echo $PPID >>denied
grep -qsx $PPID denied && { %2; echo 'Bitte anmelden' >&2; exit 1; }
echo '{"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential","status":{"token":"%3"}}'
)sh")
                      .arg(rig.path("."), rig.gate(), token)
                      .toUtf8(),
                  true);
        rig.shell("kubectl config set-credentials oidc --exec-api-version=client.authentication.k8s.io/v1beta1 "
                  "--exec-command=$PWD/plugin && kubectl config set-context oidc --cluster=box --user=oidc");
        rig.addTarget({"--context", "oidc"});
        const QString waiting = rig.launch({"--gpus", "5", "--", "true"});
        jobOf(rig, waiting);
        writeFile(rig.path("expired"), {});
        [&] { EVENTUALLY(QFile::exists(rig.path("denied"))); }();
        return waiting;
    }

    /// It exits with 0 when it is told to stop, as Lightning does.
    const QString m_savesAndExits =
        "trap 'exit 0' TERM; echo run $PITWALL_ATTEMPT; [ -e gate ] || { sleep 600 & wait; }";

private slots:
    void anEvictedPodThatExitsWithZeroHasNotSucceeded() {
        ClusterRig rig;
        rig.addTarget();
        const QString id = rig.launchScript(m_savesAndExits);
        const Outcome child = rig.pitwall({"run", "--on", "far", "--after", id, "--", "true"});
        VERIFY_CONTAINS(child.err, "waits while this machine is off");
        EVENTUALLY_EQUAL(rig.log(id), "run 1\n");
        // The finalizer keeps the pod, as a node that shuts down does.
        const QString pods = "kubectl get pods -o name -l job-name=" + jobOf(rig, id);
        rig.native(QString(R"(kubectl patch $(%1) -p '{"metadata":{"finalizers":["test/keep"]}}')").arg(pods));
        evict(rig, id);
        QCOMPARE(rig.finished(id)["cause_kind"], "preempted");
        QCOMPARE(rig.job(id)["exit_code"], 0);
        QCOMPARE(rig.finished(child.out.trimmed())["state"], "skipped");
        rig.native(QString(R"(kubectl patch $(%1) --type=merge -p '{"metadata":{"finalizers":null}}')").arg(pods));
    }

    void capsRetriesAndEvictionsAreSeenToWithTheEngineStopped() {
        ClusterRig rig;
        rig.addTarget();
        const QString victim = rig.launchScript(m_savesAndExits, {"--requeue"});
        const QString retried =
            rig.launchScript(rig.gate() + "; echo try $PITWALL_ATTEMPT; [ $PITWALL_ATTEMPT = 2 ]", {"--retries", "1"});
        const QStringList runs =
            rig.submitAll(rig.onTarget({"--sweep", "n=1..3", "--max-parallel", "1", "--", "sh", "-c",
                                        "mkdir alone && " + rig.gate() + " && rmdir alone"}));
        EVENTUALLY(
            rig.findIn("jobs", "waiting_reason", "Its sweep is running as many as it may at once.").contains("id"));
        EVENTUALLY_EQUAL(rig.log(victim), "run 1\n");
        QStringList jobs;
        for (const QString& id : runs + QStringList{victim, retried})
            jobs += "job/" + jobOf(rig, id);
        evict(rig, victim);
        rig.output({"engine", "stop"});
        rig.openGate();
        QCOMPARE(
            rig.native("kubectl wait --timeout=55s --for=condition=complete " + jobs.join(' ')).count("condition met"),
            5);

        QCOMPARE(rig.pitwall(QStringList{"wait", victim, retried} + runs).status, 0);
        QCOMPARE(rig.log(retried), "try 1\n\n--- attempt 2 ---\ntry 2\n");
        QCOMPARE(rig.job(retried)["attempts"][0]["exit_code"], 1);
        QCOMPARE(rig.job(victim)["preemptions"], 1);
        QVERIFY2(rig.log(victim).endsWith("may be missing. ---\n\n--- attempt 2 ---\nrun 2\n"), rig.log(victim));
    }

    void aSuspendedJobWaitsAndThenRunsOn() {
        ClusterRig rig;
        rig.addTarget({"--kueue-queue", "team"});
        const QString id = rig.launchScript("trap 'exit 143' TERM; echo begun; " + rig.gate());
        EVENTUALLY_EQUAL(rig.log(id), "begun\n");
        const QString patch = "kubectl patch job " + jobOf(rig, id) + R"( -p '{"spec":{"suspend":%1}}')";
        rig.native(patch.arg("true"));
        EVENTUALLY(rig.field(id, "waiting_reason").contains("Kueue to admit it from the queue team"));
        rig.native(patch.arg("false"));
        EVENTUALLY_EQUAL(rig.log(id).count("begun"), 2);
        rig.openGate();
        QCOMPARE(rig.finished(id)["state"], "succeeded");
    }

    void taintsAndLabelsDecideWhereAJobGoes() {
        ClusterRig rig;
        rig.native("kubectl taint node real nvidia.com/gpu=present:NoSchedule team=a:NoSchedule; "
                   "kubectl label node real cloud.google.com/gke-accelerator=nvidia-tesla-a100 pool=big; "
                   "kubectl label node paper cloud.google.com/gke-tpu-accelerator=tpu-v5 "
                   "cloud.google.com/gke-tpu-topology=2x4");
        const auto undo = qScopeGuard([&] { rig.native("kubectl taint node real nvidia.com/gpu- team-"); });
        rig.addTarget();
        VERIFY_CONTAINS(rig.findIn("devices", "host", "real")["unavailable_reason"].toString(),
                        "--toleration team=a:NoSchedule");
        const QString id = rig.launch({"--gpus", "1", "--gpu-type", "A100", "--toleration", "team=a:NoSchedule",
                                       "--node-selector", "pool=big", "--", "true"});
        QCOMPARE(rig.finished(id)["nodes"].toArray(), QJsonArray{"real"});
        QCOMPARE(rig.state(id), "succeeded");
        VERIFY_CONTAINS(rig.output({"run", "--on", "far", "--tpus", "8", "--dry-run", "--", "true"}),
                        "gke-tpu-topology\": \"2x4\"");

        rig.output({"target", "set", "far", "--toleration", "team"});
        EVENTUALLY_EQUAL(rig.findIn("devices", "host", "real")["schedulable"], true);
    }

    void aRestrictedNamespaceIsMetAndAPatchDoesTheRest() {
        ClusterRig rig;
        rig.native("kubectl create namespace strict; kubectl label namespace strict "
                   "pod-security.kubernetes.io/enforce=restricted; "
                   "kubectl create sa trainer -n strict; until kubectl get sa default -n strict; do sleep 0.1; done");
        rig.output({"target", "add", "far", "--kind", "kubernetes", "--poll", "1s", "--image", "localhost/busybox:1",
                    "--namespace", "strict"});
        VERIFY_CONTAINS(rig.pitwall({"run", "--on", "far", "--", "true"}).err, "--restricted: ");
        writeFile(rig.path("patch.yaml"),
                  "spec:\r\n  containers:\r\n  - name: base\r\n    env: [{name: GIVEN, value: patched}]\r\n");
        const QString id = rig.launchScript(
            "echo $GIVEN $PITWALL_JOB_ID $(id -u)",
            {"--restricted", "--service-account", "trainer", "--pull-secret", "key", "--pod-patch", "patch.yaml"});
        QCOMPARE(rig.finished(id)["state"], "succeeded");
        QCOMPARE(rig.log(id), "patched 1 1000\n");
        QCOMPARE(
            rig.native("kubectl get pods -n strict -o jsonpath='{..serviceAccountName} {..imagePullSecrets[0].name}'"),
            "trainer key");

        for (const auto& [patch, named] :
             {std::pair("spec: {restartPolicy: Always}", "restartPolicy"),
              std::pair("metadata: {labels: {pitwall/run: x}}", "pitwall/run"),
              std::pair("spec: {template: {spec: {containers: [{name: base, command: [x]}]}}}", "command"),
              std::pair("tolerations: []", "under spec"), std::pair("spec:\n\thostIPC: true", "it: yaml: line 2"),
              std::pair("{\"spec\": {\"restartPolicy\": \"Always\",}} // Saved by hand", "restartPolicy is")}) {
            const Outcome refused =
                rig.pitwall({"run", "--on", "far", "--restricted", "--pod-patch", patch, "--", "true"});
            QCOMPARE(refused.status, 2);
            VERIFY_CONTAINS(refused.err, named);
        }
    }

    void theTwoPodsOfOneJobReachEachOther() {
        ClusterRig rig;
        rig.addTarget();
        const QString id = rig.launchScript(
            "if [ $PET_NODE_RANK = 0 ]; then echo from 0 of $PET_NNODES | nc -l -p $MASTER_PORT; "
            "else until echo from $RANK | nc $MASTER_ADDR $MASTER_PORT 2>/dev/null; do sleep 0.2; done; fi",
            {"--nodes", "2", "--gpus", "1"});
        QTRY_COMPARE_WITH_TIMEOUT(rig.state(id), "succeeded", 2 * patienceMs);
        QCOMPARE(rig.job(id)["nodes"].toArray().size(), 2);
        QCOMPARE(rig.output({"logs", id, "--rank", "0"}), "from 1\n");
        QCOMPARE(rig.output({"logs", id, "--rank", "1"}), "from 0 of 2\n");
        EVENTUALLY_EQUAL(rig.native("kubectl get services -l pitwall/run -o name || echo failed"), "");

        const QString failing = rig.launchScript(
            "trap exit TERM; if [ $RANK = 0 ]; then touch up; sleep 600 & wait; fi; " + rig.gate("up") + "; exit 3",
            {"--nodes", "2"});
        QCOMPARE(rig.finished(failing)["exit_code"], 3);
        EVENTUALLY_EQUAL(rig.native("kubectl get pods --field-selector=status.phase=Running -o name -l job-name=" +
                                    jobOf(rig, failing)),
                         "");
    }

    void aPodThatIsGoneLeavesANoteAndWithAPolicyItsStatus() {
        ClusterRig rig;
        rig.addTarget();
        const QString id = rig.launchScript(rig.gate() + "; echo words; exit 7", {"--requeue"});
        const QString job = jobOf(rig, id);
        rig.output({"engine", "stop"});
        rig.openGate();
        rig.native(
            QString("kubectl wait --for=condition=failed job/%1 && kubectl delete pods -l job-name=%1").arg(job));
        QCOMPARE(rig.finished(id)["exit_code"], 7);
        VERIFY_CONTAINS(rig.log(id), "missing");
    }

    void anInitContainerThatFailsIsNamed() {
        ClusterRig rig;
        rig.addTarget();
        const QString id = rig.launch(
            {"--pod-patch", "spec: {initContainers: [{name: fetch, image: 'localhost/busybox:1', command: ['false']}]}",
             "--", "true"});
        VERIFY_CONTAINS(rig.finished(id)["cause"].toString(), "init container fetch exited with status 1");
    }

    void aFailedSignInIsNotTriedAgainUntilTheUserConnects() {
        ClusterRig rig;
        const QString waiting = expireSignIn(rig);
        rig.output({"target", "add", "other", "--kind", "kubernetes", "--poll", "1s"});
        // It asks for a poll while the one that fails is under way.
        rig.output({"hold", waiting});
        rig.openGate();
        EVENTUALLY(rig.field(waiting, "warning").contains("target connect"));

        // The other target's polls tell that time has passed.
        const QByteArray denied = fileContent(rig.path("denied"));
        QSet<QString> polls;
        EVENTUALLY((polls += rig.findIn("target list", "name", "other")["polled_at"].toString()).size() > 4);
        QCOMPARE(fileContent(rig.path("denied")), denied);
        QFile::remove(rig.path("expired"));
        rig.output({"target", "connect", "far"});
        EVENTUALLY_EQUAL(rig.state(waiting), "held");
    }

    void aSignInOutranksAFailureThatWasUnderWay() {
        ClusterRig rig;
        const QString waiting = expireSignIn(rig);
        QFile::remove(rig.path("expired"));
        rig.output({"target", "connect", "far"});
        rig.output({"hold", waiting});
        rig.openGate();
        EVENTUALLY_EQUAL(rig.state(waiting), "held");
    }
};

PITWALL_SUITE(KubernetesSiteTest, engine, cluster)
#include "kubernetes_site_test.moc"
