#include "tests/support/sandbox.h"

using namespace pitwall;
using namespace pitwall::test;

class EditTest : public QObject {
    Q_OBJECT

    /// It holds the one card until the gate is opened.
    static QString block(const Sandbox& box) {
        const QString id = box.submit({"--gpus", "1", "--shell", "--", box.gate()});
        [&] { EVENTUALLY_EQUAL(box.state(id), "running"); }();
        return id;
    }

    static QString refusal(const Sandbox& box, const QStringList& arguments) {
        const Outcome outcome = box.pitwall(QStringList("edit") + arguments);
        return QString("%1 %2").arg(outcome.status).arg(outcome.err);
    }

private slots:
    void aWaitingJobKeepsItsIdAndAllThatIsNotNamed() {
        const Sandbox box("gpu:1");
        const QString first = block(box);
        const QString id =
            box.submit({"--gpus", "1", "--env", "A=1", "--retries", "2", "--after", first, "--", "false"});
        box.output({"edit", id, "--priority", "3", "--time", "1h", "--env", "B=2", "--shell", "--", "echo $A$B"});
        box.crashEngine();
        QCOMPARE(box.job(id)["after"], QJsonArray{first});
        box.openGate();
        const QJsonObject job = box.finished(id);
        QCOMPARE(box.log(id), "12\n");
        QCOMPARE(job["priority"], 3);
        QCOMPARE(job["time_limit_s"], 3600);
        QCOMPARE(job["retries"], 2);
        QCOMPARE(job["gpus"], 1);
        QCOMPARE(box.list("jobs").size(), 2);
        QCOMPARE(box.json({"jobs", "--match", "echo"}).array().size(), 1);
    }

    void aJobFilesDelayHoldsUnlessAFlagReplacesIt() {
        const Sandbox box;
        writeFile(box.path("job.json"), R"({"command": ["true"], "begin": "8h"})");
        VERIFY_CONTAINS(box.field(box.submit({"--file", "job.json"}), "waiting_reason"), "Begins at");
        QCOMPARE(box.finished(box.submit({"--file", "job.json", "--begin", "now"}))["state"], "succeeded");
    }

    void aRunThatIsGivingWayTakesItsSweepsNewLimits() {
        const Sandbox box;
        const QStringList ids = box.submitAll({"--sweep", "n=1..2", "--max-parallel", "1", "--grace", "1h", "--shell",
                                               "--", "trap '' TERM; echo up; " + box.gate()});
        EVENTUALLY_EQUAL(box.log(ids[0]), "up\n");
        box.output({"requeue", ids[0]});
        box.output({"edit", "s1", "--time", "2h"});
        QCOMPARE(box.job(ids[0])["time_limit_s"], 7200);
        box.openGate();
        QCOMPARE(box.finished(ids[0])["attempt"], 2);
    }

    void aSweepsRunsShowWhatEachRanWith() {
        const Sandbox box("gpu:4");
        const QStringList ids = box.submitAll({"--gpus", "1", "--max-parallel", "1", "--sweep", "n=1..4", "--shell",
                                               "--", "echo old {n}; " + box.gate()});
        EVENTUALLY_EQUAL(box.log(ids[0]), "old 1\n");
        box.output({"edit", ids[3], "--param", "n=9"});
        const QJsonDocument edited = box.json({"edit", "s1", "--time", "1h", "--cpu", "0.1"});
        QCOMPARE(edited["changed"], 3);
        QCOMPARE(edited["started"], 1);
        QCOMPARE(box.job(ids[0])["time_limit_s"], 3600);
        box.output({"edit", "s1", "--max-parallel", "2", "--shell", "--", "echo new {n}; " + box.gate()});
        EVENTUALLY_EQUAL(box.log(ids[1]), "new 2\n");
        VERIFY_CONTAINS(box.field(ids[2], "waiting_reason"), "2 at a time");
        box.crashEngine();
        box.openGate();
        box.output({"wait", "s1"});
        QCOMPARE(box.log(ids[3]), "new 9\n");
        VERIFY_CONTAINS(box.job(ids[0])["command"][0].toString(), "old 1");
        QVERIFY(box.job(ids[0])["requests"]["cpu"].isNull());
        const QStringList again = textOf(box.output({"rerun", "s1", "--wait"})).split('\n', Qt::SkipEmptyParts);
        QCOMPARE(again.size(), 4);
        QCOMPARE(box.field(again[0], "sweep"), box.field(again[3], "sweep"));
        // The sweep's edits count, and those of a single run do not.
        QCOMPARE(box.log(again[0]) + box.log(again[3]), "new 1\nnew 4\n");
        box.output({"clear", "s1"});
        QCOMPARE(box.list("jobs").size(), 4);
    }

    void itIsCheckedLikeASubmissionAndThenChangesNothing() {
        const Sandbox box("gpu:1");
        const QString running = block(box);
        const QString failed = box.submit({"--", "false"});
        const QString parent = box.submit({"--gpus", "1", "--", "true"});
        const QString child = box.submit({"--after", parent, "--", "true"});
        box.finished(failed);
        VERIFY_CONTAINS(refusal(box, {parent, "--gpus", "2"}), "2 pitwall: --gpus: the job needs 2 GPUs");
        VERIFY_CONTAINS(refusal(box, {parent, "--", "no-such-program"}), "was not found on the PATH");
        VERIFY_CONTAINS(refusal(box, {parent, "--on", "nowhere"}), "no target 'nowhere'");
        VERIFY_CONTAINS(refusal(box, {parent, "--after", child}), "wait for itself");
        VERIFY_CONTAINS(refusal(box, {parent, "--after", failed}), "would be skipped");
        VERIFY_CONTAINS(refusal(box, {parent, "--sweep", "n=1..3"}), "how many runs");
        VERIFY_CONTAINS(refusal(box, {parent, "--begin", "soon"}), "2 pitwall: --begin: 'soon' is not");
        VERIFY_CONTAINS(refusal(box, {parent}), "2 pitwall: say what is to change");
        VERIFY_CONTAINS(refusal(box, {parent, running, "--retries", "1", "--star"}), "1 pitwall: Job 1 has started");
        VERIFY_CONTAINS(refusal(box, {parent, failed, "--retries", "1"}), "has finished");
        QCOMPARE(box.job(parent)["retries"], 0);
        QCOMPARE(box.job(parent)["starred"], false);
        box.openGate();
        QCOMPARE(box.finished(child)["state"], "succeeded");
    }

    void anOlderJobCanWaitForANewerOneAndBeFreedAgain() {
        const Sandbox box;
        const QString older = box.submit({"--hold", "--", "true"});
        const QString freed = box.submit({"--hold", "--", "true"});
        const QString newer = box.submit({"--shell", "--", box.gate() + "; false"});
        box.output({"edit", older, freed, "--after", newer});
        box.output({"release", older, freed});
        box.output({"edit", freed, "--after", ""});
        QCOMPARE(box.finished(freed)["state"], "succeeded");
        box.crashEngine();
        box.openGate();
        QCOMPARE(box.finished(older)["state"], "skipped");
    }

    void anEditWinsItsRaceWithTheStartOrIsRefused() {
        const Sandbox box;
        for (int round = 0; round < 12; ++round) {
            const QString id = box.submit({"--hold", "--", "echo", "old"});
            const auto edit = box.start(program("pitwall"), {"edit", id, "--", "echo", "new"});
            box.output({"release", id});
            QVERIFY(edit->waitForFinished(patienceMs));
            box.finished(id);
            QCOMPARE(box.log(id), edit->exitCode() == 0 ? "new\n" : "old\n");
        }
    }

    void aJobMovedToTheFrontGoesNext() {
        const Sandbox box("gpu:1");
        block(box);
        const QStringList options{"--gpus", "1", "--shell", "--", "echo $PITWALL_JOB_ID >>order"};
        box.submit(QStringList{"--priority", "5"} + options);
        const QStringList runs = box.submitAll(QStringList{"--sweep", "n=1..3"} + options);
        box.output({"edit", runs[0], "--front"});
        box.output({"edit", runs[1], runs[2], "--front"});
        box.output({"edit", runs[0], "--time", "1h"});
        VERIFY_CONTAINS(refusal(box, {runs[0], "--max-parallel", "2"}), "edit the sweep, s3");
        VERIFY_CONTAINS(refusal(box, {runs[0], "--hold"}), "no option --hold");
        box.crashEngine();
        box.openGate();
        box.output({"wait"});
        QCOMPARE(fileContent(box.path("order")), "4\n5\n3\n2\n");
    }

    void aLimitThatHasStruckCannotBeRaised() {
        const Sandbox box;
        const QStringList ids = box.submitAll({"--sweep", "n=1..2", "--max-parallel", "1", "--time", "2s", "--grace",
                                               "1h", "--shell", "--", "trap '' TERM; " + box.gate()});
        EVENTUALLY_EQUAL(box.state(ids[0]), "stopping");
        VERIFY_CONTAINS(refusal(box, {ids[0], "--time", "1h"}), "already being stopped");
        box.output({"edit", "s1", "--time", "1h"});
        box.openGate();
        VERIFY_CONTAINS(box.finished(ids[0])["cause"].toString(), "raised too late");
    }

    void aRunningJobsLimitMovesEitherWay() {
        const Sandbox box;
        const QString extended = box.submit({"--time", "6s", "--cpu", "0.1", "--shell", "--", box.gate()});
        box.output({"edit", extended, "--time", "1h"});
        const QString shortened = box.submit({"--cpu", "0.1", "--shell", "--", box.gate()});
        EVENTUALLY_EQUAL(box.state(shortened), "running");
        box.output({"edit", shortened, "--time", "7s"});
        box.crashEngine();
        const QJsonObject ended = box.finished(shortened);
        QCOMPARE(ended["cause_kind"], "time_limit");
        VERIFY_CONTAINS(ended["cause"].toString(), "7s");
        QCOMPARE(box.state(extended), "running");
        VERIFY_CONTAINS(refusal(box, {extended, "--time", "1s"}), "has run for");
    }

    void anyJobOrSweepCanBeRenamedStarredAndNoted() {
        const Sandbox box;
        const QString single = box.submit({"--wait", "--", "true"});
        const QStringList runs = box.submitAll({"--wait", "--sweep", "lr=1,2,3", "--", "true"});
        box.output({"edit", single, "--name", "baseline", "--note", "for table 2"});
        box.output({"edit", "s2", "--name", "rates {lr}", "--star"});
        box.output({"edit", runs[1], "--name", "best", "--unstar"});
        box.crashEngine();
        QCOMPARE(box.field(single, "note"), "for table 2");
        QCOMPARE(box.field(runs[0], "name"), "rates 1");
        QCOMPARE(box.field(runs[1], "label"), "best");
        QCOMPARE(box.json({"jobs", "--starred"}).array().size(), 2);
        QCOMPARE(box.json({"jobs", "--match", "baseline table"}).array().size(), 1);
        QCOMPARE(box.json({"jobs", "--match", "rates"}).array().size(), 2);
        box.output({"edit", single, "--name", "", "--note", ""});
        QCOMPARE(box.field(single, "name"), "true");
        QVERIFY(box.job(single)["note"].isNull());
    }

    void aDelayedJobWaitsUntilItsTime() {
        const Sandbox box;
        const QString id = box.submit({"--begin", "1d", "--", "true"});
        VERIFY_CONTAINS(box.field(id, "waiting_reason"), "Begins at");
        box.output({"edit", id, "--begin", "1s"});
        const QJsonObject job = box.finished(id);
        QVERIFY(job["started_at"].toString() >= job["begin_at"].toString());
    }
};

PITWALL_SUITE(EditTest, engine)
#include "edit_test.moc"
