#include "tests/clusters/monitored_rig.h"

using namespace pitwall::test;

/// Readings from inside pods on a real kubelet, and from a real Prometheus behind the API server's proxy.
class KubernetesReadingsTest : public QObject {
    Q_OBJECT

    /// Its pod sees these cards, from 0, as it would with a device plug-in.
    static QString startWith(const MonitoredRig& rig, const QString& name, const QByteArray& cards, int pods = 1) {
        writeFile(rig.path(name + "/nvidia-smi"), fileContent(rig.path("bin/nvidia-smi")), true);
        writeFile(rig.path(name + "/cards.pod"), cards);
        const QString id = rig.launchScript(rig.gate(), {"--gpus", QString::number(cards.count('\n')), "--nodes",
                                                         QString::number(pods), "--mount",
                                                         "host:" + rig.path(name) + ":/usr/local/nvidia/bin"});
        [&] { EVENTUALLY_EQUAL(rig.state(id), "running"); }();
        return id;
    }

private slots:
    void podsAreReadWhileTheyAreLookedAt() {
        MonitoredRig rig;
        rig.intercept("kubectl", "real=$(PATH=${PATH#*:} command -v kubectl); [ $1 != exec ] || echo >>$box/execs");
        rig.addTarget();
        const QString first = startWith(rig, "one", "11 1000 40\n");
        const QString second = startWith(rig, "two", "22 1000 40\n33 3000 40\n");
        EVENTUALLY_EQUAL(rig.loads("real"), "11 22 33 -");
        QCOMPARE(rig.gpu("real/gpu1")["reading_source"], "pod");
        QCOMPARE(rig.gpu("real/gpu3")["health"], "unknown");
        EVENTUALLY(rig.job(second)["usage"]["observed_s"].toDouble() >= 3);
        QCOMPARE(fileContent(rig.path("execs")).size(), 2);

        QFile::remove(rig.path("one/nvidia-smi"));
        EVENTUALLY(rig.readingProblems().contains("job " + first + " cannot be read"));
        rig.openGate();
        QCOMPARE(rig.finished(first)["state"], "succeeded");
        QCOMPARE(rig.finished(second)["usage"]["mean_utilization_percent"].toDouble(), 27.5);
        QCOMPARE(rig.json({"usage", "--by", "account"})[0]["key"], "default");
    }

    void twoPodsOnANodeAreBothReadThoughOneStartsLate() {
        MonitoredRig rig;
        rig.addTarget();
        const QString inTheWay = startWith(rig, "other", "5 1000 40\n");
        const QString id = startWith(rig, "one", "11 1000 40\n22 1000 40\n", 2);
        EVENTUALLY_EQUAL(rig.loads("real"), "5 11 22 -");
        rig.output({"kill", inTheWay});
        EVENTUALLY_EQUAL(rig.loads("real"), "11 22 11 22");
        rig.openGate();
        QCOMPARE(rig.finished(id)["state"], "succeeded");
        EVENTUALLY_EQUAL(rig.native("kubectl get services -l pitwall/run -o name || echo failed"), "");
    }

    void aSuspendedJobKeepsTheHoursThatItRan() {
        MonitoredRig rig;
        rig.addTarget({"--no-sampler"});
        const QString id = startWith(rig, "one", "0 0 0\n");
        const auto seconds = [&] { return rig.json({"usage"})[0]["gpu_hours"].toDouble() * 3600; };
        EVENTUALLY(seconds() >= 4);
        rig.native("kubectl patch job " + rig.field(id, "id_on_target").section('/', 1) +
                   R"( -p '{"spec":{"suspend":true}}')");
        EVENTUALLY_EQUAL(rig.state(id), "queued");
        QVERIFY(seconds() >= 2);
        rig.output({"kill", id});
    }

    void prometheusSaysWhichCardsAPodHas() {
        MonitoredRig rig;
        rig.addTarget({"--no-sampler", "--prometheus", "http://prometheus.monitoring.svc:9090"});
        const QString id = startWith(rig, "one", "0 0 0\n");
        const QString pod = rig.native("kubectl get pods --field-selector=status.phase=Running -o name -l job-name=" +
                                       rig.field(id, "id_on_target").section('/', 1))
                                .mid(4);
        const QString labels =
            R"(Hostname="dcgm-x7k2p",node="real",gpu="2",pod="dcgm-x7k2p",namespace="gpu-operator",exported_namespace="default",exported_pod="%1")";
        rig.exportText(rig.dcgmCard(labels.arg(pod), 77));
        EVENTUALLY_EQUAL(rig.loads("real") + rig.readingProblems(), "- - 77 -");
        EVENTUALLY_EQUAL(rig.job(id)["devices"][0], "far/real/gpu2");
        EVENTUALLY_EQUAL(rig.job(id)["usage"]["mean_utilization_percent"].toDouble(), 77.0);

        rig.output({"target", "set", "far", "--prometheus", "http://absent.monitoring.svc:9090"});
        EVENTUALLY(rig.readingProblems().contains("not found"));
        rig.openGate();
        QCOMPARE(rig.finished(id)["state"], "succeeded");
    }
};

PITWALL_SUITE(KubernetesReadingsTest, engine, cluster)
#include "kubernetes_readings_test.moc"
