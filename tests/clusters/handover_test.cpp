#include "tests/clusters/handover_rig.h"

using namespace pitwall;
using namespace pitwall::test;

class HandoverTest : public QObject {
    Q_OBJECT

    using Step = FakeCluster::Step;

    static void addSteps(std::initializer_list<std::pair<const char*, Step>> steps) {
        QTest::addColumn<int>("step");
        for (const auto& [name, step] : steps)
            QTest::newRow(name) << static_cast<int>(step);
    }

    static void addStepsOfSubmission() {
        addSteps(
            {{"staging", Step::Stage}, {"before it is queued", Step::Submit}, {"once it is queued", Step::Answer}});
    }

    static Step givenStep() {
        QFETCH(int, step);
        return static_cast<Step>(step);
    }

    static JobId submitUntil(HandoverRig& rig, Step step) {
        const int before = rig.cluster.calls(step);
        rig.cluster.hang(step);
        const JobId job = rig.submit();
        [&] { EVENTUALLY(rig.cluster.calls(step) > before); }();
        return job;
    }

    static void failAt(HandoverRig& rig, Step step, const std::optional<Error>& error) {
        rig.cluster.change([&](FakeCluster::State& state) {
            state.failing.erase(step);
            if (error)
                state.failing[step] = *error;
        });
    }

private slots:
    void aSweepGoesTogetherAndEachRunEndsWithItsLogAndCause() {
        HandoverRig rig;
        const auto jobs = rig.submitSweep(2);
        EVENTUALLY(rig.cluster.has(jobs[1]));
        QCOMPARE(rig.cluster.run(jobs[0]).token, rig.cluster.run(jobs[1]).token);
        rig.cluster.print(jobs[0], "done\n");
        rig.cluster.print(jobs[1], "ModuleNotFoundError: No module named 'x'\n");
        rig.cluster.exit(jobs[0], 0);
        rig.cluster.exit(jobs[1], 1);

        EVENTUALLY_EQUAL(rig.state(jobs[0]), "succeeded");
        QCOMPARE(rig.log(jobs[0]), "done\n");
        EVENTUALLY_EQUAL(rig.state(jobs[1]), "failed");
        QVERIFY(rig.job(jobs[1]).progress.causeKind == CauseKind::MissingModule);
        rig.awaitPoll();
        QVERIFY(rig.others().empty());
    }

    void aRestartQueuesNothingTwice_data() { addStepsOfSubmission(); }

    void aRestartQueuesNothingTwice() {
        HandoverRig rig;
        const JobId job = submitUntil(rig, givenStep());
        rig.stop();
        rig.cluster.resume(givenStep());
        rig.restart();

        EVENTUALLY(rig.cluster.has(job));
        rig.cluster.print(job, "before\n");
        EVENTUALLY_EQUAL(rig.state(job), "running");
        QVERIFY(rig.syncLog(job));
        rig.stop();
        rig.cluster.print(job, "after\n");
        rig.cluster.exit(job, 0);
        rig.restart();

        EVENTUALLY_EQUAL(rig.state(job), "succeeded");
        QCOMPARE(rig.log(job), "before\nafter\n");
        QCOMPARE(rig.cluster.state().runs.size(), 1U);
        QCOMPARE(rig.cluster.state().tokensHeard.size(), 1U);
    }

    void aJobIsNeitherFinishedNorReleasedBeforeItsLogIsHere() {
        HandoverRig rig;
        const JobId job = rig.startRunning("last words\n");
        rig.cluster.hang(Step::ReadLog);
        rig.cluster.exit(job, 0);
        EVENTUALLY(rig.cluster.calls(Step::ReadLog) > 0);
        rig.awaitPoll();
        QCOMPARE(rig.state(job), "running");
        QVERIFY(!rig.cluster.run(job).isReleased);
        QVERIFY(rig.others().empty());

        rig.stop();
        rig.cluster.resume(Step::ReadLog);
        rig.restart();
        EVENTUALLY_EQUAL(rig.state(job), "succeeded");
        QCOMPARE(rig.log(job), "last words\n");
        EVENTUALLY(rig.cluster.run(job).isReleased);
    }

    void aLogThatCannotBeFetchedSaysSo() {
        HandoverRig rig;
        const JobId job = rig.startRunning("unseen\n");
        failAt(rig, Step::ReadLog, failure("its node is gone"));
        rig.cluster.exit(job, 0);
        EVENTUALLY_EQUAL(rig.state(job), "succeeded");
        QCOMPARE(rig.log(job), "\n--- The rest could not be fetched: its node is gone ---\n");
        QCOMPARE(rig.cluster.calls(Step::ReadLog), 3);
    }

    void aKillEndsWhileAnotherSubmissionHangs_data() { addStepsOfSubmission(); }

    void aKillEndsWhileAnotherSubmissionHangs() {
        HandoverRig rig;
        const JobId killed = rig.startRunning();
        const JobId other = rig.startRunning();
        submitUntil(rig, givenStep());

        rig.kill(killed);
        EVENTUALLY_EQUAL(rig.state(killed), "killed");
        QVERIFY(rig.cluster.run(killed).state == JobState::Killed);
        rig.awaitPoll();
        QCOMPARE(rig.state(other), "running");
        QVERIFY(rig.others().empty());
    }

    void aKillEndsWhileAQuestionHangs_data() {
        addSteps({{"check", Step::Check}, {"history", Step::History}, {"page", Step::Page}});
    }

    void aKillEndsWhileAQuestionHangs() {
        HandoverRig rig(true);
        const JobId job = rig.startRunning();
        const Step step = givenStep();
        rig.cluster.hang(step);
        rig.onLoop([&](Backend& backend) {
            const auto ignore = [](const auto&) {};
            if (step == Step::Check)
                backend.check({{.command = {"train"}}, std::make_shared<Submitter>(), true}, ignore);
            else if (step == Step::History)
                backend.readHistory({}, ignore);
            else
                backend.fetchPage(job, "/", ignore);
        });
        EVENTUALLY_EQUAL(rig.cluster.calls(step), 1);
        rig.kill(job);
        EVENTUALLY_EQUAL(rig.state(job), "killed");
    }

    void aKillThatErasesTheLogWaitsForItButNotForEver() {
        HandoverRig rig;
        rig.stop();
        rig.cluster.type.cancelErases = true;
        rig.restart();
        const JobId saved = rig.startRunning("so far\n");
        rig.kill(saved);
        EVENTUALLY_EQUAL(rig.state(saved), "killed");
        QCOMPARE(rig.log(saved), "so far\n");

        const JobId job = rig.startRunning();
        rig.cluster.hang(Step::ReadLog);
        rig.kill(job);
        EVENTUALLY(rig.cluster.run(job).state == JobState::Killed);
    }

    void aJobWhoseCodeIsBeingStagedIsKilledAtOnce() {
        HandoverRig rig;
        const JobId job = submitUntil(rig, Step::Stage);
        rig.kill(job);
        QCOMPARE(rig.state(job), "killed");
        rig.cluster.resume(Step::Stage);
        rig.startRunning();
        QVERIFY(!rig.cluster.has(job));
    }

    void aKillOfAJobInFlightTakesEffectWhenItLands() {
        HandoverRig rig;
        const JobId job = submitUntil(rig, Step::Submit);
        rig.kill(job);
        rig.awaitPoll();
        QCOMPARE(rig.state(job), "stopping");
        rig.cluster.resume(Step::Submit);
        EVENTUALLY_EQUAL(rig.state(job), "killed");
        QVERIFY(rig.cluster.run(job).state == JobState::Killed);
    }

    void aKillOfAJobInFlightOutlivesTheEngine_data() {
        addSteps({{"it never arrived", Step::Submit}, {"it arrived", Step::Answer}});
    }

    void aKillOfAJobInFlightOutlivesTheEngine() {
        HandoverRig rig;
        const JobId job = submitUntil(rig, givenStep());
        rig.kill(job);
        rig.restart();
        EVENTUALLY_EQUAL(rig.state(job), "killed");
        QCOMPARE(rig.cluster.calls(Step::Submit), 1);
        QCOMPARE(rig.cluster.has(job), givenStep() == Step::Answer);
        QVERIFY(!rig.cluster.has(job) || rig.cluster.run(job).state == JobState::Killed);
    }

    void aHoldTakesBackOnlyWhatHasNotStarted() {
        HandoverRig rig;
        const JobId waiting = submitUntil(rig, Step::Answer);
        rig.hold(waiting);
        rig.cluster.resume(Step::Answer);
        EVENTUALLY_EQUAL(rig.state(waiting), "held");
        QVERIFY(rig.cluster.run(waiting).state == JobState::Killed);

        const JobId started = submitUntil(rig, Step::Answer);
        rig.hold(started);
        rig.cluster.print(started, {});
        rig.cluster.resume(Step::Answer);
        EVENTUALLY_EQUAL(rig.state(started), "running");
        rig.cluster.exit(started, 0);
        EVENTUALLY_EQUAL(rig.state(started), "succeeded");
    }

    void aLostAnswerIsAskedForAgainUnderTheSameToken() {
        HandoverRig rig;
        failAt(rig, Step::Answer, failure("the connection broke"));
        const JobId job = rig.submit();
        EVENTUALLY(rig.job(job).waitingReason.value_or("").ends_with("the connection broke"));
        // Its folder has been deleted since, but the first try got through.
        failAt(rig, Step::Stage, badInput("no such folder"));
        rig.cluster.print(job, {});
        EVENTUALLY_EQUAL(rig.state(job), "running");
        QCOMPARE(rig.cluster.state().tokensHeard.size(), 1U);
    }

    void aRefusalFailsOnlyWhatWasRefused() {
        HandoverRig rig;
        failAt(rig, Step::Stage, badInput("no such folder"));
        const JobId unstaged = rig.submit();
        EVENTUALLY_EQUAL(rig.job(unstaged).progress.cause.value_or(""), "Cannot start: no such folder");
        failAt(rig, Step::Stage, std::nullopt);

        rig.cluster.hang(Step::Stage);
        const auto jobs = rig.submitSweep(2);
        rig.cluster.change([&](FakeCluster::State& state) { state.refusedRun = jobs[1]; });
        rig.cluster.resume(Step::Stage);
        EVENTUALLY_EQUAL(rig.job(jobs[1]).progress.cause.value_or(""), "Cannot start: over the quota");
        QCOMPARE(rig.state(jobs[0]), "queued");
    }

    void jobsAreUnknownWhileTheClusterIsSilent() {
        HandoverRig rig;
        const JobId job = rig.startRunning();
        failAt(rig, Step::Poll, failure("no route"));
        EVENTUALLY_EQUAL(rig.state(job), "unknown");
        const JobId later = rig.submit();
        rig.awaitPoll();
        QVERIFY(!rig.cluster.has(later));
        failAt(rig, Step::Poll, std::nullopt);
        EVENTUALLY_EQUAL(rig.state(job), "running");
        EVENTUALLY(rig.cluster.has(later));
    }

    void aJobWithNoRecordIsListedAndKilled() {
        HandoverRig rig;
        rig.cluster.change([](FakeCluster::State& state) {
            state.runs["stray"] = {.token = "earlier", .state = JobState::Running};
            state.runs["cleared"] = {.token = "earlier", .state = JobState::Succeeded};
        });
        const JobId stray = foreignJobId("far", "stray");
        EVENTUALLY(rig.others().contains(stray));
        QCOMPARE(rig.others().size(), 1U);
        rig.onLoop([&](Backend& backend) { backend.cancelForeign({stray}, {}, [](const Status&) {}); });
        EVENTUALLY(rig.others()[stray].state == JobState::Killed);
    }

    void aLongLogIsMovedOnce() {
        HandoverRig rig;
        std::string log(40 * mebibyte, '.');
        for (std::size_t place = 0; place < log.size(); place += 1000)
            log.replace(place, 10, fmt::format("{:9}\n", place));
        const JobId job = rig.startRunning(log);
        for (int look = 0; look < 5; ++look)
            QVERIFY(rig.syncLog(job));
        rig.restart();
        rig.cluster.print(job, "end\n");
        rig.cluster.exit(job, 0);

        EVENTUALLY_EQUAL(rig.state(job), "succeeded");
        QVERIFY(rig.log(job).toStdString() == log + "end\n");
        QVERIFY(rig.cluster.state().logBytesServed < 41 * mebibyte);
    }

    void aRotatedLogIsPickedUpAfterARestartToo() {
        HandoverRig rig;
        const JobId job = rig.startRunning("one\ntwo\n");
        QVERIFY(rig.syncLog(job));
        rig.cluster.change([&](FakeCluster::State& state) { state.runs.at(toString(job)).log = "three\nfour\n"; });
        QVERIFY(rig.syncLog(job));
        rig.stop();
        rig.cluster.print(job, "five\n");
        rig.cluster.exit(job, 0);
        rig.restart();

        EVENTUALLY_EQUAL(rig.state(job), "succeeded");
        QCOMPARE(rig.log(job), "one\ntwo\n\n--- The log was rotated on the cluster, so some of it may be missing or "
                               "repeated here. ---\nthree\nfour\nfive\n");
    }
};

PITWALL_SUITE(HandoverTest, unit, threaded)
#include "handover_test.moc"
