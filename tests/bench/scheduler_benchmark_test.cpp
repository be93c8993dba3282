#include "core/bench/scheduler_benchmark.h"
#include "tests/support/bench_checks.h"

using namespace pitwall;
using namespace pitwall::test;

class SchedulerBenchmarkTest : public QObject {
    Q_OBJECT

    static Result<SchedulerBenchmark> on64Cpus(const SchedulerBenchmarkOptions& options) {
        return SchedulerBenchmark::plan(options, {.host = {.cpuCount = 64}});
    }

private slots:
    void withNoTaskCountNoTaskRuns() {
        Sandbox box;
        box.environment.insert("TEST_OUTPUT_JSON", box.path("dashboard.json"));
        const QJsonObject report =
            benchmark(box, {"scheduler", "--total-num-actors", "2", "--num-actors-per-nodes", "2"});
        QVERIFY(report["total_num_task"].isNull());
        QVERIFY(report["num_cpu_per_task"].isNull());
        QVERIFY(report["start_delay_s"].isNull());
        QCOMPARE(report["tasks_run"], 0);
        QCOMPARE(report["task_duration_s"], 1);
        QCOMPARE(report["num_nodes"], 1);
        QCOMPARE(fileContent(box.path("dashboard.json")), fileContent(box.path("report.json")));
    }

    void theCpuShareIsDerivedAndNeverZero() {
        QCOMPARE(on64Cpus({"1", "1", "16"})->terms.cpusPerTask.value(), 4.0);
        QCOMPARE(on64Cpus({"1", "1", "10"})->terms.cpusPerTask.value(), 6.0);
        QCOMPARE(on64Cpus({"1", "1", "100"})->terms.cpusPerTask.value(), 0.64);
    }

    void eachActorSubmitsTheWholeCount() {
        Sandbox box;
        writeFile(box.path("bin/sleep"), "#!/bin/sh\necho $1 >>" + box.path("slept").toUtf8() + '\n', true);
        const QJsonObject report = benchmark(box, {"scheduler", "--total-num-actors", "4", "--num-actors-per-nodes",
                                                   "4", "--total-num-task", "10", "--task-duration-s", "0.25"});
        QCOMPARE(report["total_num_task"], 10);
        QCOMPARE(report["tasks_run"], 40);
        QCOMPARE(fileContent(box.path("slept")), QByteArray("0.250\n").repeated(40));
        QCOMPARE(report["_runtime"].toDouble(), report["submission_cost"].toDouble() + report["ready_cost"].toDouble() +
                                                    report["actor_job_cost"].toDouble());
        QVERIFY(report["start_delay_s"]["p50"].toDouble() <= report["start_delay_s"]["max"].toDouble());
        QVERIFY(box.list("jobs").isEmpty());
        QVERIFY(!QFile::exists(textOf(box.paths().directory + "/benchmark-queue")));
    }

    void moreActorsThanFitAreRefused() {
        QCOMPARE(on64Cpus({"2", "1"}).error().message, "2 actors do not fit on 1 node with 1 on each");
        QVERIFY(on64Cpus({"2", "2"}));
        QVERIFY(!on64Cpus({"3", "2"}));
    }

    void nothingIsDividedByZero() {
        QCOMPARE(on64Cpus({"1", "0"}).error().field, "num_actors_per_nodes");
        QVERIFY(!on64Cpus({"1", "1", "0"})->terms.cpusPerTask);
        QCOMPARE(on64Cpus({"1", "1", "5", "65"}).error().field, "num_cpu_per_task");
        QCOMPARE(on64Cpus({"1", "1", "5", {}, "nan"}).error().field, "task_duration_s");
    }

    void aCancelledRunLeavesNoTask() {
        const Sandbox box;
        writeFile(box.path("bin/sleep"), "#!/bin/sh\necho $$ >" + box.path("pid").toUtf8() + "\nexec /bin/sleep 600\n",
                  true);
        const auto running = box.start(program("pitwall"), {"bench", "scheduler", "--total-num-actors", "1",
                                                            "--num-actors-per-nodes", "1", "--total-num-task", "1"});
        EVENTUALLY(fileContent(box.path("pid")).endsWith('\n'));
        running->terminate();
        QVERIFY(running->waitForFinished());
        QCOMPARE(running->exitCode(), 1);
        QVERIFY(!isRunning(fileContent(box.path("pid")).trimmed().toInt()));
    }
};

PITWALL_SUITE(SchedulerBenchmarkTest, engine, threaded)
#include "scheduler_benchmark_test.moc"
