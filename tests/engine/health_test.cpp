#include "core/devices/host/card_users.h"
#include "tests/support/sandbox.h"

#include <QFile>
#include <QJsonDocument>

using namespace pitwall;
using namespace pitwall::test;

/// What the engine makes of faults, from the stand-in driver to jobs, events and notifications.
class HealthTest : public QObject {
    Q_OBJECT

    static QJsonObject history(const Sandbox& box, const QStringList& options = {}) {
        return QJsonDocument::fromJson(box.pitwall(QStringList{"history", "--json", "--since", "2m"} + options).out)
            .object();
    }
    static QList<double> meansOf(const QJsonObject& history, const QString& subject, const QString& metric) {
        QList<double> means;
        for (const auto entry : history["series"].toArray()) {
            const QJsonObject series = entry.toObject();
            for (const auto mean :
                 series["subject"] == subject && series["metric"] == metric ? series["mean"].toArray() : QJsonArray()) {
                if (!mean.isNull())
                    means.append(mean.toDouble());
            }
        }
        return means;
    }
    static QString running(const Sandbox& box, const QStringList& arguments) {
        QString id = box.submit(arguments);
        if (!QTest::qWaitFor([&] { return box.state(id) == "running"; }, patienceMs))
            QTest::qFail("the job did not start", __FILE__, __LINE__);
        return id;
    }

private slots:
    void aJobThatHardwareTookDownIsRetriedElsewhere() {
        const Sandbox box;
        box.setCards({box.card(0), box.card(1)});
        const QString id = running(
            box, {"--gpus", "1", "--retries", "1", "--shell", "--", box.gate() + "; test $PITWALL_ATTEMPT = 2"});
        box.setCards({box.card(0, {{"error", 15}, {"xids", QJsonArray{79}}}), box.card(1)});
        box.openGate();
        const QJsonObject job = box.finished(id);
        QCOMPARE(job["state"], "succeeded");
        QCOMPARE(job["devices"], QJsonArray{box.uuid(1)});
        const auto events = box.events("gpu_lost");
        QCOMPARE(events.size(), 1);
        QCOMPARE(events[0]["message"], "GPU 0 fell off the bus (Xid 79).");
        QCOMPARE(events[0]["job"], id);

        VERIFY_CONTAINS(box.pitwall({"return", "0"}).err, "cannot be read");
        box.setCards({box.card(0), box.card(1)});
        EVENTUALLY(box.device(0)["schedulable"].toBool());
        QVERIFY(!box.events("recovered").isEmpty());
    }

    void aProgramsXidLeavesTheCardInService() {
        const Sandbox box;
        box.setCards({box.card(0)});
        const QString id = running(box, {"--gpus", "1", "--shell", "--", box.gate() + "; exit 1"});
        box.setCards({box.card(0, {{"xids", QJsonArray{31}}})});
        box.openGate();
        QCOMPARE(box.finished(id)["cause_kind"], "gpu_program_fault");
        QCOMPARE(box.device(0)["health"], "healthy");
        QCOMPARE(box.finished(box.submit({"--gpus", "1", "--", "false"}))["cause_kind"], "exit_status");

        box.pitwall({"config", "--application-xids", "13"});
        box.setCards({box.card(0, {{"xids", QJsonArray{31, 31}}})});
        QCOMPARE(box.device(0)["health"], "faulty");
    }

    void aQuarantineOutlastsACrashUntilTheUserLiftsIt() {
        const Sandbox box;
        box.setCards({box.card(0)});
        const QString victim = running(box, {"--gpus", "1", "--shell", "--", box.gate() + "; exit 1"});
        box.setCards({box.card(0, {{"xids", QJsonArray{119}}})});
        box.openGate();
        QCOMPARE(box.finished(victim)["cause_kind"], "hardware_fault");
        VERIFY_CONTAINS(box.job(victim)["cause_evidence"].toArray().at(0).toString(), "Xid 119");
        const QString next = box.submit({"--gpus", "1", "--", "true"});
        QCOMPARE(box.pitwall({"acknowledge", "e999"}).status, 2);
        QCOMPARE(box.pitwall({"acknowledge"}).status, 0);

        box.crashEngine();
        QVERIFY(box.events("xid").value(0)["acknowledged"].toBool());
        VERIFY_CONTAINS(box.field(next, "waiting_reason"), "quarantined");
        QCOMPARE(box.pitwall({"return", "0"}).status, 0);
        QCOMPARE(box.finished(next)["state"], "succeeded");
        QCOMPARE(box.events("xid").size(), 1);
    }

    void aQuarantineOutlastsMissingReadingsAndAMissingCard() {
        const Sandbox box;
        box.setCards({box.card(0, {{"uncorrected", 1}}), box.card(1)});
        QVERIFY(box.device(0)["quarantined"].toBool());
        // A new engine clears at once whatever it sees to be absent.
        for (const QJsonObject& card : {box.card(0), box.card(0, {{"error", 999}})}) {
            box.pitwall({"engine", "stop"});
            box.setCards({card, box.card(1)});
            QVERIFY(box.device(0)["quarantined"].toBool());
        }
        box.pitwall({"engine", "stop"});
        box.setCards({box.card(1)});
        QCOMPARE(box.device(1)["id"], box.uuid(0));
        QVERIFY(box.device(1)["quarantined"].toBool());
        QVERIFY(box.events("recovered").isEmpty());
    }

    void aBurstOfLesserXidsDoesNotHideTheFault() {
        const Sandbox box;
        box.setCards({box.card(0)});
        const QString id = running(box, {"--gpus", "1", "--shell", "--", box.gate() + "; exit 1"});
        QJsonArray xids;
        for (const int xid : {119, 13, 31, 32, 43, 45, 68}) {
            xids.append(xid);
            box.setCards({box.card(0, {{"xids", xids}})});
            box.list("devices");
        }
        box.openGate();
        QCOMPARE(box.finished(id)["cause_kind"], "hardware_fault");
    }

    void slicesShareTheirCardsFault() {
        const Sandbox box;
        const QJsonArray slices{QJsonObject{{"uuid", "MIG-" + box.uuid(7).mid(4)}, {"total", 10 * gib}}};
        box.setCards({box.card(0, {{"slices", slices}, {"uncorrected", 1}})});
        QVERIFY(box.device(1)["quarantined"].toBool());
        QCOMPARE(box.pitwall({"return", "0:0"}).status, 0);
        QVERIFY(box.device(1)["schedulable"].toBool());
    }

    void aMismatchIsNamedAndTheCardsStayListed() {
        const Sandbox box;
        box.setCards({box.card(0)});
        box.list("devices");
        box.pitwall({"engine", "stop"});
        box.setCards({box.card(0)}, {{"init_error", 18}});
        QCOMPARE(box.device(0)["health"], "unknown");
        VERIFY_CONTAINS(box.events("driver_mismatch").value(0)["next_step"].toString(), "(library unknown, module ");
    }

    void aHangIsWarnedOfAndNeverKilled() {
        const Sandbox box;
        box.setCards({box.card(0, {{"utilization", 100}, {"milliwatts", 70'000}}), box.card(1)});
        box.pitwall({"config", "--stall-after", "1s"});
        const QString hung = running(box, {"--gpus", "1", "--", program("unruly")});
        const QString idle = running(box, {"--gpus", "1", "--", program("unruly")});
        EVENTUALLY(box.field(hung, "warning").contains("may be hung"));
        EVENTUALLY(box.field(idle, "warning").contains("has not used it"));
        QCOMPARE(box.state(hung), "running");
        box.pitwall({"kill", hung});
        QCOMPARE(box.events("suspected_hang").value(0)["ongoing"], false);
    }

    void aJobKeepsWhatItUsedAndIsInTheHistory() {
        const Sandbox box;
        box.setCards({box.card(0, {{"utilization", 80}, {"milliwatts", 300'000}})});
        const QString id =
            running(box, {"--gpus", "1", "--", program("unruly"), "child", "memory=64", "gpu=" + box.uuid(0)});
        EVENTUALLY(std::ranges::count_if(meansOf(history(box, {"--job", id}), "job:" + id, "memory_used_bytes"),
                                         [](double mean) { return mean > 64 << 20; }) >= 2);
        box.pitwall({"engine", "stop"});
        box.pitwall({"kill", id});

        const QJsonObject usage = box.job(id)["usage"].toObject();
        QCOMPARE(usage["peak_gpu_memory_bytes"], 2 * gib);
        QVERIFY(usage["peak_memory_bytes"].toDouble() > 64 << 20);
        QCOMPARE(usage["mean_utilization_percent"], 80);
        QCOMPARE(qRound(usage["energy_j"].toDouble() / usage["observed_s"].toDouble()), 300);
        VERIFY_CONTAINS(box.pitwall({"rerun", id}).err, "--gpu-mem 3Gi");
        QCOMPARE(box.job(box.pitwall({"rerun", id, "--gpu-mem", "3Gi"}).out.trimmed())["gpu_memory_bytes"], 3 * gib);

        QCOMPARE(meansOf(history(box), box.uuid(0), "sm_clock_mhz").value(0), 1410);
        VERIFY_CONTAINS(QJsonDocument(history(box)["spans"].toArray()).toJson(), "\"job\": \"" + id + '"');
        VERIFY_CONTAINS(box.pitwall({"history", "--since", "30d", "--step", "1s"}).err, "more than the limit");
        QCOMPARE(box.pitwall({"history", "--since", "1m", "--until", "2m"}).status, 2);
    }

    void onlyAProvenStrayIsEnded() {
        if (isInPidNamespace())
            QSKIP("in a container no process is ended");
        Sandbox box;
        box.setCards({box.card(0)});
        box.list("devices");
        const auto bystander = box.start(program("unruly"), {"gpu=" + box.uuid(0)});
        box.environment.insert("LD_PRELOAD", program("../tests/driver-current/libcuda.so.1"));
        const auto stray = box.start(program("unruly"), {"ignore-term", "gpu=" + box.uuid(0)});
        box.environment.remove("LD_PRELOAD");
        EVENTUALLY_EQUAL(box.device(0)["processes"].toArray().size(), 2);

        VERIFY_CONTAINS(box.pitwall({"end", QString::number(bystander->processId())}).err, "has not loaded CUDA");
        VERIFY_CONTAINS(box.pitwall({"end", QString::number(box.enginePid())}).err, "no process with pid");
        QCOMPARE(box.pitwall({"end", "--grace", "0.1", QString::number(stray->processId())}).status, 0);
        QVERIFY(!isRunning(stray->processId()));
        QVERIFY(isRunning(bystander->processId()));
        bystander->kill();
        QVERIFY(bystander->waitForFinished());
        QVERIFY(stray->waitForFinished());
    }

    void theUsersCommandGetsEachEventAsJson() {
        const Sandbox box;
        box.setCards({box.card(0)});
        box.pitwall({"config", "--on-event", "cat >>events"});
        box.pitwall({"run", "--wait", "--name", "$(touch hacked)", "--sweep", "n=1,2", "--", "test", "{n}", "=", "1"});
        box.setCards({box.card(0, {{"xids", QJsonArray{48}}})});
        for (const char* kind : {"job_succeeded", "job_failed", "sweep_finished", "ecc_uncorrected"})
            EVENTUALLY(fileContent(box.path("events")).contains(kind));
        QVERIFY(!QFile::exists(box.path("hacked")));

        box.pitwall({"config", "--on-event", "echo no route >&2; exit 7"});
        box.pitwall({"run", "--wait", "--", "true"});
        EVENTUALLY(box.events("event_command_failed").value(0)["message"].toString().contains("status 7: no route"));
        box.pitwall({"run", "--wait", "--", "true"});
        EVENTUALLY_EQUAL(box.events("event_command_failed").value(0)["count"], 2);
        box.pitwall({"config", "--on-event", "true"});
        box.pitwall({"run", "--wait", "--", "true"});
        EVENTUALLY_EQUAL(box.events("event_command_failed").value(0)["ongoing"], false);
    }

    void theDesktopHearsOfFailuresWithNoWindow() {
        Sandbox box;
        writeFile(box.path("bin/notify-send"), "#!/bin/sh\nprintf '%s\\n' \"$@\" >>$HOME/shown\n", true);

        box.environment.insert("DBUS_SESSION_BUS_ADDRESS", "unix:path=" + box.path("bus"));
        box.pitwall({"config", "--notify", "problems"});
        box.pitwall({"run", "--wait", "--name", "fine", "--", "true"});
        box.pitwall({"run", "--wait", "--name", "<b>bad", "--", "false"});
        EVENTUALLY(fileContent(box.path("shown")).contains("Job 2 (&lt;b&gt;bad) failed. Exited with status 1."));
        QVERIFY(!fileContent(box.path("shown")).contains("fine"));
    }

    void badSettingsAreRefusedByName() {
        const Sandbox box;
        for (const char* flag : {"--record", "--notify", "--stall-after", "--application-xids"})
            VERIFY_CONTAINS(box.pitwall({"config", flag, "often"}).err, QString(flag) + ": 'often'");
    }
};

PITWALL_SUITE(HealthTest, engine, threaded)
#include "health_test.moc"
