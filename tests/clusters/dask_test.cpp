#include "tests/clusters/cluster_rig.h"
#include "tests/ui/window_rig.h"

using namespace pitwall;
using namespace pitwall::test;

class DaskTest : public QObject {
    Q_OBJECT

    const QString m_environment = qEnvironmentVariable("PITWALL_TEST_DASK");

    /// Runs `code` after the very lines that Pitwall shows.
    Outcome withClient(const ClusterRig& rig, const QString& code) const {
        return rig.run(m_environment + "/bin/python",
                       {"-c", rig.list("dask list").at(0)["connect"].toString() + '\n' + code});
    }

private slots:
    void aClientComputesOnWorkersWithTheirOwnGpus() {
        ClusterRig rig;
        const Outcome up =
            rig.pitwall({"dask", "up", "--python-env", m_environment, "--workers", "2", "--worker-gpus", "2"});
        QVERIFY2(up.out.startsWith("tls://127.0.0.1:"), up.err);
        const Outcome computed =
            withClient(rig, "import os\nclient.wait_for_workers(2)\nprint(client.submit(sum, client.map(abs, range(-9, "
                            "0))).result(), sorted(client.run(os.getenv, 'CUDA_VISIBLE_DEVICES').values()))");
        QVERIFY2(computed.out == "45 ['0,1', '2,3']\n", computed.out + computed.err);

        QCOMPARE(rig.native("ss -Hltn | grep -vc 127.0.0.1:"), "0");
        const QString stranger =
            "import ssl, distributed\ntls = ssl._create_unverified_context()\n"
            "class Any(distributed.Security):\n    def get_connection_args(self, role): return {'ssl_context': tls}\n"
            "distributed.Client('%1', security=Any(), timeout=2)";
        VERIFY_CONTAINS(rig.run(m_environment + "/bin/python", {"-c", stranger.arg(up.out.trimmed())}).err,
                        "distributed/client.py");
        QCOMPARE(rig.pitwall({"dask", "up", "--python-env", m_environment}).status, 2);

        // Scattered data cannot be computed again, so it survives only if the worker that leaves hands it on.
        QCOMPARE(withClient(rig, "client.publish_dataset(kept=[client.scatter(n, workers=w) for n, w in "
                                 "enumerate(client.scheduler_info()['workers'])])")
                     .err,
                 "");
        rig.pitwall({"dask", "scale", "dask", "1"});
        EVENTUALLY_EQUAL(rig.list("dask list").at(0)["worker_jobs"].toArray().size(), 1);
        rig.crashEngine();
        EVENTUALLY_EQUAL(rig.list("dask list").at(0)["counts"]["workers"], 1);
        QCOMPARE(withClient(rig, "print(client.gather(client.get_dataset('kept')))").out, "[0, 1]\n");
        QCOMPARE(rig.pitwall({"dask", "down"}).status, 0);
        QVERIFY(rig.list("jobs --unfinished").isEmpty());
        EVENTUALLY(rig.native("find state -name key.pem || echo failed").isEmpty());
    }

    void itIsLaunchedScaledAndTakenDownInTheWindow() {
        ClusterRig box;
        WindowRig rig(box);
        rig.click("addTarget");
        rig.click("addDask");
        rig.click("confirm");
        EVENTUALLY(rig.text("python_env.error").contains("Dask was not found"));
        rig.fill("python_env", m_environment);
        rig.fill("max_workers", "1");
        rig.click("confirm");
        EVENTUALLY(rig.find<QAbstractButton>("dask.dask"));
        rig.find<QAbstractButton>("dask.dask")->click();
        EVENTUALLY(rig.text("daskCounts").contains("0 workers (0 to 1)"));
        VERIFY_CONTAINS(rig.text("connect"), "Client(\"tls://127.0.0.1:");

        // It has no worker until there is work.
        QCOMPARE(withClient(box, "print(client.submit(pow, 2, 10).result())").out, "1024\n");
        EVENTUALLY(rig.text("daskCounts").contains("1 worker (0 to 1) · 0 tasks"));
        rig.click("moreWorkers");
        EVENTUALLY(rig.text("daskCounts").contains("2 workers"));
        rig.click("takeDown");
        EVENTUALLY(box.list("jobs --unfinished").isEmpty());
    }
};

PITWALL_SUITE(DaskTest, window, cluster)
#include "dask_test.moc"
