#include "core/system/file.h"
#include "core/training/halving.h"
#include "core/training/run_reader.h"
#include "tests/support/checks.h"
#include "tests/support/event_writer.h"

#include <QFile>

#include <cmath>
#include <random>

using namespace pitwall;
using namespace pitwall::test;

/// Event files, and the store that their points go to.
class MetricFilesTest : public QObject {
    Q_OBJECT

    static constexpr JobId job{1};

    struct Rig {
        QTemporaryDir folder;
        MetricStore store{path("metrics.db")};
        std::optional<RunReader> reader;

        std::string path(const QString& name) const { return folder.filePath(name).toStdString(); }
        void write(const QString& name, const std::string& bytes) const {
            writeFile(folder.filePath(name), fileContent(folder.filePath(name)) + QByteArray::fromStdString(bytes));
        }
        TrainingSummary read(const QStringList& eventFiles, bool isOver = false) {
            if (!reader)
                reader.emplace(job, path("log"), std::vector<MetricPattern>(), store.offsets(job), wallClock(),
                               nullptr);
            for (const QString& name : eventFiles)
                reader->addEventFile(path(name));
            while (reader->read(isOver)) {
            }
            store.transaction([this] { reader->save(store); });
            return reader->summary();
        }
        QString points(const char* name) {
            QStringList all;
            for (const MetricPoint& point : store.points(job, name, 0, 100))
                all << QString("%1:%2").arg(point.step).arg(point.value);
            return all.join(' ');
        }
    };

    static std::string fromHex(const char* digits) { return QByteArray::fromHex(digits).toStdString(); }

private slots:
    void recordsAreReadAsTensorBoardWritesThem() {
        QCOMPARE(maskedCrc32c("123456789"), 0xC78AB0E5U);
        Rig rig;
        const auto tensor = [](const char* step, const char* type, const char* content) {
            return eventRecord(fromHex("10") + fromHex(step) + fromHex("2a12 0a10 0a0174 420b 08") + fromHex(type) +
                               fromHex("1200") + fromHex(content));
        };
        rig.write(
            "e",
            fromHex("1a00000000000000 129bd82d 09000000000000f03f 1007 2a0d 0a0b 0a046c6f7373 150000003f 862c9a2f") +
                eventRecord(std::string(3 << 20, 'x')) + tensor("01", "01", "2a8400 0000003f") +
                tensor("02", "13", "6a838000 808003") + tensor("03", "03", "228400 07000000"));
        QVERIFY(rig.read({"e"}).notes.empty());
        QCOMPARE(rig.points("loss"), "7:0.5");
        QCOMPARE(rig.store.points(job, "loss", 0, 1).at(0).time, 1000);
        QCOMPARE(rig.points("t"), "1:0.5 2:-2 3:7");
    }

    void aFileIsReadAsItGrowsAndDamageCostsOnlyItsRest() {
        Rig rig;
        const std::string second = scalarRecord("loss", 2, 2);
        rig.write("a", scalarRecord("loss", 1, 3) + second.substr(0, 20));
        QVERIFY(rig.read({"a"}).notes.empty());
        std::string damaged = scalarRecord("loss", 3, 9);
        damaged[20] ^= 1;
        rig.write("a", second.substr(20) + damaged + scalarRecord("loss", 4, 9));
        rig.write("b", scalarRecord("loss", 5, 1) + second.substr(0, 20));
        const TrainingSummary summary = rig.read({"b"}, true);
        QCOMPARE(rig.points("loss"), "1:3 2:2 5:1");
        VERIFY_CONTAINS(summary.notes.at(0), "a is damaged at byte 84");
        VERIFY_CONTAINS(summary.notes.at(1), "b ends in a torn record");
        QCOMPARE(summary.progress.value().step, 5);
    }

    void theLogAndEachFolderAreKeptApart() {
        Rig rig;
        const QStringList files{"a/e", "a/1798581600.25/e", "validation/e"};
        rig.write(files[0], scalarRecord("loss", 1, 0.125F, 1) + scalarRecord("loss", 2, 0.25F, 2));
        rig.write(files[1], scalarRecord("loss", 0, 5));
        rig.write(files[2], scalarRecord("loss", 2, 7));
        rig.write("log", "step 200 loss 0.3\nstep 300 loss 0.5\n");
        QCOMPARE(rig.read(files).metrics.at("loss").number, 0.5);
        QCOMPARE(rig.read({}, true).metrics.at("loss").number, 0.25);
        QCOMPARE(rig.points("loss"), "1:0.125 2:0.25");
        QCOMPARE(rig.points("validation/loss"), "2:7");
        QCOMPARE(rig.points("hparams/loss"), "0:5");
    }

    void aLaterEngineCarriesOn() {
        Rig rig;
        rig.write("log", "step 2 loss 0.3\nstep 3 loss 0.5\n");
        rig.read({});
        const std::int64_t time = rig.store.points(job, "loss", 3, 1).at(0).time;
        QVERIFY(time > 0);

        rig.reader.reset();
        rig.write("log", "step 4 loss nan\nstep 5 loss nan\n");
        QCOMPARE(rig.read({}).divergence.value().text(), "loss became nan at step 4");
        QCOMPARE(rig.points("loss"), "2:0.3 3:0.5 4:nan 5:nan");
        QCOMPARE(rig.store.points(job, "loss", 3, 1).at(0).time, time);
    }

    void theStoreKeepsWhatAListWould() {
        Rig rig;
        std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must come again.
        MetricPoints expected;
        for (int round = 0; round < 60; ++round) {
            std::int64_t step =
                expected.empty()
                    ? 0
                    : expected.back().step + 1 - (round % 5 == 0 ? static_cast<std::int64_t>(random() % 3000) : 0);
            std::erase_if(expected, [&](const MetricPoint& point) { return point.step >= step; });
            MetricPoints added(1 + random() % 1500);
            for (MetricPoint& point : added)
                point = expected.emplace_back(MetricPoint{step++, static_cast<double>(random()) / 7});
            rig.store.append(job, "x", MetricStore::Origin::Log, added);
        }
        QVERIFY(std::ranges::equal(rig.store.points(job, "x", INT64_MIN, 1'000'000), expected, {}, &MetricPoint::value,
                                   &MetricPoint::value));
        const auto curve = rig.store.curve(job, "x", 100);
        QVERIFY(curve.size() > 50 && curve.size() <= 100 && curve.back().step == expected.back().step);
        QCOMPARE(std::ranges::max(curve, {}, &CurveBucket::highest).highest,
                 std::ranges::max(expected, {}, &MetricPoint::value).value);
        rig.store.remove(job);
        QVERIFY(!rig.store.hasPoints(job));
    }

    void pastTheLimitsPointsAreThinnedAndNamesLeftOut() {
        Rig rig;
        MetricPoints points(maxPointsPerMetric);
        std::ranges::generate(points, [step = std::int64_t{0}]() mutable { return MetricPoint{++step, 1}; });
        rig.store.transaction([&] { QVERIFY(!rig.store.append(job, "loss", MetricStore::Origin::Log, points)); });
        std::string line = "step 1000001 loss 0.5";
        for (std::size_t name = 0; name < maxMetricNames; ++name)
            line += " m" + std::to_string(name) + "=1.5";
        rig.write("log", line + '\n');
        const TrainingSummary summary = rig.read({});
        QCOMPARE(summary.metrics.size(), maxMetricNames);
        VERIFY_CONTAINS(summary.notes.at(0), "thinned");
        VERIFY_CONTAINS(summary.notes.at(1), "first 256 metrics");
        const MetricPoints kept = rig.store.points(job, "loss", 0, 2'000'000);
        QVERIFY(kept.size() > 300'000 && kept.size() <= 500'001 && kept.front().step == 1 && kept.back().value == 0.5);
    }

    void theReleasedFormatOpensAndANewerIsRefused() {
        const QTemporaryDir folder;
        const std::string path = folder.filePath("metrics.db").toStdString();
        Database(path).script(fileContent(PITWALL_SOURCE_DIR "/tests/store/metrics-format-1.sql").constData());
        QCOMPARE(MetricStore(path).points(job, "loss", 0, 9).at(1).value, 0.25);
        QCOMPARE(MetricStore(path).curve(job, "loss", 9).size(), 2U);
        Database(path).script("PRAGMA user_version = 2");
        VERIFY_CONTAINS(tryCall([&] { return MetricStore(path).hasPoints(job); }).error().message, "newer Pitwall");
    }

    void halvingKeepsTheBestThirdOfEachRung() {
        Halving::Rungs saved;
        const auto verdicts = [&](const Objective& objective, double sign) {
            Halving halving(objective, saved,
                            [&](std::int64_t step, RungEntry entry) { saved[step].push_back(entry); });
            QString all;
            for (std::int64_t run = 0; const double value : {5.0, 7.0, 4.0, 6.0, 4.5, 4.2, 4.0}) {
                std::int64_t nextRung = 0;
                all += halving.judge(JobId{++run}, {9, 0}, 90, nextRung) ||
                               halving.judge(JobId{run}, {10, sign * value}, 90, nextRung)
                           ? 's'
                           : 'g';
            }
            return all;
        };
        QCOMPARE(verdicts({.minimized = "loss"}, 1), "gsgssgg");
        // After a restart the reports come again, and so do the verdicts.
        QCOMPARE(verdicts({.minimized = "loss"}, 0), "gsgssgg");
        QCOMPARE(saved.at(10).size(), 7U);
        saved.clear();
        QCOMPARE(verdicts({.maximized = "acc"}, -1), "gsgssgg");

        std::int64_t nextRung = 0;
        QCOMPARE(Halving({.maximized = "acc"}, saved, [](std::int64_t, RungEntry) {})
                     .judge(JobId{9}, {12, -8}, 90, nextRung)
                     .value(),
                 "Stopped early: 8th of 8 at step 12, with acc -8.");
    }
};

PITWALL_SUITE(MetricFilesTest, unit)
#include "metric_files_test.moc"
