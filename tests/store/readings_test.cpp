#include "core/store/reading_store.h"
#include "core/store/usage_store.h"
#include "tests/support/checks.h"

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

/// readings.db and usage.db.
class ReadingStoresTest : public QObject {
    Q_OBJECT

    using Values = std::vector<std::optional<double>>;
    static constexpr TimePoint start{std::chrono::days(20'000)};

    QTemporaryDir m_folder;
    std::string pathOf(const char* name) const { return m_folder.filePath(name).toStdString(); }

    static Values loadsOf(ReadingStore& store, TimePoint from, Duration step, int steps) {
        return store.readSeries({{"uni/n1/gpu0"}}, from, from + step * steps, step).at(0).mean;
    }

private slots:
    void samplesMayComeLateOrTwiceAndCoverOnlyTheirOwnTime() {
        ReadingStore store(pathOf("late.db"));
        store.add({{"uni/n1/gpu0", start + 60s, 15s, 80}, {"uni/n1/gpu1", start + 45s, 15s, 5}});
        store.save("uni", "here", start);
        store.add({{"uni/n1/gpu0", start + 15s, 15s, 20},
                   {"uni/n1/gpu0", start + 60s, 15s, 80},
                   {"uni/n1/gpu0", start + 30s, 15s, {}, 1e9}});
        for (int round = 0; round < 2; ++round, store.save("uni", "there", start)) {
            QVERIFY(loadsOf(store, start, 15s, 5) == (Values{20, {}, {}, 80, {}}));
            QVERIFY(loadsOf(store, start, 10s, 2) == (Values{20, 20}));
        }
        QVERIFY(loadsOf(store, start, 1min, 1) == Values{50});
        QCOMPARE(store.bookmarkOf("uni"), "there");
    }

    void pastItsLimitTheOldestIsThinnedAndThenDropped() {
        constexpr Bytes limit = 300'000;
        ReadingStore store(pathOf("bound.db"), limit);
        const TimePoint end = start + std::chrono::days(12);
        for (TimePoint time = start; time < end; time += 1min) {
            std::vector<CardSample> samples;
            for (int card = 0; card < 20; ++card)
                samples.push_back(
                    {fmt::format("uni/n1/gpu{}", card), time, 1min, (time - start) % 3min == 0s ? 90 : 0});
            store.add(samples);
            if ((time - start) % 3h == 0s)
                store.save("uni", "{}", time);
        }
        QVERIFY(loadsOf(store, end - 4min, 1min, 3) == (Values{90, 0, 0}));
        QVERIFY(loadsOf(store, end - 48h, 1min, 3) == (Values{30, 30, 30}));
        QVERIFY(loadsOf(store, start, 1h, 1) == Values{{std::nullopt}});
        store.save("uni", "{}", end);
        QVERIFY(QFileInfo(textOf(pathOf("bound.db"))).size() < limit * 3 / 2);
    }

    void accountingReplacesWhatWasSeenAndARangeCutsAJob() {
        UsageStore store(pathOf("usage.db"));
        const UsageEntry seen{-7, start + 5s, start + 3h, 2, "uni", "ada", "", "train"};
        store.add({seen}, {{{-7, 0}, {start, start + 1h, 7200, 3600, 7.2e6}}});
        store.add({{-7, start, start + 4h, 2, "uni", "ada", "lab", "train", 0, true},
                   seen,
                   {1, start, start + 1h, 1, "local", "bo"}});

        const UsageEntry running{2, start, start + 2h, 1, "local", "bo"};
        auto rows = store.report({start, start + 9h}, {running});
        QVERIFY(rows.size() == 2 && rows[0].key == "ada" && rows[0].jobs == 1 && rows[0].gpuHours == 8);
        QVERIFY(rows[0].idleGpuHours == 1 && rows[0].energyKwh == 2 && rows[0].observedShare == 0.25);
        QVERIFY(rows[1].jobs == 2 && rows[1].gpuHours == 3 && !rows[1].idleGpuHours && !rows[1].energyKwh);

        rows = store.report({start + 30min, start + 2h, UsageBy::Account, "uni"});
        QVERIFY(rows.size() == 1 && rows[0].key == "lab" && rows[0].gpuHours == 3 && rows[0].idleGpuHours == 0.5);
        QCOMPARE(store.report({start + 2h, start + 3h}).size(), 1U);
        QCOMPARE(store.report({start, start + 9h}).at(1).jobs, 1);
    }

    void whatCameAfterTheAccountingWasReadIsAdded() {
        UsageStore store(pathOf("later.db"));
        store.add({{-1, start, start + 1h, 1, "uni", "running", "", "", 1, true},
                   {-2, start, start + 30min, 1, "uni", "ended", "", "", 2, true}});
        store.setImportedRange("uni", {start, start + 1h});
        store.add({{-1, start, start + 5h, 1, "uni", "running"}, {-2, start, start + 5h, 1, "uni", "ended"}});
        const auto rows = store.report({start, start + 9h});
        QVERIFY(rows.size() == 2 && rows[0].gpuHours == 5 && rows[0].jobs == 1 && rows[1].gpuHours == 0.5);

        store.add({{-1, start, start + 4h, 1, "uni", "running", "", "", 1, true}});
        QCOMPARE(store.report({start, start + 9h}).at(0).gpuHours, 4);
    }

    void twoTargetsOnOneClusterCountARunOnce() {
        UsageStore store(pathOf("twins.db"));
        for (const std::string target : {"a100", "h100"}) {
            store.add({{usageKeyOf(target, "7"), start, start + 2h, 1, target, "ada", "", "", 99, true}});
            store.setImportedRange(target, {start, start + 9h});
        }
        QCOMPARE(store.report({start, start + 9h}).at(0).gpuHours, 2);
        for (const char* target : {"a100", "h100"})
            QCOMPARE(store.report({start, start + 9h, UsageBy::User, target}).at(0).gpuHours, 2);
    }

    void onlyAnEndThatWasSeenShortensAnEntry() {
        UsageStore store(pathOf("lost.db"));
        store.add({{-1, start, start + 3h, 1, "kube"}});
        store.add({{.key = -1, .from = start, .to = start, .gpus = 1, .target = "kube", .isOpenEnded = true}});
        QCOMPARE(store.report({start, start + 9h}).at(0).gpuHours, 3);
        store.add({{-1, start, start + 2h, 1, "kube"}});
        QCOMPARE(store.report({start, start + 9h}).at(0).gpuHours, 2);
    }

    void opensFormatOneOfEach() {
        Database(pathOf("readings-1.db"))
            .script(fileContent(PITWALL_SOURCE_DIR "/tests/store/readings-format-1.sql").constData());
        ReadingStore readings(pathOf("readings-1.db"));
        QVERIFY(loadsOf(readings, start, 15s, 2) == (Values{20, {}}));
        QCOMPARE(readings.readSpans({"uni/n1/gpu0"}, start, start + 1h).at(0).label, "train");

        Database(pathOf("usage-1.db"))
            .script(fileContent(PITWALL_SOURCE_DIR "/tests/store/usage-format-1.sql").constData());
        const UsageRow row = UsageStore(pathOf("usage-1.db")).report({start, start + 9h, UsageBy::Name}).at(0);
        QVERIFY(row.key == "train" && row.gpuHours == 8 && row.idleGpuHours == 1);
    }
};

PITWALL_SUITE(ReadingStoresTest, unit)
#include "readings_test.moc"
