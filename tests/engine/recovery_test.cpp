#include "core/client/client.h"
#include "core/process/process_table.h"
#include "core/protocol/submission_messages.h"
#include "core/store/store.h"
#include "core/system/identity.h"
#include "core/system/unix_socket.h"
#include "tests/support/sandbox.h"

#include <QRandomGenerator>

#include <QVersionNumber>
#include <csignal>

using namespace pitwall;
using namespace pitwall::test;

class RecoveryTest : public QObject {
    Q_OBJECT

    static int supervisorOf(const Sandbox& box, const QString& id) {
        return readProcess(box.job(id)["pid"].toInt()).value().parent;
    }

    /// Leaves job 1 as an engine would that died between storing its intent to start it and telling a supervisor.
    static void leaveIntent(const Sandbox& box, const std::string& boot) {
        box.submit({"--hold", "--shell", "--", "echo ran"});
        box.pitwall({"engine", "stop"});
        Store store(box.paths().database());
        JobRecord job = store.job(JobId{1}).value();
        job.state = JobState::Starting;
        job.editDetail().run =
            AttemptHandle{.supervisorAddress = "@pitwall-" + randomToken(), .token = randomToken(), .bootId = boot};
        store.updateJob(job);
    }

private slots:
    void runningJobsAreAdoptedAndQueuedOnesRunOnce() {
        const Sandbox box("gpu:1");
        const QString running = box.submit({"--gpus", "1", "--shell", "--", box.gate() + "; exit 7"});
        const QString queued = box.submit({"--gpus", "1", "--shell", "--", "echo once >> count"});
        EVENTUALLY_EQUAL(box.state(running), "running");
        box.crashEngine();
        QCOMPARE(box.state(running), "running");
        QCOMPARE(box.state(queued), "queued");
        box.openGate();
        QCOMPARE(box.finished(running)["exit_code"], 7);
        box.finished(queued);
        QCOMPARE(fileContent(box.path("count")), "once\n");
    }

    void theQueueMovesOnAfterACrashWithNobodyAsking() {
        const Sandbox box("gpu:1");
        const QString running = box.submit({"--gpus", "1", "--shell", "--", box.gate() + "; exit 7"});
        box.submit({"--gpus", "1", "--", "touch", "second-ran"});
        EVENTUALLY_EQUAL(box.state(running), "running");
        box.crashEngine();
        box.openGate();
        EVENTUALLY(QFile::exists(box.path("second-ran")));
        QCOMPARE(box.job(running)["exit_code"], 7);
    }

    void aKillOutlivesTheEngine() {
        const Sandbox box;
        const QString id = box.submit({"--", program("unruly"), "ignore-term", "pid"});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 1);
        const auto killer = box.start(program("pitwall"), {"kill", id, "--grace", "1h"});
        EVENTUALLY_EQUAL(box.state(id), "stopping");
        box.crashEngine();
        QCOMPARE(box.state(id), "stopping");
        box.pitwall({"kill", id, "--grace", "0"});
        QVERIFY(killer->waitForFinished(patienceMs));
        QCOMPARE(killer->exitCode(), 0);
        QCOMPARE(box.state(id), "killed");
    }

    void aJobWhoseSupervisorDiesKeepsItsCardUntilItsEnd() {
        const Sandbox box("gpu:1");
        const QString id = box.submit({"--gpus", "1", "--retries", "3", "--shell", "--",
                                       program("unruly") + " orphan setsid pid; " + box.gate()});
        const QString next = box.submit({"--gpus", "1", "--", "true"});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 1);
        const int supervisor = supervisorOf(box, id);
        sendSignal(supervisor, SIGKILL);
        EVENTUALLY(!isRunning(supervisor));
        QCOMPARE(box.device(0)["jobs"].toArray(), QJsonArray{id});
        QCOMPARE(box.state(next), "queued");
        box.openGate();
        const QJsonObject job = box.finished(id);
        if (QVersionNumber::fromString(QSysInfo::kernelVersion()) >= QVersionNumber(6, 15))
            QCOMPARE(job["state"], "succeeded");
        QCOMPARE(job["state"], job["exit_code"] == 0 ? "succeeded" : "lost");
        QVERIFY(!isRunning(box.pidsIn(id).at(0)));
        QCOMPARE(box.finished(next)["state"], "succeeded");
    }

    void aJobThatEndsWithNobodyWatchingIsLost() {
        const Sandbox box;
        const QString id = box.submit({"--retries", "3", "--shell", "--", "echo pid $$; " + box.gate()});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 1);
        const int leader = box.pidsIn(id).at(0);
        const int supervisor = supervisorOf(box, id);
        box.output({"engine", "stop"});
        sendSignal(supervisor, SIGKILL);
        box.openGate();
        EVENTUALLY(!isRunning(leader));
        // A zombie still has its status, and a container's first process may never reap it.
        if (!QTest::qWaitFor([&] { return !QFile::exists(QString("/proc/%1").arg(leader)); }))
            QSKIP("Nothing reaps orphans here.");
        QCOMPARE(box.finished(id)["state"], "lost");
        QVERIFY(box.job(id)["exit_code"].isNull());
    }

    void aTimeLimitOutlivesItsSupervisor() {
        const Sandbox box;
        const QString id =
            box.submit({"--time", "2", "--shell", "--", box.gate() + "; kill -KILL $PPID; exec " + program("unruly")});
        EVENTUALLY(box.job(id)["started_at"].isString());
        box.openGate();
        QCOMPARE(box.finished(id)["cause_kind"], "time_limit");
    }

    void anIntentThatNeverReachedASupervisorRuns() {
        const Sandbox box;
        leaveIntent(box, bootId());
        QCOMPARE(box.finished("1")["state"], "succeeded");
        QCOMPARE(box.log("1"), "ran\n");
    }

    void afterARebootAJobThatMayHaveStartedIsLost() {
        const Sandbox box;
        leaveIntent(box, "an earlier boot");
        QCOMPARE(box.finished("1")["state"], "lost");
        QCOMPARE(box.output({"logs", "1"}), "");
    }

    void aJobThatWasClearedToStartIsLostOnlyAfterAReboot() {
        for (const bool rebooted : {false, true}) {
            const Sandbox box;
            box.submit({"--hold", "--", "true"});
            box.pitwall({"engine", "stop"});
            {
                Store store(box.paths().database());
                JobRecord job = store.job(JobId{1}).value();
                job.state = JobState::Queued;
                job.editDetail().clearedInBoot = rebooted ? "an earlier boot" : bootId();
                store.updateJob(job);
            }
            QCOMPARE(box.finished("1")["state"], rebooted ? "lost" : "succeeded");
        }
    }

    void aStoppedEngineLeavesNoJobClearedToStart() {
        const Sandbox box;
        box.submitAll({"--sweep", "n=1..40", "--max-parallel", "1", "--", "sh", "-c",
                       "[ {n} != 5 ] || { touch reached; " + box.gate() + "; }"});
        EVENTUALLY(QFile::exists(box.path("reached")));
        box.pitwall({"engine", "stop"});
        QVERIFY(std::ranges::none_of(Store(box.paths().database()).unfinishedJobs(),
                                     [](const JobRecord& job) { return job.detail().clearedInBoot.has_value(); }));
    }

    void aNewJobThatHasToWaitIsNotClearedToStart() {
        for (const char* reason : {"--gpus", "--after"}) {
            const Sandbox box("gpu:1");
            box.submit({"--gpus", "1", "--shell", "--", box.gate()});
            QCOMPARE(box.state(box.submit({reason, "1", "--", "true"})), "queued");
            box.crashEngine();
            QVERIFY(!Store(box.paths().database()).job(JobId{2}).value().detail().clearedInBoot);
        }
    }

    void anEngineStartedByAJobIsNotItsStraggler() {
        const Sandbox box("gpu:2");
        const QString inner = program("pitwall") + " run --gpus 1 --shell -- '" + box.gate("inner") + "'";
        const QString outer = box.submit({"--shell", "--", box.gate() + "; " + inner + "; touch submitted"});
        EVENTUALLY_EQUAL(box.state(outer), "running");
        box.pitwall({"engine", "stop"});
        box.openGate();
        EVENTUALLY(QFile::exists(box.path("submitted")));
        QCOMPARE(box.finished(outer)["state"], "succeeded");
        box.openGate("inner");
        QCOMPARE(box.finished("2")["state"], "succeeded");
    }

    void everyJobRunsOnceThroughRandomCrashes() {
        const Sandbox box("gpu:2");
        // mkdir fails if another job has the card.
        const QString script =
            "mkdir card$CUDA_VISIBLE_DEVICES && echo {n} >> ran && sleep 0.01 && rmdir card$CUDA_VISIBLE_DEVICES";
        const auto submitter = box.start(
            program("pitwall"), {"run", "--wait", "--gpus", "1", "--sweep", "n=1..120", "--shell", "--", script});
        QRandomGenerator random(1);
        for (int crashes = 0; !submitter->waitForFinished(crashes < 15 ? random.bounded(1, 40) : patienceMs);
             ++crashes) {
            QVERIFY(crashes < 15);
            if (const int engine = box.enginePid(); engine > 1)
                sendSignal(engine, SIGKILL);
        }
        QVERIFY2(submitter->exitCode() == 0, submitter->readAllStandardError());
        const QList<QByteArray> ran = fileContent(box.path("ran")).trimmed().split('\n');
        QCOMPARE(ran.size(), 120);
        QCOMPARE(QSet(ran.begin(), ran.end()).size(), 120);
    }

    void stoppingLeavesWaitsForOrKillsJobs() {
        const Sandbox box;
        QVERIFY(!box.engineIsRunning());
        QVERIFY(!QFile::exists(box.path("state")));
        const QString id = box.submit({"--shell", "--", "echo pid $$; " + box.gate()});
        EVENTUALLY_EQUAL(box.pidsIn(id).size(), 1);
        const int pid = box.pidsIn(id).at(0);
        QCOMPARE(box.pitwall({"engine", "stop"}).status, 0);
        QVERIFY(!box.engineIsRunning());
        QVERIFY(isRunning(pid));

        const auto stopper = box.start(program("pitwall"), {"engine", "stop", "--wait"});
        EVENTUALLY(box.enginePid() != 0);
        box.openGate();
        QVERIFY(stopper->waitForFinished(patienceMs));
        QVERIFY(!QFile::exists(QString("/proc/%1").arg(pid)));
        QCOMPARE(box.state(id), "succeeded");

        const QString victim = box.submit({"--", program("unruly"), "pid"});
        const auto follower = box.start(program("pitwall"), {"logs", "--follow", victim});
        QVERIFY(follower->waitForReadyRead(patienceMs));
        box.pitwall({"engine", "stop"});
        QVERIFY(follower->waitForFinished(patienceMs));
        VERIFY_CONTAINS(follower->readAllStandardError(), "engine was stopped");
        QCOMPARE(box.pitwall({"engine", "stop", "--kill"}).status, 0);
        QCOMPARE(box.state(victim), "killed");
    }

    void clientsThatRaceShareOneEngine() {
        const Sandbox box;
        std::vector<std::unique_ptr<QProcess>> clients(50);
        for (auto& client : clients)
            client = box.start(program("pitwall"), {"run", "--", "true"});
        for (const auto& client : clients) {
            QVERIFY(client->waitForFinished(patienceMs));
            QCOMPARE(client->exitCode(), 0);
        }
        QCOMPARE(box.list("jobs").size(), 50);
    }

    void aSubmitThatIsSentTwiceQueuesOnce() {
        const Sandbox box;
        box.pitwall({"jobs"});
        Client client(box.paths());
        const SubmitRequest request{"token", {{.command = {"/bin/true"}, .directory = "/"}}};
        QCOMPARE(client.call(request).orThrow().jobs, client.call(request).orThrow().jobs);
        QCOMPARE(box.list("jobs").size(), 1);
    }

    void refusesOtherProtocolsAndMalformedRequests() {
        const Sandbox box;
        box.pitwall({"jobs"});
        const auto answerTo = [&](const std::string& text) {
            const Fd socket = connectTo(box.paths().socket);
            sendAll(socket.get(), text);
            return FrameReader().read(socket.get()).value_or(Frame()).body;
        };
        VERIFY_CONTAINS(answerTo("hello {\"protocol\": 3}\nlist {}\n"), "speaks protocol 2, not 3");
        VERIFY_CONTAINS(answerTo("list {}\n"), "begin with hello");
        VERIFY_CONTAINS(answerTo("hello {}\nsubmit {\"specs\": 1}\n"), "expected a list");
        VERIFY_CONTAINS(answerTo("hello {}\n\xff\n"), "no request");
    }
};

PITWALL_SUITE(RecoveryTest, engine)
#include "recovery_test.moc"
