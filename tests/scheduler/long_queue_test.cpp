#include "tests/scheduler/random_day.h"
#include "tests/support/checks.h"

#include <deque>

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

namespace {

using TermsOfSweep = std::function<BatchTerms(int)>;

const std::vector<double> tenRuns(10, 100);

/// The scheduler's effort for one more sweep and the next ten ends, with sweeps queued behind a job that wants all
/// four cards while one of them is taken for an hour.
std::uint64_t effortBehindAWideJob(int sweeps, const TermsOfSweep& termsOf) {
    Rig rig(machineWith(4));
    std::deque<std::int64_t> running{rig.submit({.demand = {.devices = 1}, .timeLimit = 1h}).at(0)};
    rig.submit({.demand = {.devices = 4, .milliCpus = 64'000}, .priority = 1000});
    const auto addSweep = [&](int number) {
        const BatchTerms terms = termsOf(number);
        if (!terms.family.empty())
            rig.scheduler.restoreSpeed(terms.family, rig.scheduler.pool().hardwareOf({"0"}), {1, 100});
        std::ranges::copy(rig.submit(terms, tenRuns), std::back_inserter(running));
    };
    for (int number = 0; number < sweeps; ++number)
        addSweep(number);

    const std::uint64_t before = rig.scheduler.effort();
    addSweep(sweeps);
    for (int ends = 0; ends < 10; ++ends) {
        std::ranges::copy(rig.end(running.at(0), Ending::Succeeded, 3h), std::back_inserter(running));
        running.pop_front();
    }
    return rig.scheduler.effort() - before;
}

/// How many starts `part` knows. It is -1 if it says anything that `whole` does not.
std::int64_t startsInAgreement(const Forecast& part, const Forecast& whole) {
    std::int64_t starts = 0;
    for (const auto& [job, times] : part.jobs) {
        const auto same = whole.jobs.find(job);
        if (same == whole.jobs.end() || same->second.start != times.start || same->second.finish != times.finish)
            return -1;
        starts += times.start ? 1 : 0;
    }
    return !part.clearsAt || part.clearsAt == whole.clearsAt ? starts : -1;
}

} // namespace

class LongQueueTest : public QObject {
    Q_OBJECT

private slots:
    // The digest is that of a scheduler which examines every line in every pass.
    void skippingLinesChangesNoStartAndNoReason() {
        std::string records;
        for (std::uint32_t seed = 1; seed <= 20; ++seed) {
            RandomDay day(seed);
            for (int step = 0; step < 400; ++step)
                day.step();
            records += day.record();
        }
        QCOMPARE(stableHash(records), 6379462658667830041U);
    }

    void anEventCostsLittleMoreInATenfoldQueue_data() {
        QTest::addColumn<TermsOfSweep>("termsOf");
        const auto add = [](const char* name, const TermsOfSweep& termsOf) { QTest::newRow(name) << termsOf; };
        add("alike", [](int) { return BatchTerms{.demand = {.devices = 1}}; });
        add("capped", [](int) { return BatchTerms{.demand = {.devices = 1}, .maxParallel = 1}; });
        add("of one template", [](int) { return BatchTerms{.demand = {.devices = 1}, .family = "template"}; });
        add("each with its own speed",
            [](int number) { return BatchTerms{.demand = {.devices = 1}, .family = std::to_string(number)}; });
        add("each with its own priority",
            [](int number) { return BatchTerms{.demand = {.devices = 1}, .priority = number % 1999 - 999}; });
        add("on CPUs", [](int number) { return BatchTerms{.demand = {.milliCpus = 30'000 + number}}; });
        add("each with its own amounts", [](int number) {
            return BatchTerms{.demand = {.devices = 1 + number % 3,
                                         .gpuMemory = 41 * gibibyte + number * 7919 % 2003,
                                         .milliCpus = 1000 + number * 31 % 2003,
                                         .memory = gibibyte + number},
                              .timeLimit = 2h + std::chrono::seconds(number)};
        });
    }

    void anEventCostsLittleMoreInATenfoldQueue() {
        QFETCH(TermsOfSweep, termsOf);
        const std::uint64_t few = effortBehindAWideJob(100, termsOf);
        const std::uint64_t many = effortBehindAWideJob(1000, termsOf);
        QVERIFY2(many < 3 * few, qPrintable(QString("%1 against %2").arg(many).arg(few)));
    }

    void aNewSpeedLetsAWaitingSweepBorrow() {
        Rig rig(machineWith(2));
        rig.submit({.demand = {.devices = 1}, .timeLimit = 1h});
        rig.submitGpus(2);
        QCOMPARE(rig.submit({.demand = {.devices = 1}, .family = "a"}, tenRuns), Numbers{});
        const std::string hardware = rig.scheduler.pool().hardwareOf({"0"});
        rig.scheduler.restoreSpeed("benchmark", hardware, {1, 100});
        rig.scheduler.fallBack("a", "benchmark");
        QCOMPARE(rig.send(InventoryChanged{machineWith(2)}), Numbers{});
        rig.scheduler.restoreSpeed("benchmark", hardware, {1, 1});
        QCOMPARE(rig.send(InventoryChanged{machineWith(2)}), Numbers{3});
    }

    void aForecastWithinABudgetSaysWhatAnUnlimitedOneWouldOrNothing() {
        int cutShort = 0;
        for (std::uint32_t seed = 1; seed <= 60; ++seed) {
            RandomDay day(seed);
            for (int step = 0; step < 150; ++step)
                day.step();
            const Forecast whole = day.rig().forecast();
            for (const ForecastBudget budget :
                 {ForecastBudget{.jobs = 20}, {.jobs = 130}, {.jobs = 180}, {.effort = 9}}) {
                const std::int64_t starts = startsInAgreement(day.rig().forecast(budget), whole);
                QVERIFY2(starts >= 0, qPrintable(QString("seed %1").arg(seed)));
                cutShort += starts > 0 && starts < startsInAgreement(whole, whole) ? 1 : 0;
            }
        }
        QVERIFY(cutShort > 0);
    }

    void theFrontOfALongQueueHasEstimatesAndTheRestHasNone_data() {
        QTest::addColumn<int>("runsEach");
        QTest::newRow("single jobs") << 1;
        QTest::newRow("sweeps") << 100;
        QTest::newRow("one sweep") << 1000;
    }

    void theFrontOfALongQueueHasEstimatesAndTheRestHasNone() {
        QFETCH(int, runsEach);
        Rig rig(machineWith(2));
        rig.scheduler.restoreSpeed("a", rig.scheduler.pool().hardwareOf({"0"}), {1, 1});
        while (rig.lastJob < 1000)
            rig.submit({.demand = {.devices = 1}, .family = "a"},
                       std::vector<double>(static_cast<std::size_t>(runsEach), 100));
        const Forecast whole = rig.forecast();
        QCOMPARE(whole.clearsAt, rig.now + 50'000s);

        const Forecast front = rig.forecast({.jobs = 500});
        QVERIFY(startsInAgreement(front, whole) > 30);
        QVERIFY(!front.jobs.contains(JobId{1000}));
        QVERIFY(!front.clearsAt);
    }
};

PITWALL_SUITE(LongQueueTest, unit)
#include "long_queue_test.moc"
