#include "tests/support/checks.h"
#include "tests/support/scheduler_rig.h"

#include <cmath>

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

class OrderingTest : public QObject {
    Q_OBJECT

    static constexpr auto oneGpu = [] { return Demand{.devices = 1}; };
    static std::vector<double> runs(std::size_t count) { return std::vector<double>(count, 100); }

private slots:
    void aChildFollowsItsParentToAQueueThatChainsAndComesBackWithIt() {
        Rig rig(machineWith(0));
        const BatchTerms far{.retries = 1, .revocable = true, .chainingQueue = "far"};
        QCOMPARE(rig.submit(far), Numbers{1});
        QCOMPARE(rig.submit(far, {1}, {JobId{1}}), Numbers{});
        QCOMPARE(rig.submit({.revocable = true, .chainingQueue = "other"}, {1}, {JobId{1}}), Numbers{});
        QCOMPARE(rig.send(JobHandedOver{JobId{1}}), Numbers{2});

        QCOMPARE(rig.end(1, Ending::Failed), Numbers{1});
        QCOMPARE(numberOf(rig.taken<WithdrawJob>().at(0).job), 2);
        QCOMPARE(rig.end(2, Ending::NeverStarted), Numbers{});
        QCOMPARE(rig.send(JobHandedOver{JobId{1}}), Numbers{2});

        // It is skipped only once the queue has given it back.
        rig.end(1, Ending::Failed);
        QCOMPARE(rig.taken<DropJob>().size(), 1U);
        QCOMPARE(numberOf(rig.taken<WithdrawJob>().at(0).job), 2);
        rig.end(2, Ending::NeverStarted);
        QVERIFY(rig.taken<DropJob>().at(0).failedParent == JobId{1});
        QCOMPARE(rig.unfinished(), 0);
    }

    void aChildComesBackAfterAnEarlyStopOrARetryThatWasNotAnnounced() {
        for (const Ending ending : {Ending::StoppedEarly, Ending::Failed}) {
            Rig rig(machineWith(0));
            BatchTerms far{.retries = 1, .revocable = true, .chainingQueue = "far"};
            rig.submit(far);
            // As a new engine finds it.
            far.id = BatchId{2};
            rig.send(JobsAdded{far, {{JobId{2}, 1, Phase::Active}}, {{JobId{2}}}, {JobId{1}}});
            rig.end(1, ending);
            QCOMPARE(rig.taken<WithdrawJob>().size(), 1U);
            QCOMPARE(rig.end(2, Ending::NeverStarted), ending == Ending::Failed ? Numbers{} : Numbers{2});
        }
    }

    void aPreemptionUsesUpNoRetry() {
        Rig rig(machineWith(0));
        rig.submit({.retries = 1, .revocable = true});
        QCOMPARE(rig.send(JobEnded{.job = JobId{1}, .ending = Ending::Failed, .attempt = 3, .preemptions = 2}),
                 Numbers{1});
        QCOMPARE(rig.taken<QueueJob>().at(0).attempt, 4);
        QCOMPARE(rig.send(JobEnded{.job = JobId{1}, .ending = Ending::Failed, .attempt = 4, .preemptions = 2}),
                 Numbers{});
    }

    void firstInFirstOut() {
        Rig rig(machineWith(2));
        rig.submitGpus(1);
        rig.submitGpus(2);
        QCOMPARE(rig.submitGpus(1), Numbers{});
        QCOMPARE(rig.reason(2), "Needs 2 GPUs, 1 free; job 1 holds 1.");
        VERIFY_CONTAINS(rig.reason(3), "Job 2 is ahead");
        QCOMPARE(rig.end(1), Numbers{2});
    }

    void cpuJobsDoNotWaitBehindGpuJobs() {
        Rig rig(machineWith(1, 4));
        for (int job = 0; job < 200; ++job)
            rig.submit({.demand = {.devices = 1, .milliCpus = 2000}});
        QCOMPARE(rig.submit({.demand = {.milliCpus = 2000}}), Numbers{201});
    }

    void higherPriorityGoesFirst() {
        Rig rig(machineWith(1));
        rig.submitGpus(1);
        rig.submit({.demand = oneGpu(), .priority = -1});
        rig.submitGpus(1);
        rig.submit({.demand = oneGpu(), .priority = 5});
        QCOMPARE(rig.end(1), Numbers{4});
        QCOMPARE(rig.end(4), Numbers{3});
    }

    void sweepsAndSingleJobsTakeTurns() {
        Rig rig(machineWith(1));
        Numbers order = rig.submit({.demand = oneGpu()}, runs(4));
        rig.submit({.demand = oneGpu()}, runs(3));
        rig.submitGpus(1);
        while (order.size() < 8)
            order.push_back(rig.end(order.back()).at(0));
        QCOMPARE(order, (Numbers{1, 2, 5, 8, 3, 6, 4, 7}));
    }

    void backfillsOnlyWhatEndsBeforeTheWideJobCouldStart() {
        Rig rig(machineWith(2));
        rig.submit({.demand = oneGpu(), .timeLimit = 60min});
        rig.submitGpus(2);
        QCOMPARE(rig.submit({.demand = oneGpu(), .timeLimit = 90min}), Numbers{});
        QCOMPARE(rig.submit({.demand = oneGpu(), .timeLimit = 50min}), Numbers{4});
    }

    void aStreamOfShortJobsCannotStarveAWideOne() {
        Rig rig(machineWith(2));
        rig.submitGpus(1);
        rig.submitGpus(2);
        QCOMPARE(rig.submit({.demand = oneGpu(), .timeLimit = 1min}, runs(50)), Numbers{3});
        QCOMPARE(rig.end(3), Numbers{4});
        QCOMPARE(rig.end(1), Numbers{});
        QCOMPARE(rig.end(4), Numbers{2});
    }

    void aBorrowerDoesNotUseUpItsLinesTurn() {
        Rig rig(machineWith(2));
        rig.submitGpus(1);
        rig.submit({.demand = {.devices = 2}}, runs(3));
        rig.submitGpus(2);
        rig.submit({.demand = {.devices = 2}}, runs(3));
        QCOMPARE(rig.submit({.demand = oneGpu(), .timeLimit = 1min}), Numbers{9});
        rig.end(9);
        QCOMPARE(rig.end(1), Numbers{2});
        QCOMPARE(rig.end(2), Numbers{5});
    }

    void aJobThatWaitsForSomeoneElsesCardHoldsNobodyUp() {
        Inventory inventory = machineWith(2);
        inventory.devices[1].device.schedulable = false;
        Rig rig(inventory);
        rig.submitGpus(2);
        QCOMPARE(rig.submitGpus(1), Numbers{2});
    }

    void aChildWaitsForAllItsParents() {
        Rig rig(machineWith(4));
        rig.submit({}, runs(2));
        QCOMPARE(rig.submit({}, {100}, {JobId{1}, JobId{2}}), Numbers{});
        QCOMPARE(rig.end(2), Numbers{});
        QCOMPARE(rig.reason(3), "Waits for job 1 to succeed.");
        QCOMPARE(rig.end(1), Numbers{3});
    }

    void aFailureSkipsTheWholeChain() {
        constexpr std::int64_t length = 50'000;
        Rig rig(machineWith(0));
        rig.submit({});
        for (std::int64_t job = 1; job < length; ++job)
            rig.submit({}, {100}, {JobId{job}});
        rig.end(1, Ending::Failed);
        QCOMPARE(std::ssize(rig.taken<DropJob>()), length - 1);
        QVERIFY(rig.taken<DropJob>().at(1).failedParent == JobId{2});
        QCOMPARE(rig.unfinished(), 0);
    }

    void onlyFailuresAreRetried() {
        Rig rig(machineWith(0));
        rig.submit({.retries = 1}, runs(3));
        QCOMPARE(rig.end(1, Ending::Failed), Numbers{1});
        QCOMPARE(rig.taken<QueueJob>().at(0).attempt, 2);
        QCOMPARE(rig.end(1, Ending::Failed), Numbers{});
        QCOMPARE(rig.end(2, Ending::Lost), Numbers{});
        QCOMPARE(rig.end(3, Ending::Killed), Numbers{});
    }

    void aSweepKeepsToItsCap() {
        Rig rig(machineWith(8));
        QCOMPARE(rig.submit({.demand = oneGpu(), .maxParallel = 2}, runs(5)), (Numbers{1, 2}));
        QCOMPARE(rig.reason(3), "The sweep runs 2 at a time.");
        QCOMPARE(rig.submitGpus(1), Numbers{6});
        QCOMPARE(rig.end(1), Numbers{3});
    }

    void aSweepHaltsWhenItsFirstRunsFailAndResumesOnASuccess() {
        Rig rig(machineWith(2));
        rig.submit({.demand = oneGpu(), .haltAfter = 2}, runs(10));
        QCOMPARE(rig.end(2, Ending::Failed), Numbers{3});
        QCOMPARE(rig.end(3, Ending::Failed), Numbers{});
        QCOMPARE(rig.scheduler.count(Phase::Halted), 7);
        rig.send(HoldRequested{{JobId{4}}});
        QCOMPARE(rig.end(1), (Numbers{5, 6}));
    }

    void jobsThatWaitForOneCardLeaveTheOthersFree() {
        Rig rig(machineWith(2));
        for (int job = 0; job < 200; ++job)
            rig.submit({.demand = {.devices = 1, .allowed = {"0"}}});
        QCOMPARE(rig.submitGpus(1), Numbers{201});
    }

    void estimatesAreUnknownWithoutEvidence() {
        Rig rig(machineWith(1));
        rig.submit({.demand = oneGpu(), .timeLimit = 1h, .family = "a"}, runs(3));
        const Forecast forecast = rig.forecast();
        QVERIFY(forecast.jobs.empty());
        QVERIFY(!forecast.clearsAt);
    }

    void evidenceFromOneModelSaysNothingOfAnother() {
        Inventory mixed = machineWith(2);
        mixed.devices[1].device.name = "Tesla T4";
        Rig rig(mixed);
        rig.submit({.demand = oneGpu(), .family = "a"}, runs(3));
        rig.end(1, Ending::Succeeded, 10s);
        Forecast forecast = rig.forecast();
        QCOMPARE(forecast.jobs[JobId{3}].finish, rig.now + 10s);
        QVERIFY(!forecast.jobs[JobId{2}].finish);
        rig.now += 1min;
        QVERIFY(!rig.forecast().jobs[JobId{3}].finish);
    }

    void theFinishEstimateIsWithinFifteenPercentAfterFiveRuns() {
        std::vector<double> costs(60);
        for (std::size_t run = 0; run < costs.size(); ++run)
            costs[run] = static_cast<double>(10 + run * 37 % 90);
        // Proportional to the cost, with up to a tenth of noise.
        const auto runTime = [&](std::int64_t job) {
            return fromSeconds(costs[static_cast<std::size_t>(job - 1)] *
                               (0.9 + 0.02 * static_cast<double>(job * 7 % 11)));
        };
        Rig rig(machineWith(4));
        std::multimap<TimePoint, std::int64_t> ends;
        const auto note = [&](const Numbers& started) {
            for (const std::int64_t job : started)
                ends.emplace(rig.now + runTime(job), job);
        };
        note(rig.submit({.demand = oneGpu(), .family = "a"}, costs));
        TimePoint askedAt;
        TimePoint predicted;
        for (int done = 1; !ends.empty(); ++done) {
            const auto next = ends.extract(ends.begin());
            rig.now = next.key();
            note(rig.end(next.mapped(), Ending::Succeeded, runTime(next.mapped())));
            if (done == 5)
                predicted = Forecaster(rig.scheduler, askedAt = rig.now).play().clearsAt.value();
        }
        QVERIFY(std::abs(toSeconds(predicted - askedAt) / toSeconds(rig.now - askedAt) - 1) < 0.15);
    }
};

PITWALL_SUITE(OrderingTest, unit)
#include "ordering_test.moc"
