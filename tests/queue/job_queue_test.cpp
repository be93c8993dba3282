#include "tests/support/fake_backend.h"
#include "tests/support/queue_rig.h"

#include <QTemporaryDir>

using namespace pitwall;
using namespace pitwall::test;

class JobQueueTest : public QObject {
    Q_OBJECT

    /// A queue with a fake for this machine, and one for a target "far" that has a queue of its own.
    struct Fakes {
        explicit Fakes(const QTemporaryDir& folder, const std::vector<Target>& targets = {{.name = "far"}})
            : rig(folder.path()) {
            auto here = std::make_unique<FakeBackend>(rig.context(), Target{.name = "local"}, false);
            local = here.get();
            const auto openFar = [this](const Target& target) {
                auto there = std::make_unique<FakeBackend>(rig.context(), target, true);
                far = there.get();
                return there;
            };
            rig.open(std::move(here), openFar, targets);
        }
        FakeBackend* local = nullptr;
        FakeBackend* far = nullptr;
        QueueRig rig;
    };

    static JobSpec job(int gpus = 0) {
        JobSpec spec{.command = {"train"}, .directory = "/"};
        spec.resources.gpus = gpus;
        return spec;
    }
    static JobSpec named(const char* name) {
        JobSpec spec = job();
        spec.name = name;
        return spec;
    }
    static JobSpec farJob(int gpus = 0) {
        JobSpec spec = job(gpus);
        spec.target = "far";
        return spec;
    }

private slots:
    void aCardGoesToTheNextJobOnlyWhenTheBackendHasLetItGo() {
        const QTemporaryDir folder;
        Fakes fakes(folder);
        const JobId first = fakes.rig.submit(job(2)).front();
        const JobId second = fakes.rig.submit(job(1)).front();
        QCOMPARE(fakes.local->attempts.at(first).size(), 2);

        fakes.rig.queue.control(JobAction::Kill, {first}, Duration(7));
        QCOMPARE(fakes.local->stopped.at(first), Duration(7));
        QCOMPARE(fakes.rig.state(second), "queued");

        fakes.local->finish(first, JobState::Killed);
        QCOMPARE(fakes.rig.state(first), "killed");
        QCOMPARE(fakes.local->attempts.at(second).size(), 1);
    }

    void aRetryIsAnotherAttemptOfOneJob() {
        const QTemporaryDir folder;
        Fakes fakes(folder);
        JobSpec spec = job();
        spec.retries = 1;
        const JobId id = fakes.rig.submit(spec).front();

        fakes.local->finish(id, JobState::Failed);
        QCOMPARE(fakes.rig.journal.live(id)->detail().progress.attempt, 2);
        QVERIFY(fakes.rig.finishedJobs.empty());

        fakes.local->finish(id, JobState::Failed);
        QCOMPARE(fakes.rig.state(id), "failed");
        QCOMPARE(fakes.rig.endedAttempts, (std::vector{id, id}));
        QCOMPARE(fakes.rig.finishedJobs, std::vector{id});
    }

    void aHandedOverJobTakesNothingHereAndCanBeTakenBack() {
        const QTemporaryDir folder;
        Fakes fakes(folder);
        const JobId id = fakes.rig.submit(farJob(8)).front();
        QCOMPARE(fakes.far->attempts.at(id), DeviceIds());
        QVERIFY(fakes.local->started.empty());

        fakes.rig.queue.progressed(id, JobState::Queued);
        fakes.rig.queue.control(JobAction::Hold, {id}, {});
        QCOMPARE(fakes.far->withdrawn.at(id), true);
        fakes.far->finish(id, JobState::Queued, Ending::Held);
        QCOMPARE(fakes.rig.state(id), "held");

        fakes.rig.queue.control(JobAction::Release, {id}, {});
        QCOMPARE(fakes.far->started, (std::vector{id, id}));
    }

    void theNextEngineAdoptsBeforeItStartsAnything() {
        const QTemporaryDir folder;
        JobId running{}, waiting{}, away{};
        {
            Fakes first(folder);
            running = first.rig.submit(job(2)).front();
            waiting = first.rig.submit(job(1)).front();
            away = first.rig.submit(farJob()).front();
            first.rig.journal.flush();
        }
        Fakes next(folder);
        QVERIFY(runUntil(next.rig.loop, [&] { return !next.rig.queue.devices().empty(); }));
        QCOMPARE(next.local->adopted, std::vector{running});
        QCOMPARE(next.far->adopted, std::vector{away});
        QVERIFY(next.local->started.empty());

        next.local->finish(running, JobState::Succeeded);
        QCOMPARE(next.local->started, std::vector{waiting});
    }

    void theJobsOfAChangedTargetGoToItsSuccessorAndThoseOfARemovedOneAreLost() {
        const QTemporaryDir folder;
        Fakes fakes(folder);
        const JobId id = fakes.rig.submit(farJob()).front();

        fakes.rig.backends.setTargets({{.name = "far", .setup = "module load cuda"}});
        QVERIFY(fakes.far->snapshot().status.target.setup);
        QCOMPARE(fakes.far->started, std::vector{id});

        fakes.rig.backends.setTargets({});
        QVERIFY(runUntil(fakes.rig.loop, [&] { return fakes.rig.state(id) == "lost"; }));
        QVERIFY(!fakes.rig.queue.hasWork());
    }

    void aCheckThatHangsHoldsUpNoOtherSubmission() {
        const QTemporaryDir folder;
        Fakes fakes(folder);
        const auto slow = fakes.rig.startSubmitting({named("slow")});
        QCOMPARE(fakes.rig.submit(job()), std::vector{JobId{1}});
        QVERIFY(!slow->has_value());

        fakes.local->slowChecks.front()();
        QCOMPARE(fakes.rig.await(slow).orThrow().jobs, std::vector{JobId{2}});
    }

    void aRequestThatIsRepeatedDuringItsCheckIsQueuedOnce() {
        const QTemporaryDir folder;
        Fakes fakes(folder);
        const auto first = fakes.rig.startSubmitting({named("slow")}, "token");
        const auto again = fakes.rig.startSubmitting({named("slow")}, "token");
        for (const Task& check : fakes.local->slowChecks)
            check();
        QCOMPARE(fakes.rig.await(first).orThrow().jobs, fakes.rig.await(again).orThrow().jobs);
        QCOMPARE(fakes.rig.queue.unfinishedJobs().size(), 1);
    }

    void oneRefusedSpecRefusesTheRequest() {
        const QTemporaryDir folder;
        Fakes fakes(folder);
        QCOMPARE(fakes.rig.await(fakes.rig.startSubmitting({job(), named("bad")})).error().message,
                 "job 2 of 2: it is bad");
        VERIFY_CONTAINS(fakes.rig.await(fakes.rig.startSubmitting({job(), job(3)})).error().message, "job 2 of 2");
        QVERIFY(fakes.rig.store.unfinishedJobs().empty());
    }

    void aTargetThatGoesDuringACheckGetsNoJob() {
        const QTemporaryDir folder;
        Fakes fakes(folder);
        const auto answer = fakes.rig.startSubmitting({farJob(), named("slow")});
        QVERIFY(runUntil(fakes.rig.loop, [&] { return !fakes.local->slowChecks.empty(); }));
        fakes.rig.backends.setTargets({});
        fakes.local->slowChecks.front()();
        VERIFY_CONTAINS(fakes.rig.await(answer).error().message, "there is no target 'far'");
        QVERIFY(fakes.rig.store.unfinishedJobs().empty());
    }
};

PITWALL_SUITE(JobQueueTest, engine, threaded)
#include "job_queue_test.moc"
