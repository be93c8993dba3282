#include "tests/support/checks.h"
#include "tests/support/scheduler_rig.h"

using namespace pitwall;
using namespace pitwall::test;

/// The numbered P cases are those of hpctl's local GPU pool, with its defects left out.
class PoolTest : public QObject {
    Q_OBJECT

    /// One letter for each card: F is free and T is taken.
    static ResourcePool poolOf(const QByteArray& cards) {
        ResourcePool pool;
        pool.setInventory(machineWith(static_cast<int>(cards.size())));
        for (int index = 0; index < cards.size(); ++index) {
            if (cards[index] == 'T')
                pool.reserve(JobId{100 + index}, {.devices = 1}, {std::to_string(index)});
        }
        return pool;
    }

    static Rig runningOnEach(int gpus) {
        Rig rig(machineWith(gpus));
        for (int job = 0; job < gpus; ++job)
            rig.submitGpus(1);
        return rig;
    }

    static std::string holders(const Rig& rig) {
        std::string text;
        for (const PoolDevice& entry : rig.scheduler.pool().inventory().devices) {
            const auto jobs = rig.scheduler.pool().holdersOf(entry.device.id);
            text += jobs.empty() ? "-" : toString(jobs.front());
        }
        return text;
    }

private slots:
    void grantsAllOrNothing_data() {
        QTest::addColumn<QByteArray>("cards");
        QTest::addColumn<int>("wanted");
        QTest::addColumn<QString>("granted");
        QTest::newRow("all are taken") << QByteArray("TT") << 1 << "nothing";
        QTest::newRow("the one that is free") << QByteArray("TF") << 1 << "1";
        QTest::newRow("the first of two") << QByteArray("FF") << 1 << "0";
        QTest::newRow("both") << QByteArray("FF") << 2 << "0,1";
        QTest::newRow("the first two") << QByteArray("FFTF") << 2 << "0,1";
        QTest::newRow("too few are free") << QByteArray("FTT") << 2 << "nothing";
        QTest::newRow("no GPU wanted") << QByteArray("TT") << 0 << "";
    }
    void grantsAllOrNothing() {
        QFETCH(QByteArray, cards);
        QFETCH(int, wanted);
        const ResourcePool pool = poolOf(cards);
        const auto granted = pool.chooseDevices({.devices = wanted});
        QTEST(textOf(granted ? join(*granted, ",") : "nothing"), "granted");
        QCOMPARE(pool.chooseDevices({.devices = wanted}), granted);
    }

    void reservingMarksJustThoseCards() {
        for (unsigned subset = 1; subset < 127; ++subset) {
            ResourcePool pool = poolOf("FFFFFFF");
            DeviceIds ids;
            for (unsigned card = 0; card < 7; ++card) {
                if ((subset >> card & 1U) != 0)
                    ids.push_back(std::to_string(card));
            }
            pool.reserve(JobId{1}, {.devices = static_cast<int>(ids.size())}, ids);
            for (unsigned card = 0; card < 7; ++card)
                QCOMPARE(pool.holdersOf(std::to_string(card)).size(), subset >> card & 1U);
        }
    }

    void nothingIsFreedWhileJobsRun() {
        Rig rig = runningOnEach(2);
        rig.send(InventoryChanged{machineWith(2)});
        QVERIFY(rig.actions.empty());
        QCOMPARE(holders(rig), "12");
    }

    void finishedJobsFreeTheirOwnCardsOnce() {
        Rig rig = runningOnEach(3);
        rig.end(1);
        QCOMPARE(holders(rig), "-23");
        rig.end(3);
        QCOMPARE(holders(rig), "-2-");
        rig.submitGpus(1);
        rig.end(1);
        QCOMPARE(holders(rig), "42-");
    }

    void aCardTakenByNoJobOfOursIsUsedOnceItIsFree() {
        Inventory busy = machineWith(1);
        busy.devices[0].device.schedulable = false;
        Rig rig(busy);
        QCOMPARE(rig.submitGpus(1), Numbers{});
        QCOMPARE(rig.send(InventoryChanged{machineWith(1)}), Numbers{1});
    }

    void aJobStartsWhenACardIsOrBecomesFree() {
        Rig rig(machineWith(2));
        QCOMPARE(rig.submitGpus(1), Numbers{1});
        QCOMPARE(rig.submitGpus(1), Numbers{2});
        QCOMPARE(rig.submitGpus(1), Numbers{});
        QCOMPARE(rig.end(2), Numbers{3});
        QCOMPARE(holders(rig), "13");
    }

    void workIsOutstandingUntilItEnds() {
        Rig rig(machineWith(2));
        QCOMPARE(rig.unfinished(), 0);
        rig.submitGpus(1);
        QCOMPARE(rig.unfinished(), 1);
        rig.submitGpus(1);
        QCOMPARE(rig.unfinished(), 2);
        rig.end(1);
        QCOMPARE(holders(rig), "-2");
        rig.submitGpus(1);
        rig.end(3, Ending::Failed);
        QCOMPARE(holders(rig), "-2");
        QCOMPARE(rig.unfinished(), 1);
        rig.end(2);
        QCOMPARE(rig.unfinished(), 0);
    }

    void killingAnUnknownJobChangesNothing() {
        Rig rig = runningOnEach(2);
        rig.send(KillRequested{{JobId{99}}});
        QVERIFY(rig.actions.empty());
        QCOMPARE(holders(rig), "12");
    }

    void aKilledJobKeepsItsCardUntilItIsGone() {
        Rig rig = runningOnEach(2);
        rig.submitGpus(1);
        rig.send(KillRequested{{JobId{1}}});
        QCOMPARE(rig.actions.size(), 1U);
        QVERIFY(rig.taken<StopJob>().at(0).job == JobId{1});
        QCOMPARE(holders(rig), "12");
        QCOMPARE(rig.end(1, Ending::Killed), Numbers{3});
    }

    void refusesWhatCanNeverFit() {
        const ResourcePool pool = poolOf("TT");
        const auto why = [&](const Demand& demand) { return pool.whyNever(demand).value_or(Error()); };
        QVERIFY(!pool.whyNever({.devices = 2, .gpuType = "a100 80gb"}));
        VERIFY_CONTAINS(why({.devices = 3}).message, "needs 3 GPUs, but this machine's pool has 2");
        VERIFY_CONTAINS(why({.devices = 2, .allowed = {"1"}}).message, "allows 1");
        QCOMPARE(why({.devices = 1, .gpuType = "A10"}).field, "gpu_type");
        QCOMPARE(why({.devices = 1, .gpuMemory = 82 * gibibyte}).field, "gpu_memory");
        QCOMPARE(why({.milliCpus = 65'000}).field, "requests.cpu");
        QCOMPARE(why({.memory = 257 * gibibyte}).field, "requests.memory");
    }

    void sharingCountsDeclaredMemoryBeforeItIsTouched() {
        Rig rig(machineWith(2));
        for (int job = 0; job < 5; ++job)
            rig.submit({.demand = {.devices = 1, .gpuMemory = 30 * gibibyte}});
        const std::map<std::int64_t, DeviceIds> packed{{1, {"0"}}, {2, {"0"}}, {3, {"1"}}, {4, {"1"}}};
        QCOMPARE(rig.devices, packed);
        VERIFY_CONTAINS(rig.reason(5), "GPU 0 has 20 GiB left");
    }

    void sharingCountsLiveMemoryAboveWhatWasDeclared() {
        Rig rig(machineWith(1));
        rig.submit({.demand = {.devices = 1, .gpuMemory = 10 * gibibyte}});
        Inventory live = machineWith(1);
        live.devices[0].device.readings.memoryUsedBytes = 65 * gibibyte;
        live.devices[0].device.readings.processes = {{.memoryBytes = 40 * gibibyte, .job = JobId{1}},
                                                     {.memoryBytes = 25 * gibibyte, .ignored = true}};
        rig.send(InventoryChanged{live});
        QCOMPARE(rig.submit({.demand = {.devices = 1, .gpuMemory = 15 * gibibyte}}), Numbers{2});
        QCOMPARE(rig.submit({.demand = {.devices = 1, .gpuMemory = gibibyte}}), Numbers{});
    }

    void aWholeCardIsNeverShared() {
        Rig rig(machineWith(1));
        rig.submitGpus(1);
        QCOMPARE(rig.submit({.demand = {.devices = 1, .gpuMemory = gibibyte}}), Numbers{});
        QCOMPARE(rig.end(1), Numbers{2});
        QCOMPARE(rig.submitGpus(1), Numbers{});
    }
};

PITWALL_SUITE(PoolTest, unit)
#include "pool_test.moc"
