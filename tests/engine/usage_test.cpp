#include "core/store/usage_store.h"
#include "tests/support/sandbox.h"

using namespace pitwall;
using namespace pitwall::test;

/// `pitwall usage` for this machine.
class UsageTest : public QObject {
    Q_OBJECT

    static const QJsonObject rowOf(const Sandbox& box, const QString& name, const QStringList& more = {}) {
        for (const auto row : box.json(QStringList{"usage", "--by", "name"} + more).array()) {
            if (row.toObject()["key"] == name)
                return row.toObject();
        }
        return {};
    }

    static double secondsOf(const QJsonObject& row, const char* key = "gpu_hours") {
        return row[key].toDouble() * 3600;
    }

private slots:
    void itCountsEveryAttemptAndOutlivesACrashAndTheJobs() {
        const Sandbox box("gpu:4");
        const QString work = "echo $GPUS -$(date +%s.%N) >>ledger; " + box.gate("gate$PITWALL_ATTEMPT") +
                             "; echo $GPUS $(date +%s.%N) >>ledger; false";
        const QString wide =
            box.submit({"--name", "=train", "--gpus", "3", "--env", "GPUS=3", "--retries", "1", "--shell", "--", work});
        const QString narrow =
            box.submit({"--name", "=train", "--gpus", "1", "--env", "GPUS=1", "--shell", "--", work});
        box.submit({"--name", "cpu", "--wait", "--", "true"});
        // A job's own clock misses the start and the end of its shell, so it must run for long enough to outweigh
        // those.
        for (const int attempt : {1, 2}) {
            EVENTUALLY(secondsOf(rowOf(box, "=train")) > 3 * attempt);
            box.openGate(QString("gate%1").arg(attempt));
        }
        qint64 recorded = 0;
        for (const QString& id : {wide, narrow}) {
            const QJsonObject job = box.finished(id);
            for (const auto each : job["attempts"].toArray()) {
                const auto timeOf = [&](const char* key) {
                    return QDateTime::fromString(each.toObject()[key].toString(), Qt::ISODateWithMs);
                };
                recorded += job["gpus"].toInt() * timeOf("started_at").msecsTo(timeOf("finished_at"));
            }
        }
        box.crashEngine();
        box.output({"clear", "--older-than", "0"});
        QCOMPARE(box.list("jobs").size(), 0);

        const double written = box.shell("awk '{ sum += $1 * $2 } END { printf \"%f\", sum }' ledger").toDouble();
        const QJsonObject row = rowOf(box, "=train");
        QCOMPARE(qRound64(secondsOf(row) * 1000), recorded);
        QVERIFY(written > 0 && secondsOf(row) > written * 0.99);
        QVERIFY(row["jobs"] == 2 && row["simulated"] == true);
        QCOMPARE(box.list("usage").size(), 1);
        QCOMPARE(box.list("usage")[0].toObject()["key"].toString(), box.shell("id -un").trimmed());
        QVERIFY(box.list("usage --by account")[0].toObject()["key"].isNull());
        VERIFY_CONTAINS(box.output({"usage", "--by", "name", "--csv"}), "\n\"'=train\",2,");
        QCOMPARE(box.list("usage --until 1h").size(), 0);
    }

    void idleTimeEnergyAndOtherPeoplesProcessesAreOfWhatWasObserved() {
        const Sandbox box;
        box.setCards({box.card(0, {{"milliwatts", 100'000}}),
                      box.card(1, {{"utilization", 80}, {"milliwatts", 300'000}}), box.card(2, {{"utilization", 50}})});
        box.list("devices");
        const auto stray = box.start(program("unruly"), {"gpu=" + box.uuid(2)});
        EVENTUALLY_EQUAL(box.device(2)["processes"].toArray().size(), 1);
        const QString id = box.submit({"--name", "half", "--gpus", "2", "--time", "3h", "--shell", "--", box.gate()});
        EVENTUALLY(box.job(id)["usage"]["observed_s"].toDouble() >= 4 && secondsOf(rowOf(box, "unruly")) > 1);
        box.openGate();
        box.finished(id);
        stray->kill();
        QVERIFY(stray->waitForFinished());

        const QJsonObject row = rowOf(box, "half");
        const double observed = secondsOf(row) * row["observed_share"].toDouble();
        QVERIFY(observed > 4 && observed <= secondsOf(row));
        QVERIFY(qAbs(secondsOf(row, "idle_gpu_hours") - observed / 2) < 0.01);
        QVERIFY(qAbs(row["energy_kwh"].toDouble() * 3.6e6 - observed * 200) < 1);
        QCOMPARE(rowOf(box, "unruly")["idle_gpu_hours"], 0);
        VERIFY_CONTAINS(box.output({"show", id}).simplified(),
                        "Asked for 2 GPUs, 3 h 00 min Used 1 GPU (mean load of all 40 %)");
    }

    void jobsOfTheLastReleaseCount() {
        const Sandbox box("gpu:2");
        box.paths().createDirectories().orThrow();
        Database(box.paths().database())
            .script(
                (fileContent(PITWALL_SOURCE_DIR "/tests/store/format-1.sql") + "DELETE FROM jobs WHERE finished = 0;")
                    .constData());
        const QJsonObject row = box.list("usage --by target --since 2026-12-24 --until 2026-12-27").at(0).toObject();
        QVERIFY(row["key"] == "local" && row["jobs"] == 1 && row["idle_gpu_hours"].isNull() &&
                row["observed_share"] == 0);
        QCOMPARE(qRound(secondsOf(row) * 1000), 1);
    }

    void badInputIsNamed() {
        const Sandbox box;
        for (const auto& [options, cause] :
             QList<std::pair<QStringList, QString>>{{{"--by", "team"}, "not user, account"},
                                                    {{"--since", "2026-02-30"}, "--since: '2026-02-30' is neither"},
                                                    {{"--since", "1h", "--until", "2h"}, "begin before it ends"},
                                                    {{"--json", "--csv"}, "not both"}}) {
            const Outcome outcome = box.pitwall(QStringList("usage") + options);
            QCOMPARE(outcome.status, 2);
            VERIFY_CONTAINS(outcome.err, cause);
        }
    }

    void aNewerLedgerIsRefusedAndLosesNoAttempt() {
        const Sandbox box("gpu:1");
        box.paths().createDirectories().orThrow();
        Database(box.paths().usage()).script("PRAGMA user_version = 99");
        box.submit({"--gpus", "1", "--wait", "--", "true"});
        VERIFY_CONTAINS(box.pitwall({"usage"}).err, "newer Pitwall");
        box.output({"engine", "stop"});
        QFile::remove(textOf(box.paths().usage()));
        QCOMPARE(box.list("usage").at(0).toObject()["jobs"], 1);
    }
};

PITWALL_SUITE(UsageTest, engine)
#include "usage_test.moc"
