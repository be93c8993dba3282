#include "tests/clusters/cluster_rig.h"

using namespace pitwall::test;

class NodesTest : public QObject {
    Q_OBJECT

private slots:
    void everyRankTakesPartInASum_data() {
        QTest::addColumn<QString>("command");
        QTest::newRow("a plain torchrun on two nodes") << "--nodes 2 --gpus 1 -- torchrun %1 sum";
        QTest::newRow("Lightning starting its own ranks") << "--gpus 2 -- python %1 fit";
        QTest::newRow("Lightning with a task for each GPU") << "--gpus 2 --tasks-per-node 2 -- python %1 fit";
    }

    void everyRankTakesPartInASum() {
        QFETCH(QString, command);
        if (qEnvironmentVariable("PITWALL_TEST_ENGINE") != "slurm")
            QSKIP("It is about jobs on Slurm.");
        ClusterRig rig;
        rig.addTarget(
            {"--setup", QString("export PATH='%1/bin':$PATH").arg(qEnvironmentVariable("PITWALL_TEST_TRAINERS"))});
        const QString id =
            rig.launch(command.split(' ').replaceInStrings("%1", PITWALL_SOURCE_DIR "/tests/trainers/ranks.py"));
        // Qt cuts a long message, and the cause is at the log's end.
        QVERIFY2(rig.finished(id)["state"] == "succeeded", rig.log(id).right(800));
        QCOMPARE(rig.log(id).count("the sum is 3"), 2);
    }
};

PITWALL_SUITE(NodesTest, engine, cluster)
#include "nodes_test.moc"
