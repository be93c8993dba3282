#include "tests/support/checks.h"
#include "tests/support/scheduler_rig.h"

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

class SchedulerSteeringTest : public QObject {
    Q_OBJECT

    static BatchTerms yielding(int gpus, int priority = 0) {
        return {.demand = {.devices = gpus}, .priority = priority, .preemptible = true};
    }

    static BatchTerms urgent(int gpus, int priority = 1) { return {.demand = {.devices = gpus}, .priority = priority}; }

    static Numbers victims(const Rig& rig) {
        Numbers all;
        for (const PreemptJob& preemption : rig.taken<PreemptJob>())
            all.push_back(numberOf(preemption.job));
        std::ranges::sort(all);
        return all;
    }

private slots:
    void theFewestVictimsGiveWay() {
        Rig rig(machineWith(4));
        rig.submit(yielding(2));
        rig.now += 1h;
        rig.submit(yielding(1));
        rig.submit(yielding(1));
        QCOMPARE(rig.scheduler.victimsOf(urgent(2), 1, rig.now), std::vector{JobId{1}});
        rig.submit(urgent(2));
        QCOMPARE(victims(rig), Numbers{1});
        VERIFY_CONTAINS(rig.reason(4), "once job 1 has saved");
        QCOMPARE(rig.end(1, Ending::Preempted), Numbers{4});
        QCOMPARE(rig.taken<QueueJob>().at(0).attempt, 2);
    }

    void amongEqualsThoseThatLoseTheLeastWork_data() {
        QTest::addColumn<int>("cards");
        QTest::newRow("every subset is weighed") << 4;
        QTest::newRow("too many for that") << 32;
    }

    void amongEqualsThoseThatLoseTheLeastWork() {
        QFETCH(int, cards);
        Rig rig(machineWith(cards));
        for (int job = 0; job < cards; ++job, rig.now += 1min)
            rig.submit(yielding(1));
        rig.submit(urgent(2));
        QCOMPARE(victims(rig), (Numbers{cards - 1, cards}));
    }

    void noVictimIsChosenThatWouldPreemptAnother() {
        Rig rig(machineWith(4));
        rig.submit(yielding(1));
        rig.submit(yielding(1));
        rig.now += 1h;
        rig.submit(yielding(2, 4));
        rig.submit(urgent(2, 5));
        QCOMPARE(victims(rig), (Numbers{1, 2}));

        Rig mixed(machineWith(3));
        mixed.submit(yielding(1));
        mixed.now += 1h;
        mixed.submit(yielding(1, 4));
        mixed.now += 1h;
        mixed.submit(yielding(1, 4));
        mixed.submit(urgent(2, 5));
        QCOMPARE(victims(mixed), (Numbers{1, 3}));
    }

    void nobodyGivesWayInVain() {
        Rig rig(machineWith(4));
        rig.submit(yielding(3));
        rig.submit(urgent(1, 0));
        rig.submit(urgent(1, 0));
        QCOMPARE(victims(rig), Numbers{});
        rig.submit(urgent(4, 2));
        QCOMPARE(victims(rig), Numbers{});
        // The wide job would claim what this one had cleared.
        rig.submit(urgent(1));
        QCOMPARE(victims(rig), Numbers{});
        VERIFY_CONTAINS(rig.reason(5), "pre-empts nothing, as job 4 is ahead");
        rig.end(2);
        QCOMPARE(victims(rig), Numbers{1});
    }

    void aJobThatIsStoppingAnywayIsWaitedFor() {
        Rig rig(machineWith(2));
        rig.submit(yielding(1));
        rig.submit(yielding(1));
        rig.send(KillRequested{{JobId{1}}});
        rig.submit(urgent(1));
        QCOMPARE(victims(rig), Numbers{});
    }

    void theRunsOfASweepClearTheirCardsTogetherUpToItsCap() {
        Rig rig(machineWith(4));
        rig.submit(yielding(1), {1, 1, 1, 1});
        BatchTerms capped = urgent(1);
        capped.maxParallel = 3;
        rig.submit(capped, {1, 1, 1, 1, 1});
        QCOMPARE(victims(rig).size(), 3U);
        rig.send(InventoryChanged{machineWith(4)});
        QCOMPARE(victims(rig), Numbers{});
    }

    void aVictimTakesBackNeitherItsCardNorItsCpus() {
        Rig rig(machineWith(2, 4));
        BatchTerms brief = yielding(1);
        brief.timeLimit = 1min;
        rig.submit(brief, {1, 1});
        rig.submit({.demand = {.milliCpus = 4000}, .preemptible = true});
        rig.submit({.demand = {.devices = 2, .milliCpus = 4000}, .priority = 1});
        QCOMPARE(victims(rig), (Numbers{1, 2, 3}));
        QCOMPARE(rig.end(3, Ending::Preempted), Numbers{});
        QCOMPARE(rig.end(1, Ending::Preempted), Numbers{});
        QCOMPARE(rig.end(2, Ending::Preempted), Numbers{4});
    }

    void anEditKeepsAJobsTurnAndTheFrontPreemptsNobody() {
        Rig rig(machineWith(1));
        rig.submit(yielding(1));
        rig.submit(urgent(1, 0), {1, 1});
        rig.submit(urgent(1, 0), {1, 1});
        rig.submit(urgent(1, -5));
        QCOMPARE(rig.revise({.id = BatchId{2}, .demand = {.devices = 1}, .isSweep = true, .retries = 1}, {2, 3}),
                 Numbers{});
        rig.revise({.id = BatchId{4}, .demand = {.devices = 1}, .priority = -5, .frontAt = 7}, {6});
        QCOMPARE(victims(rig), Numbers{});
        QCOMPARE(rig.end(1), Numbers{6});
        QCOMPARE(rig.end(6), Numbers{2});
    }

    void aCapHoldsAcrossASweepsRevisions() {
        Rig rig(machineWith(8));
        BatchTerms terms{.demand = {.devices = 1}, .maxParallel = 1};
        QCOMPARE(rig.submit(terms, {1, 1, 1, 1, 1}), Numbers{1});
        terms = {.id = BatchId{1}, .demand = {.devices = 2}, .isSweep = true, .maxParallel = 3};
        QCOMPARE(rig.revise(terms, {2, 3, 4, 5}), (Numbers{2, 3}));
        QCOMPARE(rig.end(1), Numbers{4});
    }

    void aDelayedJobClaimsNothingAndKeepsTheEngine() {
        Rig rig(machineWith(1));
        QCOMPARE(rig.submit({.demand = {.devices = 1}, .notBefore = rig.now + 1h}), Numbers{});
        QVERIFY(rig.scheduler.hasWork());
        QCOMPARE(rig.submitGpus(1), Numbers{2});
        QCOMPARE(rig.end(2), Numbers{});
        rig.now += 1h;
        QCOMPARE(rig.send(InventoryChanged{machineWith(1)}), Numbers{1});
    }

    void quickFailuresInARowHaltASweepThatHadWorked() {
        Rig rig(machineWith(2));
        rig.submit({.demand = {.devices = 1}, .haltAfter = 5, .haltInARow = 2}, std::vector<double>(12, 1));
        const auto fail = [&](std::int64_t job, bool atOnce) {
            return rig.send(JobEnded{.job = JobId{job}, .ending = Ending::Failed, .failedAtOnce = atOnce});
        };
        rig.end(2);
        fail(3, true);
        fail(4, false);
        QCOMPARE(fail(5, true), Numbers{6});
        QCOMPARE(fail(6, true), Numbers{});
        VERIFY_CONTAINS(rig.reason(7), "2 runs in a row");
        // It had started before whatever broke the rest.
        QCOMPARE(rig.end(1), Numbers{});
        rig.send(HoldRequested{{JobId{7}}});
        QCOMPARE(rig.send(ReleaseRequested{{JobId{7}, JobId{8}, JobId{9}}}), (Numbers{7, 8}));
        QCOMPARE(fail(7, true), Numbers{9});
    }

    void aHaltThatIsSetTooLateComesWithTheNextFailure_data() {
        QTest::addColumn<Ending>("first");
        QTest::newRow("with no success") << Ending::Failed;
        QTest::newRow("after one") << Ending::Succeeded;
    }
    void aHaltThatIsSetTooLateComesWithTheNextFailure() {
        QFETCH(Ending, first);
        Rig rig(machineWith(1));
        rig.submit({.demand = {.devices = 1}}, std::vector<double>(7, 1));
        const auto fail = [&](std::int64_t job) {
            return rig.send(JobEnded{.job = JobId{job}, .ending = Ending::Failed, .failedAtOnce = true});
        };
        rig.end(1, first);
        fail(2);
        fail(3);
        rig.revise({.id = BatchId{1},
                    .demand = {.devices = 1},
                    .isSweep = true,
                    .haltAfter = 2,
                    .haltInARow = 2,
                    .haltsAt = 4},
                   {4, 5, 6, 7});
        QCOMPARE(fail(4), Numbers{});
        QCOMPARE(rig.send(ReleaseRequested{{JobId{5}, JobId{6}}}), Numbers{5});
        QCOMPARE(fail(5), Numbers{6});
    }

    void aJobMovedToTheFrontDoesNotGiveWayToThoseThatItPassed() {
        Rig rig(machineWith(1));
        rig.submit(urgent(1, 0));
        rig.submit(urgent(1, 5));
        BatchTerms moved = yielding(1);
        rig.submit(moved);
        moved.id = BatchId{3};
        moved.frontAt = 5;
        rig.revise(moved, {3});
        QCOMPARE(rig.end(1), Numbers{3});
        QCOMPARE(victims(rig), Numbers{});
        rig.submit(urgent(1, 6));
        QCOMPARE(victims(rig), Numbers{3});
    }

    void aJobWithAChoicePreemptsOnlyWhenNoTargetHasRoom() {
        Rig rig(machineWith(1));
        rig.submit(yielding(1));
        BatchTerms choosy = urgent(1);
        choosy.choice = "local or lab";
        rig.submit(choosy);
        QCOMPARE(victims(rig), Numbers{});
        rig.send(RoomSought{{BatchId{2}}});
        QCOMPARE(victims(rig), Numbers{1});
        QCOMPARE(rig.send(JobPlaced{JobId{2}, {"lab"}}), Numbers{});
        QCOMPARE(rig.end(1, Ending::Preempted), Numbers{2});
    }

    void aJobThatWaitsElsewhereIsNotPassedByALowerPriority() {
        Rig rig(machineWith(1));
        rig.submitGpus(1);
        BatchTerms choosy = urgent(1);
        choosy.choice = "local or uni";
        rig.submit(choosy);
        rig.send(JobPlaced{JobId{2}, {"uni", false}});
        rig.send(RoomSought{.recallable = {JobId{2}}});
        rig.submitGpus(1);
        QCOMPARE(rig.end(1), Numbers{});
        QVERIFY(rig.scheduler.hasRoomFor(JobId{2}));
        VERIFY_CONTAINS(rig.reason(3), "Job 2 is ahead in line");
        // It has started there, or its cluster no longer answers.
        QCOMPARE(rig.send(RoomSought{}), Numbers{3});
    }

    void nobodyGivesWayWhereAJobThatWaitsElsewhereWouldClaimTheRoom() {
        Rig rig(machineWith(2));
        rig.submitGpus(1);
        rig.submit(yielding(1));
        BatchTerms wide = urgent(2, 9);
        wide.choice = "local or uni";
        rig.submit(wide);
        rig.send(JobPlaced{JobId{3}, {"uni", false}});
        rig.send(RoomSought{.recallable = {JobId{3}}});
        QVERIFY(rig.scheduler.victimsOf(urgent(1), 1, rig.now).empty());
        rig.submit(urgent(1));
        QCOMPARE(victims(rig), Numbers{});
        rig.send(RoomSought{});
        QCOMPARE(victims(rig), Numbers{2});
    }

    void reclaimedJobsStandBackUntilAWideOneHasStarted() {
        Rig rig(machineWith(2));
        rig.submitGpus(1);
        rig.submitGpus(1);
        rig.submitGpus(2);
        const auto reclaim = [&](std::int64_t job) {
            return rig.send(JobEnded{.job = JobId{job}, .ending = Ending::Preempted, .letsOthersFirst = true});
        };
        QCOMPARE(reclaim(1), Numbers{});
        VERIFY_CONTAINS(rig.reason(1), "Job 3 is ahead in line");
        QCOMPARE(reclaim(2), Numbers{3});
        QCOMPARE(rig.end(3), (Numbers{1, 2}));
    }

    void anEventWeighsNoMoreJobsInALongerQueue() {
        const auto effortWith = [](std::size_t queued) {
            Rig rig(machineWith(4));
            rig.submit(yielding(1), std::vector<double>(queued, 1));
            const std::uint64_t before = rig.scheduler.effort();
            rig.submit(urgent(1));
            rig.end(victims(rig).at(0), Ending::Preempted);
            return rig.scheduler.effort() - before;
        };
        QCOMPARE(effortWith(10'000), effortWith(100));
    }
};

PITWALL_SUITE(SchedulerSteeringTest, unit)
#include "steering_test.moc"
