#include "core/bench/job_benchmark.h"
#include "core/bench/round_script.h"
#include "tests/support/bench_checks.h"

#include <csignal>

using namespace pitwall;
using namespace pitwall::test;

class JobBenchmarkTest : public QObject {
    Q_OBJECT

private slots:
    void theWorkloadComesFromTheDatasetsItem() {
        const Sandbox box;
        writeFile(box.path("data.json"), R"([{"a": [1, 2, 3], "b": [4, 5]}])");
        const QJsonObject report = benchmark(box, {"job", "--rounds", "2", "--dataset", "data.json", "--workload",
                                                   "len(a) * len(b)", "--", "test", "{b}", "=", "[4,5]"});
        QCOMPARE(report["rounds"][1]["runs"][0]["workload"], 6);
        QCOMPARE(report["score"].toDouble(),
                 6 / std::min(report["rounds"][0]["seconds"].toDouble(), report["rounds"][1]["seconds"].toDouble()));
    }

    void eachSettingHasItsOwnResultAndOneThatFailsHasNone() {
        const Sandbox box;
        const QJsonObject report =
            benchmark(box, {"job", "--each", "--rounds", "2", "--param", "fixed=1", "--sweep", "n=0,1,1000000",
                            "--workload", "n + 1", "--shell", "--", "echo {n} >>ran; test {n} != 0"});
        QCOMPARE(fileContent(box.path("ran")).simplified(), "0 1 1000000 0 1 1000000 0 1 1000000");
        QCOMPARE(report["measurements"].toArray().size(), 4);
        QCOMPARE(report["measurements"][0]["subject"], "n=1");
        QCOMPARE(report["measurements"][1]["samples"].toArray().size(), 2);
        QCOMPARE(report["score"], report["measurements"][1]["best"]);
        QCOMPARE(report["findings"], QJsonArray{"n=0 failed, and so has no result."});
        VERIFY_CONTAINS(box.output({"bench", "show", "report.json"}), "n=1000000 is the fastest");
        QVERIFY(QFile::rename(box.path("report.json"), box.path("before.json")));
        benchmark(box, {"job", "--each", "--rounds", "1", "--sweep", "n=1,1000000", "--", "test", "{n}", "=", "1"});
        VERIFY_CONTAINS(box.output({"bench", "compare", "before.json", "report.json"}), "n=1000000 now fails.");
        VERIFY_CONTAINS(benchmark(box, {"job", "--each", "--sweep", "n=1,2", "--", "false"}, 1)["error"].toString(),
                        "status 1");
        VERIFY_CONTAINS(box.pitwall({"bench", "job", "--each", "--sweep", "n=1..65", "--", "true"}).err,
                        "the limit is 64");
    }

    void theScoreIsTheBestRound() {
        BenchReport report{.job = {.rounds = {{2, {{0, 6}}}, {1, {{0, 6}}}, {3, {{0, 6}}}}}};
        scoreRounds(report);
        QCOMPARE(report.job.score, 6.0);
        QCOMPARE(report.measurements.at(0).median, 3.0);
    }

    void onlySuccessfulRunsCount() {
        BenchRound round{2};
        for (int run = 0; run < 10; ++run)
            round.runs.push_back({0, 100, run < 7 ? 0 : 1});
        QCOMPARE(round.throughput(), 350.0);
    }

    void aSteppedClockDoesNotBendARound() {
        QCOMPARE(readRoundOutcome({"100.0", "102.125", "7.00", "9.12", "0"})->seconds, 2.125);
        QCOMPARE(readRoundOutcome({"100.0", "3702.0", "7.00", "9.25", "0"})->seconds, 2.25);
        QCOMPARE(readRoundOutcome({"100.%N", "102.%N", "7.00", "9.25", "0"})->seconds, 2.25);
    }

    void runsAreDrawnBySeedStartTogetherAndKeepSecrets() {
        const Sandbox box("gpu:2");
        // Each run waits for the others of its round, so this ends only if they run at once.
        const QString script = "echo {n} $CUDA_VISIBLE_DEVICES $KEY >>ran; until [ $(($(wc -l <ran) % 3)) = 0 ]; do "
                               "sleep 0.01; done; sleep 0.1; test {n} != 0";
        const auto draws = [&](const char* seed) {
            QFile::remove(box.path("ran"));
            const QJsonObject report =
                benchmark(box, {"job", "--gpus", "1", "--rounds", "3", "--concurrency", "3", "--no-warm-up", "--seed",
                                seed, "--sweep", "n=0..9", "--env", "KEY=hunter2-{n}", "--shell", "--", script});
            QStringList items;
            for (const auto round : report["rounds"].toArray()) {
                for (const auto run : round.toObject()["runs"].toArray()) {
                    const int item = run.toObject()["item"].toInt();
                    const bool sound =
                        run.toObject()["exit_code"] == (item == 0 ? 1 : 0) &&
                        fileContent(box.path("ran")).contains(QString("%1 0 hunter2-%1\n").arg(item).toUtf8());
                    items.append(sound && report["simulated"].toBool() ? QString::number(item) : "wrong");
                }
            }
            return items.join(' ');
        };
        const QString first = draws("1");
        QVERIFY2(first.size() == 17, qPrintable(first));
        QCOMPARE(draws("1"), first);
        QVERIFY(draws("2") != first);
        QCOMPARE(box.list("jobs").size(), 3);
        QVERIFY(!(fileContent(box.path("report.json")) + box.output({"export", "-"})).contains("hunter2"));
    }

    void aRoundWithNoSuccessEndsItWithNoScore() {
        const Sandbox box;
        const QJsonObject report = benchmark(box, {"job", "--shell", "--", "echo >>ran; exit 3"}, 1);
        VERIFY_CONTAINS(report["error"].toString(), "No successful responses from benchmark");
        QCOMPARE(report["score"], 0);
        QCOMPARE(fileContent(box.path("ran")), "\n\n");
        VERIFY_CONTAINS(box.pitwall({"bench", "job", "--rounds", "0", "--", "true"}).err,
                        "--rounds: 0 is out of range");
        VERIFY_CONTAINS(box.pitwall({"bench", "job", "--", "no-such-program"}).err, "not found");
    }

    void theScoreFeedsEstimatesUntilSomethingChanges() {
        const Sandbox box;
        const auto boot = [&](const char* model, const char* driver) {
            box.pitwall({"engine", "stop"});
            box.setCards({box.card(0, {{"name", model}})}, {{"driver", driver}});
        };
        const auto isEstimated = [&](const QString& command) {
            const QString id =
                box.submit({"--gpus", "1", "--param", "cost=1e9", "--workload", "cost", "--shell", "--", command});
            const bool known = box.job(id)["eta_s"].isDouble();
            box.pitwall({"kill", id});
            return known;
        };
        boot("A100", "550.1");
        box.openGate();
        const QString original =
            box.submit({"--gpus", "1", "--param", "cost=1", "--workload", "cost", "--shell", "--", box.gate()});
        QCOMPARE(benchmark(box, {"job", "--job", original, "--rounds", "1"})["devices"][0]["power_limit_w"], 400);
        QFile::remove(box.path("gate"));

        boot("A100", "550.1");
        QVERIFY(isEstimated(box.gate()));
        QVERIFY(!isEstimated(box.gate("other")));
        boot("H100", "550.1");
        QVERIFY(!isEstimated(box.gate()));
        boot("A100", "560.2");
        QVERIFY(!isEstimated(box.gate()));
    }

    void aDisturbanceIsMarkedWithItsEvidence() {
        const Sandbox box;
        box.setCards({box.card(0, {{"slowdown", 0x40}, {"temperature", 88}})});
        const auto running = box.start(program("pitwall"), {"bench", "job", "--gpus", "1", "--rounds", "1", "--json",
                                                            "--shell", "--", box.gate()});
        EVENTUALLY_EQUAL(box.state("1"), "running");
        const auto intruder = box.start(program("unruly"), {"gpu=" + box.uuid(0)});
        EVENTUALLY_EQUAL(box.device(0)["processes"].toArray().size(), 1);
        box.openGate();
        QVERIFY(running->waitForFinished());
        intruder->kill();
        intruder->waitForFinished();
        const QByteArray evidence =
            QJsonDocument(QJsonDocument::fromJson(running->readAllStandardOutput())["disturbances"].toArray()).toJson();
        VERIFY_CONTAINS(evidence, "GPU 0 is slowed by heat (88 °C), to 1410 MHz");
        VERIFY_CONTAINS(evidence, "GPU 0 is shared with unruly");
    }

    void anInterruptKillsItsJob() {
        const Sandbox box;
        const auto running = box.start(program("pitwall"), {"bench", "job", "--", program("unruly")});
        EVENTUALLY_EQUAL(box.state("1"), "running");
        sendSignal(static_cast<int>(running->processId()), SIGINT);
        QVERIFY(running->waitForFinished());
        QCOMPARE(box.finished("1")["state"], "killed");
    }
};

PITWALL_SUITE(JobBenchmarkTest, engine, threaded)
#include "job_benchmark_test.moc"
