#include "core/health/run_watch.h"
#include "tests/support/checks.h"
#include "tests/support/scheduler_rig.h"

#include <QRegularExpression>

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

class RunWatchTest : public QObject {
    Q_OBJECT

    struct Run {
        RunWatch watch;
        TrainingSummary training{TrainingProgress{0, 100'000}};
        TimePoint now{std::chrono::days(1)};
        std::optional<TimePoint> deadline;
        Device card{.index = 3, .jobs = {JobId{1}}};
        HostReadings host;

        void train(int seconds, int stepsPerSecond) {
            TrainingProgress& progress = training.progress.value();
            for (; seconds > 0; --seconds) {
                now += 1s;
                progress.step += stepsPerSecond;
                if (stepsPerSecond > 0)
                    watch.takeOutput(now, progress);
                progress.stepsPerSecond = watch.stepsPerSecond();
                watch.takeSurroundings(now, JobId{1}, {&card}, host);
            }
        }
        QString warnings() const {
            QString all;
            for (const Condition& condition : watch.conditions(training, {now, deadline, now, 10min}))
                all += textOf(condition.phrase) + '.';
            return all;
        }
    };

private slots:
    void aSlowdownIsNamedWithWhatChangedThen_data() {
        QTest::addColumn<QString>("change");
        for (const char* change :
             {"GPU 3 began to throttle for heat", "job 2 joined it on GPU 3", "this machine's CPUs became busy"})
            QTest::newRow(change) << change;
    }
    void aSlowdownIsNamedWithWhatChangedThen() {
        QFETCH(QString, change);
        Run run;
        run.train(60, 100);
        if (change.contains("heat"))
            run.card.readings.slowdowns = {Slowdown::Heat};
        else if (change.contains("joined"))
            run.card.jobs.push_back(JobId{2});
        else
            run.host.cpuPercent = 99;
        run.train(30, 69);
        QCOMPARE(run.warnings(), "has been 31 % slower since " + change + '.');
        QVERIFY(run.watch.stepsPerSecond() >= 69 && run.watch.stepsPerSecond() < 71);
        run.train(10, 100);
        QCOMPARE(run.warnings(), "");
    }

    void whatWasThereBeforeExplainsNothing() {
        Run run;
        run.host.cpuPercent = 99;
        run.train(20, 100);
        run.card.readings.slowdowns = {Slowdown::PowerCap};
        run.train(60, 100);
        run.train(30, 50);
        QVERIFY2(run.warnings().contains(QRegularExpression(R"(^has been 50 % slower since [\d:]+\.$)")),
                 qPrintable(run.warnings()));
    }

    void pausesForValidationAreNoSlowdownButALongOneIsSilence() {
        Run run;
        for (int epoch = 0; epoch < 4; ++epoch) {
            run.train(30, 100);
            QCOMPARE(run.warnings(), "");
            run.train(400, 0);
            QCOMPARE(run.warnings(), "");
        }
        run.train(700, 0);
        QCOMPARE(run.warnings(), "");
        run.train(200, 0);
        VERIFY_CONTAINS(run.warnings(), "has been silent since");
        QVERIFY(!run.watch.expectedEnd(run.training, run.now + 1h));
    }

    void aRunThatWillMeetItsTimeLimitIsToldWhere() {
        Run run;
        run.deadline = run.now + 1001s;
        run.train(10, 100);
        QCOMPARE(run.warnings(), "");
        run.deadline = run.now + 31s;
        QCOMPARE(run.warnings(), "will reach its time limit at about step 4,100 of 100,000.");
    }

    void theFirstRunsProgressFeedsTheForecastAndBackfill() {
        Rig rig(machineWith(2));
        rig.submit({.demand = {.devices = 1}, .maxParallel = 1, .family = "sweep"}, {100, 200});
        rig.submit({.demand = {.devices = 2}, .priority = 1});
        QVERIFY(rig.submit({.demand = {.devices = 1}, .timeLimit = 1h}).empty());
        QVERIFY(!rig.forecast().clearsAt);
        QCOMPARE(rig.send(ProgressReported{{{JobId{1}, rig.now + 2h}}}), Numbers{4});
        rig.end(4);
        rig.send(KillRequested{{JobId{3}}});
        QVERIFY(rig.forecast().clearsAt == rig.now + 6h);
    }
};

PITWALL_SUITE(RunWatchTest, unit)
#include "run_watch_test.moc"
