#include "core/base/json.h"
#include "core/health/device_conditions.h"
#include "core/health/host_conditions.h"
#include "core/health/job_conditions.h"
#include "core/health/xids.h"
#include "tests/support/checks.h"
#include <algorithm>
#include <functional>

using namespace pitwall;
using namespace std::chrono_literals;

class AlertsTest : public QObject {
    Q_OBJECT

    /// One card, watched once a second by a made-up clock.
    struct Watch {
        AlertBook book{{}, "boot", {}};
        Subject card{"GPU-a", "GPU 0", "GPU-a"};
        Moment now{TimePoint(1000h), 1s};

        void see(const Readings& readings, Duration length) {
            for (const Duration end = now.steady + length; now.steady < end; now = {now.wall + 1s, now.steady + 1s})
                book.observe(card, conditionsOf(Device{.readings = readings}), now);
        }
        Health health() const { return book.standingOf(card.id).health; }
        std::ptrdiff_t count(const char* kind) const {
            return std::ranges::count_if(book.records(),
                                         [&](const auto& entry) { return entry.second.event.kind == kind; });
        }
        void restart(const char* bootId) {
            std::vector<EventRecord> stored;
            for (const auto& [id, record] : book.records())
                stored.push_back(decode<EventRecord>(encode(record)).orThrow());
            book = AlertBook(stored, bootId, now.wall);
        }
    };

    static Readings slowedBy(Slowdown reason) { return {.slowdowns = std::vector{reason}}; }
    static Device card(double utilization, double watts) {
        return {.id = "GPU-a",
                .jobs = {JobId{1}},
                .readings = {.utilizationPercent = utilization, .powerWatts = watts, .powerLimitWatts = 400}};
    }

private slots:
    void thePowerCapAndABlipAreNoAlerts() {
        Watch watch;
        watch.see(slowedBy(Slowdown::PowerCap), 1h);
        watch.see(slowedBy(Slowdown::Heat), 1s);
        watch.see({}, 1min);
        QVERIFY(watch.book.records().empty());
    }

    void aConditionThatComesAndGoesDoesNotFlap() {
        Watch watch;
        for (int round = 0; round < 100; ++round) {
            watch.see(slowedBy(Slowdown::Heat), 10s);
            watch.see({}, 3min);
        }
        QCOMPARE(watch.count("heat"), 3);
        QVERIFY(watch.health() == Health::Degraded);
        watch.see({}, 5min);
        QVERIFY(watch.health() == Health::Healthy);
        QCOMPARE(watch.count("recovered"), 3);
    }

    void aRepeatedXidIsCountedAndAsksAgain() {
        Watch watch;
        watch.book.latch(watch.card, meaningOfXid(119, {}, {}), 1, watch.now);
        watch.book.acknowledge(EventId{1});
        watch.see({}, 1h);
        QVERIFY(watch.health() == Health::Faulty);
        watch.book.latch(watch.card, meaningOfXid(119, {}, {}), 2, watch.now);
        const Event event = watch.book.records().at(EventId{1}).event;
        QCOMPARE(event.count, 3);
        QVERIFY(event.needsAttention());
    }

    void aLatchedFaultOutlastsTheEngineButNotTheBoot() {
        Watch watch;
        watch.book.latch(watch.card, meaningOfXid(120, {}, {}), 1, watch.now);
        watch.restart("boot");
        watch.see({}, 1min);
        QVERIFY(watch.health() == Health::Faulty);
        watch.restart("next boot");
        QVERIFY(watch.health() == Health::Healthy);
    }

    void aWaivedFaultReturnsWhenItGetsWorse() {
        Watch watch;
        watch.see({.errors = {.uncorrected = 1}}, 10s);
        watch.book.waive(watch.card.id, watch.now.wall);
        watch.restart("boot");
        watch.see({.errors = {.uncorrected = 1}}, 10s);
        QVERIFY(watch.health() == Health::Degraded);
        watch.see({.errors = {.uncorrected = 2}}, 1s);
        QVERIFY(watch.health() == Health::Faulty);
        QCOMPARE(watch.count("ecc_uncorrected"), 2);
    }

    void eventsAreBoundedAndOngoingOnesStay() {
        Watch watch;
        watch.see({.errors = {.remapFailed = true}}, 1s);
        for (std::size_t index = 0; index < AlertBook::maxEvents + 10; ++index)
            watch.book.record({.time = watch.now.wall + 1h * static_cast<int>(index), .message = "again"});
        QCOMPARE(watch.book.records().size(), AlertBook::maxEvents);
        QCOMPARE(watch.count("remap_failed"), 1);
    }

    void theHostIsShortOfMemoryOrDisk() {
        HostConditions host;
        QVERIFY(host.assess({.memoryUsedBytes = 90, .memoryTotalBytes = 100}, 0s).empty());
        QCOMPARE(host.assess({.memoryUsedBytes = 97, .memoryTotalBytes = 100}, 0s).at(0).kind, "memory_pressure");
        QCOMPARE(host.assess({.memoryStallPercent = 30}, 0s).at(0).kind, "memory_pressure");
        QCOMPARE(host.assess({.diskFreeBytes = gibibyte, .diskTotalBytes = 500 * gibibyte}, 0s).at(0).kind,
                 "disk_filling");
    }

    void aSteadyFillingWarnsAndOneCheckpointDoesNot() {
        const auto warns = [](const std::function<Bytes(int)>& freeAt) {
            HostConditions host;
            bool warned = false;
            for (int second = 0; second < 900; ++second)
                warned |= !host.assess({.diskFreeBytes = freeAt(second), .diskTotalBytes = 900 * gibibyte}, 1s * second)
                               .empty();
            return warned;
        };
        QVERIFY(warns([](int second) { return 200 * gibibyte - second * 100 * mebibyte; }));
        QVERIFY(!warns([](int second) { return (second < 400 ? 200 : 100) * gibibyte; }));
    }

    void aHangIsFullLoadAtLowPowerWithASilentLog() {
        QCOMPARE(jobConditions({card(100, 70)}, 10min, 10min).at(0).kind, "suspected_hang");
        QVERIFY(jobConditions({card(100, 70)}, 5s, 10min).empty());
        QVERIFY(jobConditions({card(100, 350)}, 10min, 10min).empty());
        QCOMPARE(jobConditions({card(100, 350), card(0, 60)}, 0s, 10min).at(0).kind, "gpu_idle");
        QVERIFY(jobConditions({Device()}, 1h, 10min).empty());
    }

    void usageIsWeightedByTimeAndUnknownOnASharedCard() {
        JobUsage usage;
        addToUsage(usage, JobId{1}, {card(100, 300)}, 5, 3s);
        addToUsage(usage, JobId{1}, {Device()}, 9, 50s);
        addToUsage(usage, JobId{1}, {card(20, 100)}, 7, 1s);
        QCOMPARE(usage.meanUtilizationPercent, 80.0);
        QCOMPARE(usage.energyJoules, 1000.0);
        QCOMPARE(usage.peakMemoryBytes, 9);
        Device shared = card(50, 200);
        shared.jobs.push_back(JobId{2});
        addToUsage(usage, JobId{1}, {shared}, 7, 1s);
        QVERIFY(!usage.meanUtilizationPercent);
        QVERIFY(!usage.energyJoules);
    }
};

PITWALL_SUITE(AlertsTest, unit)
#include "alerts_test.moc"
