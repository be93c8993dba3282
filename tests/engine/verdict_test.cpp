#include "tests/support/sandbox.h"

#include <csignal>

using namespace pitwall;
using namespace pitwall::test;

/// `succeeded` means that the work ran to its end, and its log is whole.
class VerdictTest : public QObject {
    Q_OBJECT

private slots:
    void aScriptHasTheStatusOfItsWork_data() {
        QTest::addColumn<QString>("script");
        QTest::addColumn<int>("status");
        const std::map<const char*, int> table{{"sh -c 'exit 3' 2>&1 | tee log", 3},
                                               {"(exit 3) |& cat | stdbuf -oL tee log >/dev/null # why", 3},
                                               {"for i in 1; do (exit 3); done | tee log | cat", 3},
                                               {"sh <<E | tee log\nexit 3\nE", 3},
                                               {"set -eu; (exit 3) | tee log; true", 3},
                                               {"(exit 3) | tee log && exit 4", 3},
                                               {"(exit 3) | tee log || true", 0},
                                               {"(exit 3) | tee log; exit $((PIPESTATUS[0] + 1))", 4},
                                               {"! false | tee log", 1},
                                               {"yes | head -1", 0},
                                               {"yes | head -1 | tee log", 0},
                                               {"yes | sed 1q | tee log", 0},
                                               {"false | cat", 0},
                                               {"echo 'false | tee log &'", 0},
                                               {"nohup sh -c 'exit 3' >log 2>&1 &", 3},
                                               {"(exit 3) & true & # why", 3},
                                               {"(exit 3) | tee log &", 3},
                                               {"for i in 3 0; do (exit $i) & done; wait", 3},
                                               {"false & wait; true & wait", 0},
                                               {"sleep 300 & kill $!; wait", 0}};
        for (const auto& [script, status] : table)
            QTest::newRow(script) << script << status;
    }

    void aScriptHasTheStatusOfItsWork() {
        QFETCH(QString, script);
        QFETCH(int, status);
        const Sandbox box;
        const QString id = box.submit({"--shell", "--", script});
        QCOMPARE(box.finished(id)["exit_code"], status);
        QCOMPARE(box.job(id)["command"].toArray(), QJsonArray{script});
    }

    void whatEndsInAnAmpersandRunsToItsEnd() {
        const Sandbox box;
        // A job that is started later, and has its leftover ended, shows that the time for that has passed.
        const QString slow = "(" + box.gate() + "; echo trained) &";
        const QStringList ids{box.submit({"--cpu", "0.1", "--shell", "--", slow}),
                              box.submit({"--cpu", "0.1", "--", "sh", "-c", slow}),
                              box.submit({"--cpu", "0.1", "--each-line", writeFile(box.path("list"), slow.toUtf8())}),
                              box.submit({"--cpu", "0.1", "--wait-background", "--shell", "--", slow + " true"})};
        box.finished(box.submit({"--cpu", "0.1", "--shell", "--", "sleep 300 & true"}));
        box.openGate();
        for (const QString& id : ids) {
            QCOMPARE(box.finished(id)["state"], "succeeded");
            QCOMPARE(box.log(id), "trained\n");
        }
    }

    void awaitedBackgroundWorkCanFailAndHasTheTimeLimit() {
        const Sandbox box;
        const QString failing = "(" + box.gate() + "; exit 3) & echo left";
        const QString id = box.submit({"--wait-background", "--shell", "--", failing});
        EVENTUALLY_EQUAL(box.log(id), "left\n");
        box.openGate();
        QCOMPARE(box.finished(id)["exit_code"], 3);
        const QString late = box.submit({"--wait-background", "--time", "0.3s", "--shell", "--", "sleep 300 & true"});
        QCOMPARE(box.finished(late)["cause_kind"], "time_limit");
    }

    void leftoversThatAreEndedAreNamedEverywhere() {
        const Sandbox box;
        box.output({"config", "--on-event", "cat >>" + box.path("events")});
        const QString script = writeFile(box.path("runs.sh"), "sleep 301 &\n");
        VERIFY_CONTAINS(box.pitwall({"run", "--wait", "--", "bash", script}).err, "left running: sleep 301 (pid");
        QCOMPARE(box.state("1"), "succeeded");
        VERIFY_CONTAINS(box.field("1", "warning"), "--wait-background");
        VERIFY_CONTAINS(box.output({"jobs"}), "left running: sleep 301");
        VERIFY_CONTAINS(box.log("1"), "left running: sleep 301");
        EVENTUALLY(fileContent(box.path("events")).contains("left running: sleep 301"));
    }

    void aCrashThatAScriptFileHidesIsMentioned() {
        const Sandbox box;
        const QString script = writeFile(box.path("run.sh"), PITWALL_PYTHON " -c '1/0' 2>&1 | tee log\n");
        VERIFY_CONTAINS(box.finished(box.submit({"--", "bash", script}))["warning"].toString(), "ZeroDivisionError");
    }

    void theSetUpLinesOfAListApply() {
        const Sandbox box;
        writeFile(box.path("src/env.sh"), "B=2\n");
        const QString list = writeFile(box.path("list"), "export A=1\ncd src\n. ./env.sh\necho $A $B ${PWD##*/}\n"
                                                         "cd gone\necho misplaced\n");
        const QStringList ids = box.submitAll({"--each-line", list});
        QCOMPARE(box.finished(ids.at(0))["state"], "succeeded");
        QCOMPARE(box.log(ids.at(0)), "1 2 src\n");
        QCOMPARE(box.finished(ids.at(1))["state"], "failed");
        QVERIFY(!box.log(ids.at(1)).contains("misplaced"));
    }

    void writingToDevStderrErasesNothing() {
        const Sandbox box;
        const QString id = box.submit({"--retries", "1", "--shell", "--",
                                       "echo a; echo b >/dev/stderr; echo c | tee /dev/stderr >/dev/null; false"});
        box.finished(id);
        QCOMPARE(box.log(id), "a\nb\nc\n\n--- attempt 2 ---\na\nb\nc\n");
    }

    void theOutputIsWholeThoughEngineAndSupervisorDie() {
        const Sandbox box;
        const QString id = box.submit({"--shell", "--",
                                       "echo $PPID >parent; seq 1 100000; touch half; " + box.gate() +
                                           "; seq 100001 400000 >/dev/stderr; touch done"});
        EVENTUALLY(QFile::exists(box.path("half")));
        const QString log = box.field(id, "log_path");
        box.output({"engine", "stop"});
        const int supervisor = fileContent(box.path("parent")).trimmed().toInt();
        sendSignal(supervisor, SIGKILL);
        EVENTUALLY(!isRunning(supervisor));
        box.openGate();
        EVENTUALLY(QFile::exists(box.path("done")));
        const QByteArray whole = box.run("/usr/bin/seq", {"400000"}).out;
        EVENTUALLY_EQUAL(fileContent(log).size(), whole.size());
        QVERIFY(fileContent(log) == whole);
    }

    void aMistypedOptionGetsTheRightOne() {
        const Sandbox box;
        VERIFY_CONTAINS(box.pitwall({"run", "--name", "-x", "--gpu", "1", "--", "true"}).err, "did you mean --gpus?");
        VERIFY_CONTAINS(box.pitwall({"run", "--tmie=1h", "--", "true"}).err, "did you mean --time?");
        VERIFY_CONTAINS(box.pitwall({"kil", "1"}).err, "did you mean kill?");
        VERIFY_CONTAINS(box.pitwall({"run", "train"}).err, "goes after --");
    }
};

PITWALL_SUITE(VerdictTest, engine)
#include "verdict_test.moc"
