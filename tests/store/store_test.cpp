#include "core/store/store.h"
#include "tests/support/sandbox.h"

using namespace pitwall;
using namespace pitwall::test;

class StoreTest : public QObject {
    Q_OBJECT

    static void createDatabase(const Sandbox& box, const QByteArray& sql) {
        box.paths().createDirectories().orThrow();
        Database(box.paths().database()).script(sql.constData());
    }

private slots:
    void aSweepIsParsedOnceForAllItsRuns() {
        const QTemporaryDir folder;
        Store store(folder.filePath("db").toStdString());
        const JobSpec spec{.command = {"true"}, .directory = "/", .parameters = {{"n", {"1", "2"}}}};
        store.transaction([&] {
            const auto batch = store.addBatch({.spec = spec, .jobCount = 2}, "token");
            for (const int position : {0, 1})
                store.addJob({.batch = batch, .position = position, .state = JobState::Killed});
        });
        const std::weak_ptr<const Batch> first = store.job(JobId{1}).value().batch;
        QVERIFY(first.lock() == store.job(JobId{2}).value().batch);
        for (const int job : {1, 2})
            store.removeJob(store.job(JobId{job}).value());
        QVERIFY(!store.batch(BatchId{1}));
    }

    void opensFormatOneWhole() {
        const Sandbox box("gpu:2");
        createDatabase(box, fileContent(PITWALL_SOURCE_DIR "/tests/store/format-1.sql"));
        const QJsonArray jobs = box.list("jobs");
        QCOMPARE(jobs.size(), 4);
        QCOMPARE(jobs[0]["exit_code"], 3);
        QCOMPARE(jobs[2]["params"]["n"], "2");
        QCOMPARE(jobs[3]["state"], "held");
        QVERIFY(box.device(1)["drained"].toBool());
        VERIFY_CONTAINS(box.pitwall({"template", "list"}).out, "greet");

        box.pitwall({"release", "4"});
        box.finished("4");
        QCOMPARE(box.log("4"), "hello\n");
    }

    void refusesANewerDatabaseAndLeavesItAlone() {
        const Sandbox box;
        const QString path = textOf(box.paths().database());
        createDatabase(box, "CREATE TABLE future (x); PRAGMA user_version = 99");
        const QByteArray before = fileContent(path);
        VERIFY_CONTAINS(box.pitwall({"jobs"}).err, "written by a newer Pitwall (format 99");
        QCOMPARE(fileContent(path), before);
    }

    void keepsADamagedDatabaseAsideAndStartsDrained() {
        const Sandbox box;
        box.submit({"--wait", "--", "echo", "old"});
        box.pitwall({"engine", "stop"});
        writeFile(textOf(box.paths().database()), QByteArray(5000, 'x'));

        const QString message = box.events("database_damaged").value(0)["message"].toString();
        VERIFY_CONTAINS(message, "not a database");
        QCOMPARE(fileContent(message.section("kept as ", 1).section(',', 0, 0)), QByteArray(5000, 'x'));
        QCOMPARE(box.submit({"--", "true"}), "2");
        VERIFY_CONTAINS(box.field("2", "waiting_reason"), "drained");
    }

    void aSubmitThatCannotBeStoredIsRefusedWhole() {
        const Sandbox box;
        // The engine inherits this limit on the size of its files, and meets it as it would a full disk.
        box.run("/bin/bash", {"-c", "ulimit -f 400; \"$0\" jobs", program("pitwall")});
        const Outcome refused = box.pitwall({"run", "--hold", "--sweep", "n=1..50000", "--", "true"});
        QCOMPARE(refused.status, 1);
        VERIFY_CONTAINS(refused.err, "Cannot use the database");
        QCOMPARE(box.list("jobs").size(), 0);
        QCOMPARE(box.pitwall({"run", "--wait", "--", "true"}).status, 0);
    }
};

PITWALL_SUITE(StoreTest, engine)
#include "store_test.moc"
