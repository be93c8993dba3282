#include "core/store/metric_store.h"
#include "tests/support/event_writer.h"
#include "tests/support/sandbox.h"

using namespace pitwall;
using namespace pitwall::test;

class TrainingTest : public QObject {
    Q_OBJECT

    static QString script(const Sandbox& box, const QString& text, const QStringList& options = {}) {
        return box.submit(options + QStringList{"--shell", "--", text});
    }
    static QString curve(const Sandbox& box, const QString& id, const QString& name) {
        QStringList points;
        for (const auto point : box.json({"metrics", id})[name].toArray())
            points << QString("%1:%2")
                          .arg(point.toObject()["step"].toInt())
                          .arg(point.toObject()["value"].toVariant().toString());
        return points.join(' ');
    }

private slots:
    void aRunningJobHasProgressAnEstimateAndCurvesThatOutliveTheEngine() {
        const Sandbox box;
        const QString id = script(box,
                                  R"(printf '\rtrain: 10%%|# | 1/10 [01:00<09:00, 60.00s/it, loss=0.5]'; )" +
                                      box.gate() + "; echo; echo step 9 loss nan",
                                  {"--time", "1h"});
        EVENTUALLY_EQUAL(box.job(id)["progress"]["total"], 10);
        QCOMPARE(box.job(id)["metrics"]["loss"], 0.5);
        QVERIFY(std::abs(box.job(id)["eta_s"].toDouble() - 500) <= 40);
        VERIFY_CONTAINS(box.output({"jobs"}), "10 % · loss 0.5 · About");
        const QJsonValue time = box.json({"metrics", id})["loss"][0]["time"];
        QVERIFY(time.isString());

        box.crashEngine();
        box.openGate();
        const QJsonObject finished = box.finished(id);
        QCOMPARE(finished["metrics"]["loss"], "nan");
        VERIFY_CONTAINS(finished["warning"].toString(), "loss became nan at step 9");
        QCOMPARE(box.events("loss_not_finite").size(), 1);
        QCOMPARE(box.json({"metrics", id})["loss"][0]["time"], time);
        VERIFY_CONTAINS(box.output({"metrics", id, "--csv"}), "metric,step,value,time\nloss,1,0.5,20");
    }

    void aJobWithNoMetricsHasNone() {
        const Sandbox box;
        const QString id = script(box, "seq 5", {"--wait"});
        QVERIFY(box.job(id)["progress"].isNull() && box.job(id)["metrics"] == QJsonObject());
        QCOMPARE(box.output({"metrics", id, "--json"}).trimmed(), "{}");
    }

    void anOlderJobGetsItsCurvesWhenOpenedAndLosesThemWhenCleared() {
        const Sandbox box;
        const QString id = script(box, "true", {"--wait"});
        const QString log = box.field(id, "log_path");
        box.output({"engine", "stop"});
        writeFile(log, "step 1 loss 0.5\nstep 2 loss 0.25\n");
        QCOMPARE(box.job(id)["metrics"]["loss"], 0.25);
        box.output({"engine", "stop"});
        writeFile(textOf(box.paths().metrics()), QByteArray(9000, 'x'));
        QCOMPARE(curve(box, id, "loss"), "1:0.5 2:0.25");

        box.output({"clear", id});
        box.output({"engine", "stop"});
        QVERIFY(!MetricStore(box.paths().metrics()).hasPoints(JobId{1}));
    }

    void eventFilesAreFoundWhereTheJobOpensThemOrByTheirNames() {
        const Sandbox box;
        for (const int step : {1, 2})
            writeFile(box.path(QString::number(step)), QByteArray::fromStdString(scalarRecord("loss", step, 0.5)));
        box.shell("mkdir -p .hidden runs/a given/x; cp 2 runs/a/events.out.tfevents.1.host.1.0");
        const QString open =
            script(box, "exec 3>.hidden/events.out.tfevents.1.host; cat 1 >&3; " + box.gate() + "; cat 2 >&3");
        const QString named = script(box, "cp 1 runs/a/events.out.tfevents.$(date +%s).a.host.$$.0; " + box.gate());
        EVENTUALLY_EQUAL(box.job(open)["progress"]["step"], 1);
        EVENTUALLY_EQUAL(box.job(named)["progress"]["step"], 1);
        box.openGate();
        box.output({"wait", open, named});
        QCOMPARE(curve(box, open, "loss"), "1:0.5 2:0.5");
        QCOMPARE(curve(box, named, "loss"), "1:0.5");

        const QString given = script(box, "(cat 2; head -c 20 1) >given/x/tfevents",
                                     {"--wait", "--param", "p=x", "--events-dir", "given/{p}"});
        QCOMPARE(curve(box, given, "loss"), "2:0.5");
        VERIFY_CONTAINS(box.pitwall({"metrics", given}).err, "torn record");
    }

    void losersAndNanRunsAreStoppedAndTheSweepStillFinishes() {
        const Sandbox box;
        box.output({"config", "--on-event", "cat >>" + box.path("news")});
        // A run that is to go on says so, as nothing would tell it that it has been judged.
        const QStringList ids = box.submitAll(
            {"--sweep", "x=5,7,4,nan,6", "--max-parallel", "1", "--minimize", "loss", "--early-stop", "--shell", "--",
             "echo step 10/90 loss {x}; case {x} in 5|4) echo step 90/90 loss 0.{x} ;; *) " + box.gate() + " ;; esac"});
        const QString sweep = box.field(ids[0], "sweep");
        const QString after = box.submit({"--after", sweep, "--", "true"});
        QCOMPARE(box.pitwall({"wait", sweep, after}).status, 0);
        QCOMPARE(box.state(ids[1]), "killed");
        QCOMPARE(box.field(ids[1], "cause_kind"), "early_stop");
        QCOMPARE(box.field(ids[1], "cause"), "Stopped early: 2nd of 2 at step 10, with loss 7.");
        QCOMPARE(box.field(ids[3], "cause"), "Stopped early: loss became nan at step 10.");
        VERIFY_CONTAINS(box.field(ids[4], "cause"), "3rd of 4");
        QVERIFY(box.output({"jobs"}).contains("succeeded") &&
                box.output({"jobs"}).contains("2 of 5 done, 3 stopped early."));
        EVENTUALLY(
            fileContent(box.path("news"))
                .contains("2 of 5 runs succeeded, and 3 stopped early. The best is job 3 (echo x=4), with loss 0.4."));

        const QJsonDocument results = box.json({"results", sweep});
        QCOMPARE(results[0]["params"]["x"], "4");
        QCOMPARE(results[4]["metrics"]["loss"], "nan");
        QCOMPARE(box.json({"results", sweep, "--sort", "loss", "--descending"})[0]["id"], ids[1]);
        VERIFY_CONTAINS(box.pitwall({"results", sweep, "--sort", "los"}).err, "they have: loss");
    }

    void warningsComeWhileItRuns() {
        const Sandbox box;
        box.output({"config", "--stall-after", "1s"});
        const QString id = script(box, "echo step 3/9 loss inf; " + box.gate());
        EVENTUALLY(box.field(id, "warning").contains("has diverged: loss became inf at step 3"));
        EVENTUALLY(box.field(id, "warning").contains("has been silent since"));
    }

    void aSampleIsDrawnWithItsSeedAndBadOptionsAreNamed() {
        const Sandbox box;
        const auto drawn = [&](const QString& seed) {
            return box
                .json({"run", "--dry-run", "--sweep", "lr=log:1e-5..1e-2", "--sample", "3", "--seed", seed, "--",
                       "echo", "{lr}"})["runs"]
                .toArray();
        };
        QVERIFY(drawn("1").size() == 3 && drawn("1") == drawn("1") && drawn("1") != drawn("2"));
        VERIFY_CONTAINS(box.pitwall({"run", "--sweep", "lr=log:1e-5..1e-2", "--", "echo", "{lr}"}).err,
                        "Without --sample");
        VERIFY_CONTAINS(box.pitwall({"run", "--early-stop", "--", "true"}).err, "--minimize or --maximize");
        VERIFY_CONTAINS(box.pitwall({"run", "--sample", "3", "--", "true"}).err, "nothing to draw from");
    }
};

PITWALL_SUITE(TrainingTest, engine)
#include "training_test.moc"
