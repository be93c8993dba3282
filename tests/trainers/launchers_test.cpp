#include "tests/clusters/cluster_rig.h"

#include <QRegularExpression>

using namespace pitwall;
using namespace pitwall::test;

class LaunchersTest : public QObject {
    Q_OBJECT

    /// On two cards, in the sandbox. `%1` in the command is the trainer. DeepSpeed is told of four CPU devices.
    static QStringList options(const QString& command) {
        return {"--gpus",
                "2",
                "--grace",
                "1h",
                "--python-env",
                qEnvironmentVariable("PITWALL_TEST_TRAINERS"),
                "--env",
                "DS_ACCELERATOR=cpu",
                "--env",
                "LOCAL_SIZE=4",
                "--shell",
                "--",
                command.arg(PITWALL_SOURCE_DIR "/tests/trainers/ranks.py")};
    }

    static int count(const Sandbox& box, const QString& id, const QByteArray& text) {
        const QByteArray log = box.log(id);
        if (box.state(id) == "failed")
            QTest::qFail(log.right(3000).constData(), __FILE__, __LINE__);
        return static_cast<int>(log.count(text));
    }

private slots:
    void init() {
        if (qEnvironmentVariable("PITWALL_TEST_ENGINE") != "local")
            QSKIP("It is about jobs on this machine.");
    }

    void twoJobsAtOnceKeepToTheirCardsAndPorts_data() {
        QTest::addColumn<QString>("command");
        QTest::newRow("torchrun") << "torchrun --nproc_per_node 2 %1 meet";
        QTest::newRow("accelerate") << "accelerate launch --multi_gpu --num_processes 2 --gpu_ids 0,1 %1 meet";
        QTest::newRow("deepspeed") << "deepspeed --num_gpus 2 %1 meet";
        QTest::newRow("lightning") << "python %1 lightning";
    }

    /// Each command is as people write it, and is run as Pitwall corrects it.
    void twoJobsAtOnceKeepToTheirCardsAndPorts() {
        QFETCH(QString, command);
        const ClusterRig box;
        QStringList arguments = options(command);
        const QJsonDocument preview = QJsonDocument::fromJson(box.output(QStringList{"run", "--dry-run"} + arguments));
        arguments.last() = "echo job has $CUDA_VISIBLE_DEVICES $MASTER_PORT; " +
                           preview["corrected_command"].toString(arguments.last());
        const QStringList ids{box.submit(arguments), box.submit(arguments)};
        for (const QString& id : ids) {
            EVENTUALLY_EQUAL(count(box, id, "rank has"), 2);
            const QString place = QRegularExpression("job has (.*)").match(box.log(id)).captured(1);
            QCOMPARE(count(box, id, "rank has " + place.toUtf8()), 2);
        }
        box.openGate();
        box.output(QStringList{"wait"} + ids);
    }

    void aRankThatRaisesIsNamed() {
        const ClusterRig box;
        const QJsonObject job =
            box.finished(box.submit(options("torchrun --nproc_per_node 2 %1 raise 2>&1 | tee log")));
        QCOMPARE(job["cause_kind"], "exception");
        VERIFY_CONTAINS(job["cause"].toString(), "Rank 1: ValueError: a bad batch");
    }

    void aTrainerWithLoaderWorkersSavesWhenKilled_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<int>("ranks");
        QTest::newRow("behind a shell") << "python %1 save 2>&1 | tee log; echo went on" << 1;
        QTest::newRow("torchrun") << "torchrun --nproc_per_node 2 %1 save" << 2;
        QTest::newRow("accelerate") << "accelerate launch --num_processes 1 %1 save" << 1;
        QTest::newRow("deepspeed") << "deepspeed --master_port $MASTER_PORT %1 save" << 2;
    }

    void aTrainerWithLoaderWorkersSavesWhenKilled() {
        QFETCH(QString, command);
        QFETCH(int, ranks);
        const ClusterRig box;
        const QString id = box.submit(options(command));
        EVENTUALLY_EQUAL(count(box, id, "is training"), ranks);
        box.output({"kill", id});
        QCOMPARE(count(box, id, "checkpoint saved"), ranks);
        QCOMPARE(count(box, id, "went on"), 0);
        QCOMPARE(box.state(id), "killed");
    }
};

PITWALL_SUITE(LaunchersTest, engine, cluster)
#include "launchers_test.moc"
