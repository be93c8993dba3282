#include "core/health/node_conditions.h"
#include "core/targets/cloud_tpu/api_json.h"
#include "tests/support/checks.h"
#include "tests/support/fake_tpu_api.h"
#include <QDateTime>
#include <QFile>

using namespace pitwall;
using namespace pitwall::test;

/// Jobs on Cloud TPU nodes, and the alerts about those nodes.
class TpuNodesTest : public QObject {
    Q_OBJECT

    /// A target with the nodes a and b, whose workers are played by fake_gcloud.
    struct Lab {
        Lab() {
            workers = box.start(box.path("bin/gcloud"), {"--workers"});
            api.setNode("a");
            api.setNode("b");
            api.addTo(box);
        }
        ~Lab() {
            box.pitwall({"engine", "stop", "--kill"});
            workers->kill();
            workers->waitForFinished();
        }

        FakeTpuApi api;
        Sandbox box;
        std::unique_ptr<QProcess> workers;
    };

private slots:
    void aJobWaitsForHealthAndHoldsItsNode() {
        Lab lab;
        const Sandbox& box = lab.box;
        lab.api.setNode("a", {{"health", "UNHEALTHY_MAINTENANCE"}});
        EVENTUALLY(!box.events("tpu_maintenance").isEmpty());
        const QString first =
            box.submit({"--on", "lab/a", "--shell", "--", "echo $TPU_NAME $PITWALL_TPU_ENDPOINTS; " + box.gate()});
        const QString second = box.submit({"--on", "lab/a", "--", "true"});
        VERIFY_CONTAINS(box.field(first, "waiting_reason"), "maintenance");

        lab.api.setNode("a");
        EVENTUALLY_EQUAL(box.log(first), "a grpc://127.0.0.2:8470\n");
        QCOMPARE(box.state(second), "queued");
        VERIFY_CONTAINS(box.pitwall({"target", "remove", "lab"}).err, "runs on a");
        box.openGate();
        QCOMPARE(box.finished(second)["state"], "succeeded");
        VERIFY_CONTAINS(box.pitwall({"run", "--on", "lab/c", "--", "true"}).err, "no node named c");
        QVERIFY(!box.output({"export", "-"}).contains("secret-token"));
    }

    void aReadyNodeTakesJobsUnlessItIsInMaintenance() {
        Lab lab;
        const Sandbox& box = lab.box;
        lab.api.setNode("a", {{"upcomingMaintenance", QJsonObject{{"maintenanceStatus", "ONGOING"}}}});
        EVENTUALLY(!box.events("tpu_maintenance").isEmpty());
        const QString id = box.submit({"--on", "lab/a", "--", "true"});
        VERIFY_CONTAINS(box.field(id, "waiting_reason"), "maintenance");
        lab.api.setNode("a", {{"health", {}}});
        QCOMPARE(box.finished(id)["state"], "succeeded");
        QCOMPARE(box.device(0)["health"], "unknown");
    }

    void adviceFitsPodsAndQueuedResources() {
        const auto advice = [](const TpuNode& node) { return conditionsOf(node, {}).back().nextStep; };
        TpuNode node{
            .name = "projects/p/locations/z/nodes/n", .state = "READY", .health = "TIMEOUT", .acceleratorType = "v4-8"};
        VERIFY_CONTAINS(advice(node), "stop it");
        node.acceleratorType = "v4-32";
        VERIFY_CONTAINS(advice(node), "delete it");
        node = readNode(R"({"name": "projects/p/locations/z/nodes/n", "state": "PREEMPTED", "multisliceNode": true,
                            "queuedResource": "projects/p/locations/z/queuedResources/q"})");
        VERIFY_CONTAINS(advice(node),
                        "other slices too: gcloud compute tpus queued-resources delete q --force --project p --zone z");
    }

    void workersAreReachedAsTheTargetSays_data() {
        QTest::addColumn<QString>("start");
        QTest::newRow("--internal-ip") << "compute tpus";
        QTest::newRow("--tunnel-through-iap") << "alpha compute tpus";
    }
    void workersAreReachedAsTheTargetSays() {
        QFETCH(QString, start);
        Lab lab;
        const Sandbox& box = lab.box;
        box.output({"target", "remove", "lab"});
        box.output({"target", "add", "lab", "--kind", "cloud-tpu", "--project", "test-project", "--zone",
                    FakeTpuApi::zone, QTest::currentDataTag()});
        QCOMPARE(box.finished(box.submit({"--on", "lab", "--on-workers", "--", "false"}))["exit_code"], 1);
        const QStringList connections = QString(fileContent(box.path("connections"))).trimmed().split('\n');
        QCOMPARE(connections.size(), 2);
        for (const QString& connection : connections)
            QVERIFY2(connection.startsWith(start) && connection.endsWith(QTest::currentDataTag()),
                     qPrintable(connection));
    }

    void aPreemptionEndsTheJobAndItsRetryGoesElsewhere() {
        Lab lab;
        const Sandbox& box = lab.box;
        const QString id = box.submit({"--on", "lab", "--retries", "1", "--", program("unruly")});
        EVENTUALLY_EQUAL(box.state(id), "running");
        lab.api.setNode("a", {{"state", "PREEMPTED"}});
        EVENTUALLY_EQUAL(box.job(id)["devices"], QJsonArray{FakeTpuApi::fullName("b")});
        QCOMPARE(box.events("tpu_preempted").value(0)["job"], id);

        const QJsonObject symptom{{"symptomType", "HBM_OUT_OF_MEMORY"},
                                  {"createTime", QDateTime::currentDateTimeUtc().toString(Qt::ISODate)}};
        lab.api.setNode("b", {{"symptoms", QJsonArray{symptom}}});
        QCOMPARE(box.finished(id)["cause_kind"], "tpu_unrecoverable");
        QCOMPARE(box.field(id, "cause"), "b ran out of HBM.");
        QCOMPARE(box.events("tpu_out_of_memory").size(), 1);

        // A new engine does not wait to see whether the node is about to be deleted.
        box.pitwall({"engine", "stop"});
        EVENTUALLY(box.events("tpu_holds_quota").value(0)["next_step"].toString().contains("tpu-vm delete a"));
    }

    void anOutageEndsNothingButADeletionDoes() {
        Lab lab;
        const Sandbox& box = lab.box;
        const QString id = box.submit({"--on", "lab/a", "--", program("unruly")});
        lab.api.intercept([](const Request&) { return FakeTpuApi::error(403, "No."); });
        EVENTUALLY_EQUAL(box.device(0)["health"], "unknown");
        QCOMPARE(box.state(id), "running");
        lab.api.removeNode("a");
        lab.api.intercept({});
        QCOMPARE(box.finished(id)["cause"], "a was deleted.");
        QCOMPARE(box.events("tpu_left_ready").size(), 1);
    }

    void everyWorkerRunsTheCommandAsItWasGiven() {
        Lab lab;
        const QString text = "a 'b' $(touch hacked) \"c\"; d";
        const QString id = lab.box.submit({"--on", "lab/a", "--on-workers", "--env", "TEXT=" + text, "--", "sh", "-c",
                                           "echo \"$TPU_NAME $0 $TEXT\" >said; exit 3", text});
        QCOMPARE(lab.box.finished(id)["exit_code"], 3);
        for (const char* file : {"worker0/said", "worker1/said"})
            QCOMPARE(fileContent(lab.box.path(file)), "a " + text + ' ' + text + '\n');
    }

    void killReachesTheWorkersAfterACrash() {
        Lab lab;
        const Sandbox& box = lab.box;
        const QString id = box.submit({"--on", "lab/a", "--on-workers", "--", program("unruly"), "ignore-term", "pid"});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 2);
        box.crashEngine();
        QCOMPARE(box.pitwall({"kill", "--grace", "0.2", id}).status, 0);
        QCOMPARE(box.state(id), "killed");
        for (const int pid : box.pidsIn(id))
            QVERIFY(!isRunning(pid));
    }

    void aNodeWhoseWorkersCannotBeClearedIsNotBookedAgain() {
        Lab lab;
        const Sandbox& box = lab.box;
        const QString id = box.submit({"--on", "lab/a", "--on-workers", "--shell", "--", "echo pid $$; " + box.gate()});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 2);
        writeFile(box.path("unreachable"), {});
        box.pitwall({"kill", "--grace", "0", id});
        VERIFY_CONTAINS(box.field(box.submit({"--on", "lab/a", "--", "true"}), "waiting_reason"),
                        "may still be running job " + id);
        box.openGate();
        for (const int pid : box.pidsIn(id))
            EVENTUALLY(!isRunning(pid));
    }
};

PITWALL_SUITE(TpuNodesTest, engine, threaded)
#include "tpu_nodes_test.moc"
