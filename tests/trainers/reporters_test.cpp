#include "tests/support/sandbox.h"

using namespace pitwall;
using namespace pitwall::test;

class ReportersTest : public QObject {
    Q_OBJECT

private slots:
    void init() {
        if (qEnvironmentVariable("PITWALL_TEST_ENGINE") != "local")
            QSKIP("What a trainer prints is the same on any target.");
    }

    void aRealTrainersProgressIsLiveAndItsCurveIsTrue_data() {
        QTest::addColumn<QString>("trainer");
        for (const char* trainer : {"tqdm", "trainer", "lightning tqdm", "lightning rich", "keras"})
            QTest::newRow(trainer) << trainer;
    }
    void aRealTrainersProgressIsLiveAndItsCurveIsTrue() {
        QFETCH(QString, trainer);
        const Sandbox box;
        const QString script = PITWALL_SOURCE_DIR "/tests/trainers/reporters.py";
        const QString id = box.submit(
            QStringList{"--python-env", qEnvironmentVariable("PITWALL_TEST_TRAINERS"), "--", "python", script} +
            trainer.split(' '));
        EVENTUALLY(box.job(id)["progress"]["step"].toInt() >= 12 || box.state(id) == "failed");
        QVERIFY2(box.state(id) == "running", box.log(id).right(3000));
        QVERIFY(box.job(id)["progress"]["step"].toInt() <= 15 && box.job(id)["metrics"]["loss"].isDouble());
        box.openGate();
        const QJsonObject job = box.finished(id);
        QVERIFY2(job["state"] == "succeeded", box.log(id).right(3000));
        QCOMPARE(job["progress"]["step"], 20);
        QCOMPARE(job["progress"]["total"], 20);

        const QJsonDocument metrics = box.json({"metrics", id});
        const QJsonDocument truth = QJsonDocument::fromJson(fileContent(box.path("truth.json")));
        QVERIFY(metrics["loss"].toArray().size() * 10 >= truth.object().size() * 8);
        int late = 0;
        for (const auto each : metrics["loss"].toArray()) {
            const QJsonObject point = each.toObject();
            const auto isThatOf = [&](int step) {
                const double expected = truth[QString::number(step)].toDouble(-1);
                return std::abs(point["value"].toDouble() - expected) <= 0.006 * expected + 0.001;
            };
            // Rich draws on a thread of its own, at times after the bar has moved and before the metrics have.
            const bool isTrue = isThatOf(point["step"].toInt());
            late += isTrue ? 0 : 1;
            QVERIFY2(isTrue || (trainer == "lightning rich" && isThatOf(point["step"].toInt() - 1)),
                     QJsonDocument(point).toJson() + truth.toJson());
        }
        QVERIFY(late <= metrics["loss"].toArray().size() / 2);
        if (trainer != "tqdm") {
            QCOMPARE(metrics[trainer == "trainer" ? "eval_loss" : "val_loss"].toArray().last().toObject()["step"], 20);
            return;
        }

        const QJsonObject theirs = QJsonDocument::fromJson(fileContent(box.path("tensorboard.json"))).object();
        QCOMPARE(metrics.object().keys(), (QStringList{"as/tensor", "loss", "plain"}));
        for (const QString& tag : {QString("as/tensor"), QString("plain")}) {
            QJsonArray ours;
            for (const auto point : metrics[tag].toArray())
                ours.append(QJsonArray{point.toObject().value("step"), point.toObject().value("value")});
            QCOMPARE(ours.size(), 20);
            QCOMPARE(ours, theirs[tag].toArray());
        }
    }
};

PITWALL_SUITE(ReportersTest, engine, cluster)
#include "reporters_test.moc"
