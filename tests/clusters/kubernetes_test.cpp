#include "tests/clusters/cluster_rig.h"

using namespace pitwall::test;

class KubernetesTest : public QObject {
    Q_OBJECT

private slots:
    void rightsToOneNamespaceAreEnough() {
        ClusterRig rig;
        rig.addTarget({"--context", "member"});
        const QString id = rig.launchScript("echo $PITWALL_NAMESPACE; " + rig.gate());
        EVENTUALLY_EQUAL(rig.log(id), "team\n");
        QVERIFY(rig.findIn("devices", "target", "far").isEmpty());
        VERIFY_CONTAINS(rig.pitwall({"target", "list", "far"}).out, "may not list the nodes");
        VERIFY_CONTAINS(rig.pitwall({"run", "--on", "far", "--namespace", "default", "--", "true"}).err, "forbidden");
        rig.pitwall({"kill", id, "--grace", "1"});
        QCOMPARE(rig.state(id), "killed");
        EVENTUALLY_EQUAL(rig.native("kubectl get jobs,pods -n team -o name || echo failed"), "");
    }

    void itsOwnReasonsAreGiven() {
        ClusterRig rig;
        rig.addTarget();
        const QString unpulled = rig.launch({"--image", "localhost/absent:1", "--", "true"});
        const QString late = rig.launch({"--time", "2s", "--", "sh", "-c", "trap exit TERM; sleep 600 & wait"});
        const QString greedy = rig.launch({"--mem-limit", "16Mi", "--", "tail", "/dev/zero"});
        const QString missing = rig.launch({"--", "no-such-program"});

        EVENTUALLY(rig.field(unpulled, "waiting_reason").contains("image cannot be pulled"));
        QCOMPARE(rig.finished(late)["cause_kind"], "time_limit");
        QCOMPARE(rig.finished(greedy)["cause_kind"], "memory_limit");
        VERIFY_CONTAINS(rig.finished(missing)["cause"].toString(), "no-such-program");
    }

    void aQuotaIsNamedAndADeletedJobIsLost() {
        ClusterRig rig;
        rig.addTarget();
        rig.native("kubectl create namespace full && kubectl create quota none --hard=pods=0 -n full && until kubectl "
                   "get sa default -n full; do sleep 0.1; done");
        const QString id = rig.launch({"--namespace", "full", "--", "true"});
        EVENTUALLY(rig.field(id, "waiting_reason").contains("quota"));
        rig.native("kubectl delete jobs --all -n full");
        QCOMPARE(rig.finished(id)["state"], "lost");
    }

    void aKillThatComesTooLateLeavesTheResult() {
        ClusterRig rig;
        // Only listings fail, as when a broken link comes back in the middle of a round.
        const QString refusals = rig.path("refusals");
        const QString kubectl = "#!/bin/sh\n[ $2 = get ] && [ -e %1 ] && echo >>%1 && exit 1\nexec %2 \"$@\"\n";
        writeFile(rig.path("bin/kubectl"), kubectl.arg(refusals, rig.native("command -v kubectl")).toUtf8(), true);
        rig.addTarget();
        const QString id = rig.launchScript(rig.gate() + "; echo done");
        EVENTUALLY_EQUAL(rig.state(id), "running");
        writeFile(refusals, {});
        EVENTUALLY(!fileContent(refusals).isEmpty());
        rig.openGate();
        rig.native("kubectl wait --for=condition=complete job/" + rig.field(id, "id_on_target").section('/', 1));
        const auto killer = rig.start(program("pitwall"), {"kill", id});
        const qsizetype before = fileContent(refusals).size();
        EVENTUALLY(fileContent(refusals).size() > before + 1);
        QFile::remove(refusals);
        QVERIFY(killer->waitForFinished(patienceMs));
        QCOMPARE(rig.state(id), "succeeded");
        QCOMPARE(rig.log(id), "done\n");
    }

    void podsFromElsewhereHoldDevices() {
        ClusterRig rig;
        rig.addTarget();
        rig.native(
            R"(kubectl run theirs -n team --image=localhost/busybox:1 --override-type=strategic --overrides='{"spec":{"containers":[{"name":"theirs","resources":{"limits":{"nvidia.com/gpu":2}}}]}}')");
        EVENTUALLY_EQUAL(rig.findIn("jobs", "name", "theirs")["devices"].toArray().size(), 2);
        QCOMPARE(rig.findIn("jobs", "name", "theirs")["own"], false);
        QCOMPARE(rig.findIn("devices", "host", "paper")["kind"], "tpu");
        rig.native("kubectl delete pod theirs -n team --grace-period=1");
        EVENTUALLY(rig.findIn("jobs", "name", "theirs").isEmpty());
    }

    void aColleaguesPodInTheSameNamespaceIsNotOurOwn() {
        ClusterRig rig;
        rig.addTarget();
        rig.native("kubectl run colleague --image=localhost/busybox:1 -- sh -c 'echo hi; sleep 600'");
        EVENTUALLY_EQUAL(rig.findIn("jobs", "name", "colleague")["state"], "running");
        const QJsonObject pod = rig.findIn("jobs", "name", "colleague");
        QCOMPARE(pod["own"], false);
        EVENTUALLY_EQUAL(rig.log(pod["id"].toString()), "hi\n");
        rig.native("kubectl delete pod colleague --grace-period=1");
    }

    void aJobWithASidecarIsDeletedOnlyOnceItsLogIsHere() {
        ClusterRig rig;
        const QString kubectl = R"(#!/bin/sh
[ $2 = logs ] && [ -e %1 ] && { touch %2; while [ -e %1 ]; do sleep 0.1; done; }
[ $2 = create ] || exec %3 "$@"
jq '.spec.template.spec.containers += [{name: "mesh", image: "localhost/busybox:1"}]' | %3 "$@"
)";
        writeFile(rig.path("bin/kubectl"),
                  kubectl.arg(rig.path("stall"), rig.path("stalled"), rig.native("command -v kubectl")).toUtf8(), true);
        writeFile(rig.path("stall"), {});
        rig.addTarget();
        const QString waiting = rig.launch({"--gpus", "5", "--", "true"});
        const QString id = rig.launchScript("echo last words");
        EVENTUALLY(QFile::exists(rig.path("stalled")));
        rig.output({"hold", waiting});
        EVENTUALLY_EQUAL(rig.state(waiting), "held");

        QFile::remove(rig.path("stall"));
        QCOMPARE(rig.finished(id)["state"], "succeeded");
        QCOMPARE(rig.log(id), "last words\n");
        EVENTUALLY_EQUAL(rig.native("kubectl get -o name job/" + rig.field(id, "id_on_target").section('/', 1)), "");
    }

    void aSweepPassesAQuotaOnJobsInPieces() {
        ClusterRig rig;
        rig.addTarget();
        rig.native("kubectl create namespace few && kubectl create quota one --hard=count/jobs.batch=1 -n few && until "
                   "kubectl get sa default -n few && kubectl get quota -n few | grep 0/1; do sleep 0.1; done");
        const QStringList runs =
            rig.submitAll(rig.onTarget({"--namespace", "few", "--sweep", "n=1,2", "--", "sh", "-c", rig.gate()}));
        EVENTUALLY(rig.field(runs.value(1), "waiting_reason").contains("exceeded quota"));
        rig.openGate();
        QTRY_COMPARE_WITH_TIMEOUT(rig.state(runs.value(1)), "succeeded", 3 * patienceMs);
    }

    void theDaskManifestsAreAcceptedAndScheduled() {
        ClusterRig rig;
        rig.environment.insert("V3IO_USERNAME", "test-user");
        rig.environment.insert("V3IO_ACCESS_KEY", "1111-2222-3333-4444");
        rig.addTarget({"--namespace", "team"});
        rig.native("kubectl taint node paper paper-");
        const Outcome up =
            rig.pitwall({"dask", "up", "lab", "--on", "far", "--workers", "2", "--cpu", "3", "--mem", "2G",
                         "--cpu-limit", "5", "--mem-limit", "4G", "--gpus", "2", "--gpu-type", "test/gpu"});
        QVERIFY2(up.status == 0, up.err);
        QVERIFY(up.out.startsWith("tcp://pitwall-lab-"));
        QVERIFY(up.out.endsWith(".team:8786\n"));
        const auto placed = [&] {
            return rig.native("kubectl get pods -n team -l pitwall/class=dask -o jsonpath='{.items[*].spec.nodeName}'");
        };
        EVENTUALLY_EQUAL(placed(), "paper paper paper");
        rig.pitwall({"dask", "scale", "lab", "3"});
        EVENTUALLY_EQUAL(placed(), "paper paper paper paper");
        QVERIFY(rig.list("dask list").at(0)["counts"].isNull());

        QCOMPARE(rig.pitwall({"dask", "down", "lab"}).status, 0);
        QCOMPARE(rig.native("kubectl get jobs,services -n team -l pitwall/class=dask -o name || echo failed"), "");
        rig.native("kubectl taint node paper paper:NoSchedule");
    }

    void aSchedulersCountsComeThroughTheApiServer() {
        ClusterRig rig;
        writeFile(rig.path("www/json/counts.json"), R"({"workers": 2, "tasks": 9, "memory": 4})");
        rig.addTarget({"--setup", "exec httpd -f -p 8787 -h " + rig.path("www")});
        rig.pitwall({"dask", "up", "--on", "far", "--max-workers", "1"});
        EVENTUALLY_EQUAL(rig.list("dask list").at(0)["counts"]["pending"], 5);
        EVENTUALLY_EQUAL(rig.list("dask list").at(0)["worker_jobs"].toArray().size(), 1);
    }
};

PITWALL_SUITE(KubernetesTest, engine, cluster)
#include "kubernetes_test.moc"
