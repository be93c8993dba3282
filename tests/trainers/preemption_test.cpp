#include "tests/clusters/cluster_rig.h"

using namespace pitwall;
using namespace pitwall::test;

class PreemptionTest : public QObject {
    Q_OBJECT

private slots:
    void aRunThatIsPreemptedTwiceEndsWithTheSameWeights() {
        if (qEnvironmentVariable("PITWALL_TEST_ENGINE") != "local")
            QSKIP("It is about jobs on this machine.");
        const ClusterRig box;
        const QStringList run{"--gpus",
                              "2",
                              "--grace",
                              "1h",
                              "--python-env",
                              qEnvironmentVariable("PITWALL_TEST_TRAINERS"),
                              "--",
                              "python",
                              QString(PITWALL_SOURCE_DIR) + "/tests/trainers/resumable.py"};
        const QString unbroken = box.submit(run);
        const QString cut =
            box.submit(QStringList{"--preemptible", "--resume-args=--resume", "--env", "PAUSE_AT=20 40"} + run);
        QCOMPARE(box.finished(unbroken)["state"], "succeeded");
        for (const char* step : {"step 20/", "step 40/"}) {
            EVENTUALLY(box.log(cut).contains(step));
            box.finished(box.submit({"--gpus", "4", "--priority", "1", "--", "true"}));
        }
        const QJsonObject job = box.finished(cut);
        QCOMPARE(job["state"], "succeeded");
        QCOMPARE(job["preemptions"], 2);
        const auto lastLine = [&](const QString& id) { return box.log(id).trimmed().split('\n').last(); };
        VERIFY_CONTAINS(lastLine(unbroken), "weights are");
        QCOMPARE(lastLine(cut), lastLine(unbroken));
        const auto curve = [&](const QString& id) {
            QList<std::pair<int, double>> points;
            for (const auto point : box.json({"metrics", id})["loss"].toArray())
                points.append({point.toObject()["step"].toInt(), point.toObject()["value"].toDouble()});
            return points;
        };
        QCOMPARE(curve(cut).size(), 60);
        QCOMPARE(curve(cut), curve(unbroken));
    }
};

PITWALL_SUITE(PreemptionTest, engine, cluster)
#include "preemption_test.moc"
