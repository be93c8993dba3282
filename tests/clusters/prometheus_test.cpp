#include "tests/support/sandbox.h"

using namespace pitwall;
using namespace pitwall::test;

/// What real promtool, node_exporter and Prometheus make of Pitwall's text.
class PrometheusTest : public QObject {
    Q_OBJECT

    /// The first series that the query gives.
    static const QJsonObject ask(const Sandbox& box, const QString& query) {
        const Outcome said =
            box.run("/usr/bin/curl", {"-s", "127.0.0.1:9090/api/v1/query", "--data-urlencode", "query=" + query});
        return QJsonDocument::fromJson(said.out)["data"]["result"][0].toObject();
    }

private slots:
    void theTextPassesPromtoolAndReachesPrometheusThroughNodeExporter() {
        const Sandbox box;
        const QString model = "A \"quoted\\n\" card \\ é";
        box.setCards({box.card(0, {{"name", model}}), box.card(1)});
        box.finished(box.submit({"--", "false"}));
        const QString id = box.submit({"--gpus", "1", "--shell", "--", box.gate()});
        EVENTUALLY_EQUAL(box.state(id), "running");
        box.output({"prometheus", "--output", "all.prom"});
        QCOMPARE(box.shell("promtool check metrics <all.prom 2>&1"), "");

        box.output({"config", "--prometheus-file", qEnvironmentVariable("S") + "/textfile/pitwall.prom"});
        EVENTUALLY_EQUAL(ask(box, "pitwall_device_info{device='0'}")["metric"]["model"], model);
        QCOMPARE(ask(box, "node_textfile_scrape_error")["value"][1], "0");
        QCOMPARE(ask(box, "pitwall_device_power_watts * on (node, device) group_right "
                          "pitwall_device_job_info")["metric"]["job_id"],
                 id);
        QCOMPARE(ask(box, "sum(pitwall_jobs_finished_total)")["value"][1], "1");
        QVERIFY(ask(box, "histogram_quantile(0.5, pitwall_job_wait_seconds_bucket)")["value"][1].toString().toDouble() >
                0);

        box.output({"config", "--prometheus-file", ""});
        EVENTUALLY(ask(box, "pitwall_build_info").isEmpty());
    }
};

PITWALL_SUITE(PrometheusTest, engine, cluster)
#include "prometheus_test.moc"
