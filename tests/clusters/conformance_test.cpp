#include "core/protocol/machine_messages.h"
#include "core/protocol/submission_messages.h"
#include "core/targets/cluster/driver.h"
#include "core/targets/registry/target_types.h"
#include "tests/clusters/cluster_rig.h"
#include "tests/support/event_writer.h"

using namespace pitwall;
using namespace pitwall::test;

/// What holds on every kind of target.
class ConformanceTest : public QObject {
    Q_OBJECT

    std::optional<ClusterRig> m_rig;

    /// A job that holds all four GPUs of the one node that has so many.
    QString fillTheGpus() {
        const QString id = m_rig->launchScript("echo holding; " + m_rig->gate(), {"--gpus", "4"});
        [&] { EVENTUALLY_EQUAL(m_rig->log(id), "holding\n"); }();
        return id;
    }

private slots:
    void init() { m_rig.emplace().addTarget(); }
    void cleanup() { m_rig.reset(); }

    void aJobRunsAndGivesItsLogAndExitCode() {
        m_rig->environment.insert("PRIVATE", "stays here");
        const QString good =
            m_rig->launchScript("echo $PITWALL_JOB_ID $GIVEN; pwd; echo ${PRIVATE:-unset}", {"--env", "GIVEN=yes"});
        const QString bad = m_rig->launchScript("echo \"ModuleNotFoundError: No module named 'x'\" >&2; exit 3");

        QCOMPARE(m_rig->finished(good)["state"], "succeeded");
        QCOMPARE(m_rig->field(good, "exit_code"), "0");
        QCOMPARE(m_rig->log(good), QString("%1 yes\n%2\n%3\n")
                                       .arg(good, m_rig->path(), m_rig->engine == "local" ? "stays here" : "unset")
                                       .toUtf8());
        const QJsonObject failed = m_rig->finished(bad);
        QCOMPARE(failed["state"], "failed");
        QCOMPARE(failed["exit_code"], 3);
        QCOMPARE(failed["cause_kind"], "missing_module");
    }

    void metricsComeWhileAJobRunsAndCanStopIt() {
        const QString id = m_rig->launchScript("echo step 1/9 loss 0.5; " + m_rig->gate("first") +
                                                   "; echo step 2/9 loss nan; " + m_rig->gate(),
                                               {"--minimize", "loss", "--early-stop"});
        EVENTUALLY_EQUAL(m_rig->findIn("jobs", "id", id)["metrics"]["loss"], 0.5);
        m_rig->openGate("first");
        QCOMPARE(m_rig->finished(id)["cause_kind"], "early_stop");
        QCOMPARE(m_rig->json({"metrics", id})["loss"].toArray().size(), 2);
    }

    void frozenCodeTravelsAndEventFilesComeBack() {
        writeFile(m_rig->path("p/record"), QByteArray::fromStdString(scalarRecord("loss", 3, 0.5)));
        m_rig->shell("cd p; mkdir data sub; git init -q; echo data/ >.gitignore; echo rows >data/train; echo 'echo "
                     "one' >sub/run.sh; git add .");
        const QStringList options{"--freeze", "--hold", "--cwd", m_rig->path("p/sub"), "--events-dir", "runs"};
        const bool isRay = m_rig->engine == "ray";
        if (isRay) {
            VERIFY_CONTAINS(
                m_rig->pitwall(QStringList("run") + m_rig->onTarget(options + QStringList{"--", "true"})).err,
                "--copy");
            m_rig->output({"target", "set", "far", "--copy"});
        }
        const QString id = m_rig->launchScript(
            isRay ? "sh run.sh" : "sh run.sh; cat ../data/train; mkdir runs; cp ../record runs/tfevents", options);
        m_rig->shell("echo 'echo two' >p/sub/run.sh");
        m_rig->output({"release", id});
        QCOMPARE(m_rig->finished(id)["metrics"]["loss"],
                 isRay || m_rig->engine == "kubernetes" ? QJsonValue(QJsonValue::Undefined) : QJsonValue(0.5));
        QCOMPARE(m_rig->log(id), isRay ? "one\n" : "one\nrows\n");
    }

    void aJobThatWaitsThereCanBeEdited() {
        const QString running = fillTheGpus();
        const QString id = m_rig->launchScript("echo old", {"--gpus", "4", "--time", "1h"});
        const bool keepsPlace = m_rig->engine == "ssh" || m_rig->engine == "slurm";
        if (keepsPlace || m_rig->engine == "kubernetes")
            EVENTUALLY(!m_rig->job(id)["id_on_target"].isNull());
        const QString place = m_rig->field(id, "id_on_target");
        m_rig->output({"edit", id, "--time", "30m"});
        if (keepsPlace) {
            m_rig->output({"edit", id, "--priority", "-3"});
            QCOMPARE(m_rig->field(id, "id_on_target"), place);
        }
        if (m_rig->engine == "slurm")
            QCOMPARE(m_rig->native("squeue -h -o '%l %y' -j " + place), "30:00 3");
        m_rig->output({"edit", id, "--", "sh", "-c", "echo new"});

        const Outcome limited = m_rig->pitwall({"edit", running, "--time", "2h"});
        QVERIFY2((limited.status == 0) == (keepsPlace || m_rig->engine == "local"), limited.err);
        QCOMPARE(m_rig->job(running)["time_limit_s"].toInt(), limited.status == 0 ? 7200 : 0);
        m_rig->openGate();
        QCOMPARE(m_rig->finished(id)["attempt"], 1);
        QCOMPARE(m_rig->log(id), "new\n");
    }

    void aRequeuedJobResumesWithItsArguments() {
        writeFile(m_rig->path("fit.sh"), "echo \"got $*\"; [ $# -gt 0 ] || exec sleep 999; [ $PITWALL_ATTEMPT = 3 ]");
        const QString id = m_rig->launch({"--retries", "1", "--resume-args", "--resume 'a b'", "--", "sh", "fit.sh"});
        EVENTUALLY_EQUAL(m_rig->log(id), "got \n");
        EVENTUALLY_EQUAL(m_rig->state(id), "running");
        m_rig->output({"requeue", id, "--grace", "1s"});
        EVENTUALLY(m_rig->job(id)["attempt"].toInt() > 1);
        const QJsonObject job = m_rig->finished(id);
        QCOMPARE(job["state"], "succeeded");
        QCOMPARE(job["preemptions"], 1);
        QCOMPARE(m_rig->log(id).count("got --resume a b\n"), 2);
    }

    void shellSyntaxStaysText() {
        const QString text =
            "a b;'c' \"d\" $(touch pwned) `id` $HOME $$ ${HOME} $(PITWALL_JOB_ID) \\ !x %j * é\n#SBATCH --hold";
        const QString id = m_rig->launch({"--name", text, "--env", "V=" + text, "--param", "p=" + text, "--", "sh",
                                          "-c", R"(printf '[%s]' "$0" "$1" "$V" "$2")", text, "{p}", ""});

        QCOMPARE(m_rig->finished(id)["state"], "succeeded");
        QCOMPARE(m_rig->log(id), QString("[%1][%1][%1][]").arg(text).toUtf8());
        QVERIFY(!QFile::exists(m_rig->path("pwned")));
    }

    void aScriptsStatusAndLogAreTrue() {
        const QString background = m_rig->launch({"--shell", "--", "echo a; (sleep 2; echo b >/dev/stderr; exit 3) &"});
        const QString piped = m_rig->launch({"--shell", "--", "(exit 4) | tee /dev/null"});
        const QString leaving = m_rig->launch({"--shell", "--", "sleep 300 & true"});
        QCOMPARE(m_rig->finished(background)["exit_code"], 3);
        QCOMPARE(m_rig->log(background), "a\nb\n");
        // The test's image has no bash.
        QCOMPARE(m_rig->finished(piped)["exit_code"], m_rig->engine == "kubernetes" ? 0 : 4);
        QCOMPARE(m_rig->finished(leaving)["state"], "succeeded");
        if (m_rig->engine != "kubernetes" && m_rig->engine != "ray")
            VERIFY_CONTAINS(m_rig->field(leaving, "warning"), "left running");
    }

    void aJobsOwnWayOfStoppingIsHonouredOrRefused() {
        const QStringList options{"--stop-signal", "USR2", "--grace", "1h"};
        if (m_rig->engine != "local" && m_rig->engine != "ssh") {
            VERIFY_CONTAINS(
                m_rig->pitwall(QStringList{"run"} + m_rig->onTarget(options) + QStringList{"--", "true"}).err,
                "cannot honour");
            return;
        }
        const QString id = m_rig->launchScript(
            "trap 'echo noted' USR1; trap 'echo saved; exit' USR2; echo ready; " + m_rig->gate(), options);
        EVENTUALLY(m_rig->log(id) == "ready\n" && m_rig->state(id) == "running");
        m_rig->output({"signal", id, "USR1"});
        EVENTUALLY(m_rig->log(id).contains("noted"));
        m_rig->output({"kill", id});
        VERIFY_CONTAINS(m_rig->log(id), "saved");
    }

    void jobsAreKilledWhileWaitingAndWhileRunning() {
        const QString running = fillTheGpus();
        EVENTUALLY_EQUAL(m_rig->job(running)["devices"].toArray().size(), 4);
        EVENTUALLY(!m_rig->findIn("devices", "jobs", QJsonArray{running}).isEmpty());
        const QString waiting = m_rig->launchScript("touch ran", {"--gpus", "4"});
        EVENTUALLY(m_rig->field(waiting, "waiting_reason")
                       .contains(QRegularExpression("Needs 4|Resources|Insufficient|resources")));
        QCOMPARE(m_rig->state(waiting), "queued");

        QCOMPARE(m_rig->pitwall({"kill", waiting}).status, 0);
        QCOMPARE(m_rig->state(waiting), "killed");
        QCOMPARE(m_rig->pitwall({"kill", running, "--grace", "1"}).status, 0);
        QCOMPARE(m_rig->state(running), "killed");
        VERIFY_CONTAINS(m_rig->log(running), "holding\n");

        QCOMPARE(m_rig->finished(m_rig->launchScript("true", {"--gpus", "4"}))["state"], "succeeded");
        QVERIFY(!QFile::exists(m_rig->path("ran")));
    }

    void aWaitingJobIsHeldAndReleased() {
        fillTheGpus();
        const QString id = m_rig->launchScript("echo ran >>runs", {"--gpus", "4"});
        EVENTUALLY(m_rig->field(id, "waiting_reason")
                       .contains(QRegularExpression("Needs 4|Resources|Insufficient|resources")));
        m_rig->pitwall({"hold", id});
        EVENTUALLY_EQUAL(m_rig->state(id), "held");

        m_rig->openGate();
        m_rig->pitwall({"release", id});
        QCOMPARE(m_rig->finished(id)["state"], "succeeded");
        QCOMPARE(fileContent(m_rig->path("runs")), "ran\n");
    }

    void aJobOutlivesTheEngine() {
        const QString id =
            m_rig->launchScript("echo ran >>runs; echo before; " + m_rig->gate() + "; echo after; exit 7");
        EVENTUALLY_EQUAL(m_rig->log(id), "before\n");
        m_rig->crashEngine();
        EVENTUALLY_EQUAL(m_rig->state(id), "running");
        m_rig->crashEngine();
        m_rig->openGate();

        QCOMPARE(m_rig->finished(id)["exit_code"], 7);
        QCOMPARE(m_rig->log(id), "before\nafter\n");
        QCOMPARE(fileContent(m_rig->path("runs")), "ran\n");
    }

    void aCutConnectionMeansUnknownUntilItIsRestored() {
        const QString id = m_rig->launchScript("echo before; " + m_rig->gate() + "; echo after; touch ended; exit 5");
        EVENTUALLY_EQUAL(m_rig->log(id), "before\n");
        m_rig->cut();
        const bool isRemote = m_rig->engine != "local";
        EVENTUALLY_EQUAL(m_rig->state(id), isRemote ? "unknown" : "running");
        QVERIFY(!isRemote || m_rig->findIn("devices", "target", "far")["health"] == "unknown");

        const QString meanwhile = m_rig->launchScript("echo ran >>runs");
        QCOMPARE(m_rig->finished(m_rig->submit({"--", "true"}))["state"], "succeeded");
        m_rig->openGate();
        EVENTUALLY(QFile::exists(m_rig->path("ended")));
        QVERIFY(!isRemote || m_rig->state(id) == "unknown");

        m_rig->restore();
        QCOMPARE(m_rig->finished(id)["exit_code"], 5);
        QCOMPARE(m_rig->log(id), "before\nafter\n");
        QCOMPARE(m_rig->finished(meanwhile)["state"], "succeeded");
        QCOMPARE(fileContent(m_rig->path("runs")), "ran\n");
    }

    void aLogOfSeveralChunksArrivesWhole() {
        const QString lines = "awk 'BEGIN { for (n = %1; n < %2; n++) printf \"%-999d\\n\", n }'";
        const auto script = [&](int first, int end) {
            return QString(lines).replace("%1", QString::number(first)).replace("%2", QString::number(end));
        };
        const QString id = m_rig->launchScript(script(0, 4500) + "; " + m_rig->gate("first") + "; " +
                                               script(4500, 4600) + "; " + m_rig->gate() + "; " + script(4600, 9000));
        const auto copy = [&] { return fileContent(m_rig->field(id, "log_path")); };
        const auto copiedSize = [&] { return m_rig->pitwall({"logs", id, "--tail", "1"}), copy().size(); };
        EVENTUALLY_EQUAL(copiedSize(), 4'500'000);
        m_rig->crashEngine();
        m_rig->openGate("first");
        EVENTUALLY_EQUAL(copiedSize(), 4'600'000);
        m_rig->openGate();
        QCOMPARE(m_rig->finished(id)["state"], "succeeded");
        QVERIFY(copy().trimmed() == m_rig->native(script(0, 9000)));
    }

    void aJobWhoseRecordWasDroppedIsListedAndKilled() {
        if (m_rig->engine == "local")
            QSKIP("This machine cannot be removed");
        const QString id = fillTheGpus();
        m_rig->output({"target", "remove", "far", "--force"});
        m_rig->addTarget();
        QCOMPARE(m_rig->finished(id)["state"], "lost");
        EVENTUALLY(!m_rig->findIn("jobs", "state", "running").isEmpty());
        const QJsonObject stray = m_rig->findIn("jobs", "state", "running");
        QCOMPARE(stray["id_on_target"], m_rig->field(id, "id_on_target"));
        QCOMPARE(stray["own"], true);
        QCOMPARE(m_rig->log(stray["id"].toString()), "holding\n");
        m_rig->output({"kill", stray["id"].toString(), "--grace", "1"});
        QCOMPARE(m_rig->finished(m_rig->launchScript("true", {"--gpus", "4"}))["state"], "succeeded");
    }

    void aRepeatedSubmissionRunsOnce() {
        const JobSpec spec{.command = {"sh", "-c", "echo ran >>runs"}, .directory = m_rig->path().toStdString()};
        Client client(m_rig->paths());
        if (m_rig->engine == "local") {
            const SubmitRequest request{"token", {spec}, {m_rig->variables()}};
            QVERIFY(client.call(request)->jobs == client.call(request)->jobs);
            m_rig->pitwall({"wait"});
        } else {
            const Target target = client.call(MachineRequest{})->settings.targets.front();
            const auto context = contextFor(target, m_rig->paths(), m_rig->variables(), {});
            const auto open = [&] { return targetType(target.kind).open(context); };
            const RemoteBatch submission{
                context.origin() + "-repeated", specOn(targetType(target.kind), target, spec, {}, {}), {{JobId{99}}}};
            QVERIFY(!open()->find(submission));
            const auto ids = open()->submit(submission, {}).ids;
            QCOMPARE(open()->submit(submission, {}).ids, ids);
            QVERIFY(open()->find(submission) == ids);
            const auto cluster = open();
            EVENTUALLY(cluster->poll({{submission.token, 0, ids.front()}}, false).ours.front().state ==
                       JobState::Succeeded);
            QCOMPARE(cluster->submit(submission, {}).ids, ids);
        }
        QCOMPARE(fileContent(m_rig->path("runs")), "ran\n");
    }

    void sweepsDependenciesAndRetriesWork() {
        const QStringList runs =
            m_rig->submitAll(m_rig->onTarget({"--sweep", "n=1..3", "--max-parallel", "1", "--env", "N=is {n}",
                                              "--shell", "--", "mkdir alone && echo {n} $N && rmdir alone"}));
        const QString retried = m_rig->launchScript("echo try $PITWALL_ATTEMPT; [ $PITWALL_ATTEMPT = 2 ]",
                                                    {"--retries", "1", "--after", "s1"});
        const QString child = m_rig->submit({"--after", retried, "--", "true"});

        QTRY_COMPARE_WITH_TIMEOUT(m_rig->state(child), "succeeded", 3 * patienceMs);
        QCOMPARE(m_rig->pitwall({"wait"}).status, 0);
        QCOMPARE(m_rig->log(runs.value(2)), "3 is 3\n");
        // Slurm adds a line of its own when it requeues.
        QCOMPARE(textOf(m_rig->log(retried)).remove(QRegularExpression("slurmstepd.*\n")),
                 "try 1\n\n--- attempt 2 ---\ntry 2\n");
        QCOMPARE(m_rig->job(retried)["attempts"].toArray().size(), 2);
    }

    void aBatchScriptBecomesTheMatchingSweep() {
        writeFile(m_rig->path("own.sh"), "#!/bin/sh\n#SBATCH --array=2-4:2 --qos=normal\nsrun -N 1 echo task "
                                         "$SLURM_ARRAY_TASK_ID of $SLURM_ARRAY_TASK_COUNT\n");
        const Outcome run = m_rig->pitwall(QStringList{"run", "--wait"} + m_rig->onTarget({"--script", "own.sh"}));
        QVERIFY2(run.status == 0, run.err);
        QCOMPARE(m_rig->log("2"), "task 4 of 2\n");
        QCOMPARE(run.err.contains("line 2 (--qos=normal)"), m_rig->engine != "slurm");
    }

    void aSweepHaltsWhenItsFirstRunsFail() {
        const QStringList runs =
            m_rig->submitAll(m_rig->onTarget({"--sweep", "n=1..8", "--gpus", "4", "--halt-after", "1", "--", "sh", "-c",
                                              "[ -e failed ] && { " + m_rig->gate() + "; }; touch failed; exit 1"}));
        EVENTUALLY(m_rig->list("jobs").toVariantList().size() >= 8 &&
                   !m_rig->findIn("jobs", "state", "held").isEmpty());
        m_rig->openGate();
        QCOMPARE(m_rig->pitwall({"wait", "s1"}).status, 1);
        VERIFY_CONTAINS(m_rig->findIn("jobs", "state", "held")["waiting_reason"].toString(), "halted");
    }

    void aJobIsBenchmarked() {
        const Outcome outcome = m_rig->pitwall(QStringList{"bench", "job", "--rounds", "2", "--output", "report.json"} +
                                               m_rig->onTarget({"--", "sleep", "0.1"}));
        QVERIFY2(outcome.status == 0, outcome.err);
        const QJsonDocument report = QJsonDocument::fromJson(fileContent(m_rig->path("report.json")));
        QCOMPARE(report["rounds"].toArray().size(), 2);
        QCOMPARE(report["host"]["name"], m_rig->engine == "local" ? "box" : "far");
    }

    void anOptionThatItCannotHonourIsRefused() {
        const QString option = m_rig->engine == "slurm" ? "--namespace" : "--partition";
        const Outcome outcome = m_rig->pitwall(QStringList("run") + m_rig->onTarget({option, "x", "--", "true"}));
        QCOMPARE(outcome.status, 2);
        VERIFY_CONTAINS(outcome.err, option + ": ");
        VERIFY_CONTAINS(outcome.err, "cannot honour");
    }
};

PITWALL_SUITE(ConformanceTest, engine, cluster)
#include "conformance_test.moc"
