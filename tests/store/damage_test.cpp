#include "core/protocol/engine_messages.h"
#include "core/store/store.h"
#include "core/system/frame.h"
#include "core/system/unix_socket.h"
#include "tests/support/sandbox.h"

#include <QJsonDocument>

using namespace pitwall;
using namespace pitwall::test;

class DamageTest : public QObject {
    Q_OBJECT

    static void damage(const Sandbox& box, const char* sql) {
        box.output({"engine", "stop"});
        Database(box.paths().database()).script(sql);
    }

    /// The first column of the first row.
    static std::string stored(const Sandbox& box, const char* sql) {
        box.output({"engine", "stop"});
        Database database(box.paths().database());
        Query row = database.query(sql);
        return row.next() ? std::string(row.text(0)) : "no row";
    }

    static QString states(const Sandbox& box) {
        QStringList all;
        for (const QJsonValue& job : box.list("jobs"))
            all += job["state"].toString();
        return all.join(' ');
    }

    static QString report(const Sandbox& box) { return box.events("record_damaged").value(0)["message"].toString(); }

private slots:
    void aFinishedJobsRowCostsThatJob_data() {
        QTest::addColumn<QByteArray>("change");
        QTest::newRow("cut short") << QByteArray("detail = substr(detail, 1, 20)");
        QTest::newRow("of another type") << QByteArray("detail = json_set(detail, '$.exit_code', 'three')");
        QTest::newRow("unknown state") << QByteArray("state = 'dozing'");
        QTest::newRow("off the grid") << QByteArray("position = 7");
    }

    void aFinishedJobsRowCostsThatJob() {
        QFETCH(QByteArray, change);
        const Sandbox box;
        box.submitAll({"--wait", "--sweep", "n=1..3", "--", "true"});
        damage(box, ("UPDATE jobs SET " + change + " WHERE id = 2").constData());

        QCOMPARE(states(box), "succeeded lost succeeded");
        QCOMPARE(box.field("2", "cause_kind"), "damaged_record");
        EVENTUALLY_EQUAL(report(box), "The record of job 2 cannot be read, so the job is lost.");
        QCOMPARE(QJsonDocument::fromJson(box.output({"export", "-"}))["jobs"].toArray().size(), 3);
        VERIFY_CONTAINS(stored(box, "SELECT text FROM damaged_rows WHERE key = '2'"), "exit_code");
        QCOMPARE(stored(box, "SELECT state FROM jobs WHERE id = 2"), "lost");

        QCOMPARE(states(box), "succeeded lost succeeded");
        QCOMPARE(box.events("record_damaged").size(), 1);
        box.output({"clear", "--older-than", "0"});
        QCOMPARE(states(box), "");
    }

    void anUnknownCauseIsNoDamage() {
        const Sandbox box;
        box.finished(box.submit({"--", "false"}));
        damage(box, "UPDATE jobs SET detail = json_set(detail, '$.cause_kind', 'gremlins')");
        QCOMPARE(states(box), "failed");
        QVERIFY(box.job("1")["cause_kind"].isNull());
    }

    void aRunningJobsGpuIsKeptUntilItsProcessEnds_data() {
        QTest::addColumn<QByteArray>("sql");
        QTest::addColumn<QString>("meanwhile");
        QTest::newRow("its detail") << QByteArray("UPDATE jobs SET detail = '{\"dev' WHERE id = 1")
                                    << "lost skipped succeeded queued";
        QTest::newRow("its batch") << QByteArray("UPDATE batches SET body = '{' WHERE id = 1")
                                   << "lost skipped succeeded queued";
        QTest::newRow("with nothing to say which GPU")
            << QByteArray("UPDATE jobs SET detail = '{}', devices = NULL WHERE id = 1") << "lost skipped queued queued";
    }

    void aRunningJobsGpuIsKeptUntilItsProcessEnds() {
        QFETCH(QByteArray, sql);
        QFETCH(QString, meanwhile);
        const Sandbox box("gpu:2");
        box.submit({"--gpus", "1", "--shell", "--", box.gate()});
        box.submit({"--after", "1", "--", "true"});
        EVENTUALLY_EQUAL(box.state("1"), "running");
        damage(box, sql.constData());

        box.submit({"--gpus", "1", "--", "true"});
        box.submit({"--gpus", "2", "--", "true"});
        EVENTUALLY_EQUAL(states(box), meanwhile);
        EVENTUALLY_EQUAL(box.events("record_damaged").value(0)["job"].toString(), "1");
        box.output({"engine", "stop"});
        QVERIFY(!box.device(0)["schedulable"].toBool());
        VERIFY_CONTAINS(box.field("4", "waiting_reason"), "is kept for the lost job 1");

        box.openGate();
        EVENTUALLY_EQUAL(states(box), "lost skipped succeeded succeeded");
    }

    void aBatchCostsOnlyItsUnfinishedJobs() {
        const Sandbox box;
        box.submitAll({"--hold", "--sweep", "n=1..3", "--", "true"});
        box.submit({"--hold", "--", "true"});
        box.output({"release", "1"});
        box.finished("1");
        damage(box, "UPDATE batches SET body = json_set(body, '$.spec.parameters[0].values', json('[]')) WHERE id = 1");

        QCOMPARE(states(box), "succeeded lost lost held");
        VERIFY_CONTAINS(box.output({"jobs"}), "1 of 3 done, 2 lost");
        EVENTUALLY(report(box).contains("begins with job 1"));
        QCOMPARE(box.events("record_damaged").size(), 1);
        VERIFY_CONTAINS(box.pitwall({"rerun", "1"}).err, "cannot be read");
        box.output({"clear", "s1"});
        VERIFY_CONTAINS(stored(box, "SELECT text FROM damaged_rows WHERE source = 'batch'"), "\"values\":[]");
    }

    void aSubmitterCostsOnlyTheJobsThatNeedIt() {
        const Sandbox box;
        box.submit({"--hold", "--", "true"});
        damage(box, "UPDATE submitters SET body = 'x'");
        box.output({"release", "1"});
        VERIFY_CONTAINS(box.finished("1")["cause"].toString(), "environment that it was submitted with cannot be read");
        EVENTUALLY(report(box).contains("A stored environment"));
        box.submit({"--wait", "--", "true"});
    }

    void aTemplateCostsOnlyItself() {
        const Sandbox box;
        for (const QString name : {"bad", "good"})
            box.output({"template", "save", name, "--", "true"});
        damage(box, "UPDATE templates SET body = '[oops' WHERE name = 'bad'");
        box.submit({"--wait", "--template", "good"});
        EVENTUALLY(report(box).contains("The template 'bad'"));
        box.output({"template", "save", "bad", "--", "true"});
        box.submit({"--wait", "--template", "bad"});
        QCOMPARE(stored(box, "SELECT text FROM damaged_rows"), "[oops");
    }

    void anEventCostsOnlyItself() {
        const Sandbox box;
        box.output({"jobs"});
        damage(box, R"(INSERT INTO events VALUES (1, '{"kind": "sound"}'), (2, '[oops'))");
        EVENTUALLY(report(box).contains("The event e2"));
        QCOMPARE(box.events("sound").size(), 1);
        QCOMPARE(stored(box, "SELECT text FROM damaged_rows"), "[oops");
    }

    void unreadableSettingsDrainTheMachine() {
        const Sandbox box;
        box.output({"jobs"});
        damage(box, "REPLACE INTO settings VALUES (1, '[oops')");
        VERIFY_CONTAINS(box.field(box.submit({"--", "true"}), "waiting_reason"), "drained");
        EVENTUALLY(report(box).contains("The settings cannot be read"));
        box.output({"resume"});
        QCOMPARE(box.finished("1")["state"], "succeeded");
        QCOMPARE(stored(box, "SELECT text FROM damaged_rows"), "[oops");
    }

    void aTargetOfAnUnknownKindOutlivesASave() {
        const Sandbox box;
        box.output({"jobs"});
        damage(box, R"(REPLACE INTO settings VALUES (1, '{"targets": [{"name": "farm", "kind": "lsf", "lane": 2}]}'))");
        QCOMPARE(box.output({"target", "list", "--json"}).trimmed(), "[]");
        EVENTUALLY(report(box).contains("The target 'farm'"));
        box.output({"config", "--cpus", "1"});
        QCOMPARE(stored(box, "SELECT json_extract(body, '$.cpus', '$.targets') FROM settings"),
                 R"([1.0,[{"kind":"lsf","lane":2,"name":"farm"}]])");

        Store store(box.paths().database());
        const Status saved = tryCall([&] { return store.saveSettings({.targets = {{.name = "farm"}}}), Done{}; });
        QVERIFY(!saved);
        VERIFY_CONTAINS(saved.error().message, "choose another");
    }

    void eachClientGetsTheWordsOfItsProtocol() {
        const Sandbox box;
        box.submit({"--wait", "--", "true"});
        damage(box, "UPDATE jobs SET detail = '{'");
        QCOMPARE(states(box), "lost");
        const auto answerTo = [&](const Hello& hello) {
            const Fd socket = connectTo(box.paths().socket);
            sendAll(socket.get(), frameText(hello) + "list {}\n");
            return FrameReader().read(socket.get()).value_or(Frame()).body;
        };
        VERIFY_CONTAINS(answerTo({.protocol = 1}), R"("cause_kind":"lost")");
        VERIFY_CONTAINS(answerTo({.protocol = 2}), R"("cause_kind":"damaged_record")");
        VERIFY_CONTAINS(answerTo({.protocol = 9, .oldest = 1}), R"("cause_kind":"damaged_record")");
    }

    void aWatcherGetsTheWordsOfItsProtocol() {
        const Sandbox box;
        box.submit({"--wait", "--", "true"});
        damage(box, "UPDATE jobs SET detail = '{'");
        box.output({"devices"});
        const Fd socket = connectTo(box.paths().socket);
        sendAll(socket.get(), frameText(Hello{.protocol = 1}) + "watch {}\n");
        FrameReader reader;
        QCOMPARE(reader.read(socket.get()).value().kind, replyKind);

        // Whoever finds the damage, the job's row in a window changes.
        QCOMPARE(states(box), "lost");
        Frame notice;
        for (int heard = 0; notice.kind != "jobs" && heard < 30; ++heard)
            notice = reader.read(socket.get()).value();
        VERIFY_CONTAINS(notice.body, R"("cause_kind":"lost")");
    }
};

PITWALL_SUITE(DamageTest, engine)
#include "damage_test.moc"
