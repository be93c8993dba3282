#include "tests/support/sandbox.h"

#include <QJsonDocument>

using namespace pitwall;
using namespace pitwall::test;

class SweepTest : public QObject {
    Q_OBJECT

private slots:
    void aValueNeverBecomesShellSyntax() {
        const Sandbox box;
        const QString value = "a  b'; touch hit; \" $(touch hit) `touch hit` * \\";
        const QString script = R"sh(printf '%s\n' {v} "{v}" '{v}' "$(printf %s {v})" # it's {v})sh";
        for (const QStringList& way : {QStringList{"--shell", "--"}, QStringList{"--", "sh", "-c"}}) {
            const QString id = box.submit(QStringList{"--wait", "--param", "v=" + value} + way + QStringList{script});
            QCOMPARE(box.log(id), (value + '\n').repeated(4).toUtf8());
        }
        QVERIFY(!QFile::exists(box.path("hit")));
    }

    void previewsAGridWithItsWorkload() {
        const Sandbox box;
        const QJsonDocument preview =
            QJsonDocument::fromJson(box.pitwall({"run", "--dry-run", "--param", "a=[1,2,3]", "--sweep", "b=[4,5],[6]",
                                                 "--workload", "len(a) * len(b)", "--", "echo", "{b}"})
                                        .out);
        QCOMPARE(preview["run_count"], 2);
        QCOMPARE(preview["runs"][0]["workload"], 6);
        QCOMPARE(preview["runs"][1]["command"].toArray(), (QJsonArray{"echo", "[6]"}));
        QCOMPARE(box.list("jobs").size(), 0);

        const Outcome faulty = box.pitwall({"run", "--wait", "--workload", "1/0", "--", "true"});
        QCOMPARE(faulty.status, 0);
        VERIFY_CONTAINS(faulty.err, "workload is taken as 100");
    }

    void rerunsJustTheFailuresOfASweepWithItsEnvironment() {
        Sandbox box;
        box.environment.insert("FROM_FIRST", "kept");
        const QStringList ids = box.submitAll(
            {"--sweep", "n=1..6", "--shell", "--", "echo $FROM_FIRST {n}; [ $(({n} % 3)) != 0 -o -e fixed ]"});
        const QString sweep = box.field(ids[0], "sweep");
        QCOMPARE(box.pitwall({"wait", sweep}).status, 1);
        box.environment.remove("FROM_FIRST");
        box.openGate("fixed");
        const Outcome again = box.pitwall({"rerun", "--failed", "--wait", sweep});
        QCOMPARE(again.status, 0);
        QCOMPARE(again.out, "7\n8\n");
        QCOMPARE(box.log("8"), "kept 6\n");
    }

    void aHaltSurvivesACrashAndEndsOnRelease() {
        const Sandbox box;
        const Outcome run = box.pitwall(
            {"run", "--wait", "--sweep", "n=1..8", "--max-parallel", "1", "--halt-after", "2", "--", "false"});
        QCOMPARE(run.status, 1);
        box.crashEngine();
        QCOMPARE(box.state("3"), "held");
        VERIFY_CONTAINS(box.field("3", "waiting_reason"), "halted after 2 failures");
        QCOMPARE(box.pitwall({"run", "--wait", "--after", "s1", "--", "true"}).status, 1);
        QCOMPARE(box.pitwall({"run", "--wait", "--after", "8", "--", "true"}).status, 1);
        QCOMPARE(box.state("10"), "queued");
        QCOMPARE(box.pitwall({"engine", "stop", "--wait"}).status, 0);
        box.pitwall({"release", "s1"});
        QCOMPARE(box.finished("8")["state"], "failed");
    }

    void aHaltThatWasSetLateSurvivesACrashAndComesOnce() {
        const Sandbox box;
        box.submitAll({"--sweep", "n=1..7", "--max-parallel", "1", "--halt-after", "0", "--shell", "--",
                       "[ {n} -le 3 ] || { " + box.gate() + "; }; false"});
        EVENTUALLY_EQUAL(box.state("4"), "running");
        box.output({"edit", "s1", "--halt-after", "2"});
        box.crashEngine();
        box.openGate();
        EVENTUALLY_EQUAL(box.state("5"), "held");
        VERIFY_CONTAINS(box.field("5", "waiting_reason"), "halted after 4 failures");
        box.crashEngine();
        box.output({"release", "s1"});
        QCOMPARE(box.finished("7")["state"], "failed");
    }

    void dependenciesAndRetriesSurviveACrash() {
        const Sandbox box;
        const QString parent =
            box.submit({"--retries", "1", "--shell", "--", box.gate() + "; echo try $PITWALL_ATTEMPT; test -e fixed"});
        const QString child = box.submit({"--after", parent, "--", "true"});
        const QString grandchild = box.submit({"--after", child, "--", "true"});
        box.crashEngine();
        box.openGate();
        QCOMPARE(box.finished(grandchild)["state"], "skipped");
        QCOMPARE(box.field(child, "cause"), "It depends on job 1, which failed.");
        QCOMPARE(box.log(parent), "try 1\n\n--- attempt 2 ---\ntry 2\n");
        QCOMPARE(box.finished(box.submit({"--after", parent, "--", "true"}))["state"], "skipped");

        box.openGate("fixed");
        QCOMPARE(box.pitwall({"rerun", "--wait", parent, child}).status, 0);
        QCOMPARE(box.job("6")["after"].toArray(), QJsonArray{"5"});
    }

    void aRerunChildStillWaitsForTheRestOfItsSweep() {
        const Sandbox box("gpu:3");
        box.submitAll(
            {"--gpus", "1", "--sweep", "n=1,2", "--shell", "--", "[ {n} = 1 ] || " + box.gate() + "; test -e fixed"});
        const QString child = box.submit({"--after", "s1", "--", "true"});
        QCOMPARE(box.finished(child)["state"], "skipped");
        box.openGate("fixed");
        QCOMPARE(box.pitwall({"rerun", "--failed", "s1", child}).out, "4\n5\n");
        box.finished("4");
        QCOMPARE(box.field("5", "waiting_reason"), "Waits for job 2 to succeed.");
    }

    void drainingSurvivesACrash() {
        const Sandbox box("gpu:2");
        box.pitwall({"drain", "0"});
        box.pitwall({"drain"});
        const QString id = box.submit({"--gpus", "1", "--", "printenv", "CUDA_VISIBLE_DEVICES"});
        box.crashEngine();
        VERIFY_CONTAINS(box.field(id, "waiting_reason"), "drained");
        box.pitwall({"resume"});
        box.finished(id);
        QCOMPARE(box.log(id), "1\n");
    }

    void aJobPatchesOrReplacesItsTemplate() {
        const Sandbox box("gpu:2");
        QCOMPARE(box.pitwall({"template", "save", "t", "--gpus", "2", "--cpu-limit", "5", "--param", "x=1", "--",
                              "echo", "{x}"})
                     .status,
                 0);
        const QJsonObject patched =
            box.finished(box.submit({"--template", "t", "--mem-limit", "4G", "--param", "x=2"}));
        QCOMPARE(patched["limits"].toObject(), (QJsonObject{{"cpu", 5}, {"memory_bytes", 4e9}}));
        QCOMPARE(patched["gpus"], 2);
        QCOMPARE(box.log("1"), "2\n");

        writeFile(box.path("job.json"), R"({"template": "t", "limits": {"memory": "4G"}})");
        const QJsonObject replaced = box.job(box.submit({"--file", "job.json"}));
        QVERIFY(replaced["limits"]["cpu"].isNull());
        QCOMPARE(replaced["gpus"], 0);
    }

    void aFileIsQueuedWholeOrNotAtAll() {
        const Sandbox box;
        writeFile(box.path("jobs.json"), "[{\"command\": \"true\"},\n {\"command\": \"true\", \"time\": \"soon\"}]");
        VERIFY_CONTAINS(box.pitwall({"run", "--file", "jobs.json"}).err, "jobs.json: line 2: time: 'soon'");
        QCOMPARE(box.list("jobs").size(), 0);
        writeFile(box.path("list.txt"), "echo a | tr a b\r\n\r\n# c\r\necho d\r\n");
        const QStringList ids = box.submitAll({"--wait", "--each-line", "list.txt"});
        QCOMPARE(box.log(ids.at(0)) + box.log(ids.at(1)), "b\nd\n");
    }

    void learnedSpeedSurvivesACrashAndGatesAdmission() {
        const Sandbox box;
        box.pitwall({"template", "save", "t", "--param", "n=1", "--workload", "n", "--longest-wait", "1h", "--shell",
                     "--", "[ {n} = 1 ] || " + box.gate()});
        const QString unknown = box.submit({"--template", "t", "--hold", "--param", "n=1e9"});
        QVERIFY(box.job(unknown)["eta_s"].isNull());
        box.submit({"--template", "t", "--wait"});
        box.crashEngine();
        const Outcome refused = box.pitwall({"run", "--template", "t"});
        QCOMPARE(refused.status, 1);
        VERIFY_CONTAINS(refused.err, "longest wait is 1h");
        box.pitwall({"release", unknown});
        EVENTUALLY(box.job(unknown)["eta_s"].toDouble() > 3600);
    }
};

PITWALL_SUITE(SweepTest, engine)
#include "sweep_test.moc"
