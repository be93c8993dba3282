#include "core/store/history_store.h"
#include "tests/support/sandbox.h"
#include <QFileInfo>
#include <cmath>

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

class HistoryTest : public QObject {
    Q_OBJECT

    static constexpr TimePoint start{std::chrono::days(20'000)};

    struct Recording {
        QTemporaryDir folder;
        std::string path = folder.filePath("history.db").toStdString();
        std::optional<HistoryStore> store{path};
        SeriesKey key{"GPU-a", Metric::Utilization};

        void hold(double value, Duration from, Duration length, Duration pace = 1s) {
            for (Duration time = from; time < from + length; time += pace)
                store->record(start + time, {{key, value}}, {{.subject = key.subject, .health = Health::Healthy}});
        }
        void reopen() {
            store->save();
            store.reset();
            store.emplace(path);
        }
        Timeline read(Duration from, Duration to, int steps) {
            Timeline timeline = store->readSeries({key}, start + from, start + to, steps);
            timeline.spans = store->readSpans(timeline);
            return timeline;
        }
    };

private slots:
    void aOneSecondSpikeSurvivesEveryResolution() {
        Recording recording;
        recording.hold(10, 0s, 1234s);
        recording.hold(100, 1234s, 1s);
        recording.hold(10, 1235s, 2365s);
        for (const int steps : {3600, 360, 60, 1}) {
            const Timeline timeline = recording.read(0s, 1h, steps);
            const Series& series = timeline.series.front();
            const auto at = static_cast<std::size_t>(1234s / timeline.step);
            QCOMPARE(timeline.step.count(), 3'600'000 / steps);
            QCOMPARE(series.maximum.at(at).value(), 100);
            QCOMPARE(series.minimum.at(at).value(), steps == 3600 ? 100 : 10);
            QVERIFY(std::abs(series.mean.at(at).value() - (10 + 90 / toSeconds(timeline.step))) < 0.011);
            recording.reopen();
        }
    }

    void unobservedTimeIsAGap() {
        Recording recording;
        recording.hold(50, 0s, 20s);
        recording.reopen();
        recording.hold(0, 40s, 20s);
        recording.hold(70, 8h, 20s);
        const Timeline timeline = recording.read(0s, 1min, 60);
        using Stretches = std::vector<std::pair<std::size_t, std::size_t>>;
        QVERIFY(timeline.series.front().stretches() == (Stretches{{0, 20}, {40, 60}}));
        QCOMPARE(recording.read(0s, 1min, 1).series.front().mean.front().value(), 25);
        const auto spans = recording.read(0s, 9h, 100).spans;
        QCOMPARE(spans.size(), 3U);
        QCOMPARE(spans[1].from, start + 40s);
        QCOMPARE(spans[1].to, start + 60s);
    }

    void aClockThatLeapsErasesNothingElse() {
        Recording recording;
        recording.hold(10, 0s, 10min);
        recording.hold(99, std::chrono::days(400), 3min);
        recording.hold(30, 8min, 5min);
        recording.reopen();
        for (const int steps : {780, 13}) {
            const Series series = recording.read(0s, 13min, steps).series.front();
            const auto eighthMinute = static_cast<std::size_t>(steps / 13 * 8);
            QCOMPARE(series.stretches().size(), 1U);
            QCOMPARE(series.mean.at(eighthMinute - 1).value(), 10);
            QCOMPARE(series.minimum.at(eighthMinute).value(), 30);
        }
    }

    void olderTimeIsCoarserAndThenGone() {
        using std::chrono::days;
        Recording recording;
        recording.hold(40, 0s, days(32), 10min);
        const auto stepAt = [&](Duration from) { return recording.read(from, from + 10min, 600).step / 1s; };
        QCOMPARE(stepAt(days(31) + 12h), 1);
        QCOMPARE(stepAt(days(10)), 60);
        QCOMPARE(recording.read(days(2), days(2) + 1h, 1).series.front().mean.front().value(), 40);
        QVERIFY(recording.read(0s, days(1), 24).series.front().stretches().empty());
    }

    void atItsSizeLimitItGivesUpFineDetailFirst() {
        Recording recording;
        recording.store->setSizeLimit(150'000);
        recording.hold(40, 0s, 12h);
        recording.reopen();
        QVERIFY(QFileInfo(textOf(recording.path)).size() < 180'000);
        const Timeline oldest = recording.read(0s, 1min, 60);
        QCOMPARE(oldest.step / 1s, 10);
        QCOMPARE(oldest.series.front().mean.front().value(), 40);
    }

    void jobsShorterThanAStepAreOneSpan() {
        Recording recording;
        for (int job = 0; job < 100; ++job)
            recording.store->addSpan({"GPU-a",
                                      SpanKind::Job,
                                      start + job * 5s,
                                      start + job * 5s + 4s,
                                      "run",
                                      {},
                                      JobId{job + 1},
                                      1,
                                      job == 7});
        recording.reopen();
        QCOMPARE(recording.read(0s, 10min, 600).spans.size(), 100U);
        const auto spans = recording.read(0s, 24h, 1000).spans;
        QCOMPARE(spans.size(), 1);
        QCOMPARE(spans[0].count, 100);
        QVERIFY(spans[0].failed);
    }

    void opensFormatOneWhole() {
        QTemporaryDir folder;
        const std::string path = folder.filePath("history.db").toStdString();
        Database(path).script(fileContent(PITWALL_SOURCE_DIR "/tests/store/history-format-1.sql").constData());
        HistoryStore store(path);
        const SeriesKey key{"GPU-a", Metric::Utilization};
        const Timeline fine = store.readSeries({key}, start, start + 4s, 4);
        QVERIFY(fine.series.front().mean == (std::vector<std::optional<double>>{{}, 10, {}, 30}));
        QCOMPARE(store.readSeries({key}, start, start + 1min, 1).series.front().mean.front().value(), 20);
        QCOMPARE(store.readSpans(fine).at(0).label, "train");
    }

    void jobsRunWhenTheHistoryIsNewerOrDamaged() {
        const Sandbox box;
        box.paths().createDirectories().orThrow();
        Database(box.paths().history()).script("PRAGMA user_version = 99");
        const QByteArray before = fileContent(textOf(box.paths().history()));
        QCOMPARE(box.pitwall({"run", "--wait", "--", "true"}).status, 0);
        VERIFY_CONTAINS(box.pitwall({"history"}).err, "newer Pitwall");
        box.pitwall({"engine", "stop"});
        QCOMPARE(fileContent(textOf(box.paths().history())), before);

        writeFile(textOf(box.paths().history()), QByteArray(5000, 'x'));
        QCOMPARE(box.pitwall({"run", "--wait", "--", "true"}).status, 0);
        VERIFY_CONTAINS(box.pitwall({"doctor"}).out, "History is not being recorded");
    }
};

PITWALL_SUITE(HistoryTest, engine)
#include "history_test.moc"
