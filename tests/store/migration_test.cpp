#include "core/base/json.h"
#include "core/store/store.h"
#include "tests/support/checks.h"

using namespace pitwall;
using namespace pitwall::test;

class MigrationTest : public QObject {
    Q_OBJECT

    struct OldDatabase {
        OldDatabase(int format, const QByteArray& changes = {}) {
            const QString fixture = QString(PITWALL_SOURCE_DIR "/tests/store/format-%1.sql").arg(format);
            Database(path).script((fileContent(fixture) + changes).constData());
        }

        std::string answerTo(const char* sql) const {
            Database database(path);
            Query row = database.query(sql);
            return row.next() ? std::string(row.text(0)) : "no row";
        }

        QTemporaryDir folder;
        std::string path = folder.filePath("pitwall.db").toStdString();
    };

private slots:
    void finishedJobsGetTheirLastAttempt() {
        const OldDatabase old(
            1, "UPDATE batches SET body = json_set(body, '$.spec.on', 'tpus/node-a') WHERE id = 2;"
               "UPDATE jobs SET detail = json_set(detail, '$.attempt', 3) WHERE id = 2;"
               "UPDATE jobs SET state = 'skipped', detail = json_remove(detail, '$.started_at') WHERE id = 3;");
        Store store(old.path);
        const JobAttempt first = store.attemptsOf(JobId{1}).at(0);
        QCOMPARE(first.target, "local");
        QCOMPARE(first.devices, std::vector<std::string>{"GPU-simulated-0000"});
        QVERIFY(!first.hardware);
        QCOMPARE(first.startedAt, parseTimestamp("2026-12-25T07:54:00.090Z"));
        QCOMPARE(first.finishedAt, parseTimestamp("2026-12-25T07:54:00.091Z"));
        QCOMPARE(first.state, JobState::Failed);
        QCOMPARE(first.exitCode, 3);
        QCOMPARE(first.cause, "Exited with status 3.");
        QCOMPARE(first.causeKind, CauseKind::ExitStatus);

        QCOMPARE(store.attemptsOf(JobId{2}).at(0).number, 3);
        QCOMPARE(store.attemptsOf(JobId{2}).at(0).target, "tpus");
        QCOMPARE(store.attemptsOf(JobId{3}).size(), 0U);
        QCOMPARE(store.attemptsOf(JobId{4}).size(), 0U);

        store.removeJob(store.job(JobId{1}).value());
        QCOMPARE(store.attemptsOf(JobId{1}).size(), 0U);
    }

    void oldJobsCanBeSearched() {
        const OldDatabase old(1);
        Store store(old.path);
        QCOMPARE(store.stubsBefore(JobId{9}, {JobState::Failed}, 9).back().ended.value().finishedAt,
                 parseTimestamp("2026-12-25T07:54:00.091Z"));
        QCOMPARE(numberOf(store.noneFinishedSinceBefore(parseTimestamp("2026-12-25T07:54:00.092Z").value())), 2);
        const JobFilter filter{.words = {"greet", "printenv", "word", "local"}};
        QVERIFY(filter.admitsKeywords(store.keywordsOfSingle(BatchId{3}).value()));
        QVERIFY(!store.keywordsOfSingle(BatchId{2}));
    }

    void eventsFromATargetAreMarkedAsSuch() {
        const OldDatabase old(
            1,
            "UPDATE settings SET body = '{\"targets\": [{\"name\": \"gpu-box\", \"kind\": \"ssh\", \"host\": \"a\"}]}';"
            "INSERT INTO events VALUES (1, '{\"message\": \"gpu-box: GPU 0 is hot.\"}'), (2, '{\"message\": \"Job 1: "
            "lost.\"}');");
        const auto events = Store(old.path).events();
        QCOMPARE(events.at(0).event.target, "gpu-box");
        QCOMPARE(events.at(0).event.message, "gpu-box: GPU 0 is hot.");
        QVERIFY(!events.at(1).event.target);
    }

    void damagedRowsDoNotStopIt() {
        const OldDatabase old(1, "UPDATE jobs SET detail = '{\"cut' WHERE id = 1;"
                                 "UPDATE jobs SET detail = '[1]' WHERE id = 2;"
                                 "UPDATE batches SET body = 'x' WHERE id = 2;"
                                 "UPDATE batches SET body = json_set(body, '$.spec.command', 7) WHERE id = 3;"
                                 "UPDATE settings SET body = '{';"
                                 "INSERT INTO events VALUES (1, '{'), (2, '{\"message\": \"a: b\"}');");
        Store store(old.path);
        QCOMPARE(store.job(JobId{1}).value().state, JobState::Lost);
        QVERIFY(!store.attemptsOf(JobId{3}).at(0).target);
        QCOMPARE(store.unfinishedJobs().size(), 0U);
        QCOMPARE(store.events().size(), 1U);
    }

    void aStepThatFailsChangesNothing() {
        // It is in the way of the step's last statement.
        const OldDatabase old(1, "CREATE INDEX damaged_rows_by_key ON jobs (state);");
        QVERIFY(!tryCall([&] { return Store(old.path).settings(); }));
        QCOMPARE(old.answerTo("PRAGMA user_version"), "1");
        QCOMPARE(old.answerTo("SELECT name FROM sqlite_master WHERE sql LIKE '%finished_at%'"), "no row");
    }

    void opensFormatTwoWhole() {
        const OldDatabase old(2);
        Store store(old.path);
        std::vector<Damage> found;
        store.reportDamageTo([&](const Damage& damage) { found.push_back(damage); });
        for (std::int64_t id = 1; id <= 5; ++id)
            QVERIFY(store.job(JobId{id}));
        const auto attempts = store.attemptsOf(JobId{1});
        QCOMPARE(attempts.size(), 2U);
        QCOMPARE(attempts[1].exitCode, 3);
        QVERIFY(attempts[1].hardware);
        QCOMPARE(store.job(JobId{3}).value().detail().progress.causeKind, CauseKind::DamagedRecord);
        QCOMPARE(store.unfinishedJobs().size(), 2U);
        QCOMPARE(store.unfinishedJobs().at(1).detail().progress.devices.size(), 1U);
        QCOMPARE(store.unbooked(10).at(0).entry.value().gpus, 1);
        QVERIFY(store.templates().contains("greet"));
        QCOMPARE(store.events().at(0).event.kind, "record_damaged");
        QCOMPARE(store.settings().drainedDevices.size(), 1U);
        QCOMPARE(found.size(), 0U);
    }
};

PITWALL_SUITE(MigrationTest, unit)
#include "migration_test.moc"
