#include "tests/support/sandbox.h"

#include <QDir>
#include <QFileInfo>

using namespace pitwall;
using namespace pitwall::test;

class PrometheusTextTest : public QObject {
    Q_OBJECT

    /// The value of the first series of that family whose labels hold `labels`. Empty if there is none.
    static QByteArray valueOf(const QByteArray& text, const QByteArray& family, const QByteArray& labels = {}) {
        for (const QByteArray& line : text.split('\n')) {
            if (line.startsWith("pitwall_" + family + '{') && line.contains(labels))
                return line.mid(line.lastIndexOf(' ') + 1);
        }
        return {};
    }

private slots:
    void readingsAreInBaseUnitsAndAMissingOneIsAMissingLine() {
        const Sandbox box;
        box.setCards({box.card(0, {{"utilization", 37}}), box.card(1, {{"milliwatts", QJsonValue()}})});
        const QJsonObject card = box.device(0);
        const QByteArray text = box.output({"prometheus"});
        QCOMPARE(valueOf(text, "device_utilization_ratio", R"(device="0")"), "0.37");
        QCOMPARE(valueOf(text, "device_memory_total_bytes").toLongLong(), card["memory_total_bytes"].toInteger());
        QCOMPARE(valueOf(text, "device_power_watts", R"(device="0")").toDouble(), card["power_w"].toDouble());
        QCOMPARE(valueOf(text, "device_power_watts", R"(device="1")"), "");
        QCOMPARE(valueOf(text, "device_health", R"(device="0",state="healthy")"), "1");
        QCOMPARE(valueOf(text, "device_health", R"(device="0",state="faulty")"), "0");
        QVERIFY(text.endsWith('\n'));

        box.output({"config", "--record", "always"});
        EVENTUALLY(valueOf(box.output({"prometheus"}), "device_energy_joules_total").toDouble() > 0);
        QCOMPARE(valueOf(box.output({"prometheus"}), "device_energy_joules_total", R"(device="1")"), "");
    }

    void eachJobIsCountedOnceThroughRetriesCrashesAndClearing() {
        const Sandbox box("gpu:1");
        box.finished(box.submit({"--retries", "1", "--", "false"}));
        const QString running = box.submit({"--gpus", "1", "--shell", "--", box.gate()});
        box.submit({"--after", box.submit({"--hold", "--", "true"}), "--", "true"});
        EVENTUALLY_EQUAL(box.state(running), "running");
        QByteArray text = box.output({"prometheus"});
        for (const char* state : {"running", "held", "queued"})
            QCOMPARE(valueOf(text, "jobs", state), "1");
        QCOMPARE(valueOf(text, "device_job_info", "job_id=\"" + running.toUtf8() + '"'), "1");

        box.crashEngine();
        box.output({"kill", "3"});
        box.openGate();
        box.finished(running);
        box.output({"clear", "1", "2"});
        box.output({"engine", "stop"});
        text = box.output({"prometheus"});
        for (const char* ending : {R"(state="failed",cause="exit_status")", "succeeded", "killed", "skipped"})
            QCOMPARE(valueOf(text, "jobs_finished_total", ending), "1");
        QCOMPARE(valueOf(text, "job_wait_seconds_count"), "2");
        QCOMPARE(valueOf(text, "job_wait_seconds_bucket", R"(le="600")"), "2");
        QCOMPARE(valueOf(text, "jobs", "running"), "0");
    }

    void theFileIsReadableByAllAndAFailureToWriteItIsOneAlert() {
        const Sandbox box("gpu:1");
        VERIFY_CONTAINS(box.pitwall({"config", "--prometheus-file", "notes.txt"}).err, "ends in .prom");
        box.shell("umask 077; '" + program("pitwall") + "' engine stop; '" + program("pitwall") +
                  "' config --prometheus-file missing/a.prom");
        EVENTUALLY_EQUAL(box.events("prometheus_file_failed").size(), 1);
        VERIFY_CONTAINS(box.events("prometheus_file_failed")[0]["message"].toString(), "missing/a.prom");

        box.output({"config", "--prometheus-file", "a.prom"});
        EVENTUALLY(fileContent(box.path("a.prom")).contains(R"(simulated="true")"));
        QVERIFY(QFileInfo(box.path("a.prom")).permission(QFile::ReadOther));
        EVENTUALLY(!box.events("prometheus_file_failed")[0]["ongoing"].toBool());
        box.output({"config", "--prometheus-file", "b.prom"});
        EVENTUALLY_EQUAL(QDir(box.path()).entryList({"*.prom*"}), QStringList("b.prom"));
    }
};

PITWALL_SUITE(PrometheusTextTest, engine)
#include "prometheus_text_test.moc"
