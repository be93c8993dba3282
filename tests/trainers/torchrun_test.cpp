#include "tests/trainers/trainer_rig.h"

using namespace pitwall;
using namespace pitwall::test;

class TorchrunTest : public QObject {
    Q_OBJECT

    static constexpr const char* pids = R"(^rank \d of 2 has pid (\d+)$)";
    static constexpr const char* losses = R"(^step \d+ loss ([\d.]+)$)";

    static QString training(const ClusterRig& box) {
        return "torchrun --nproc-per-node 2 train_ddp.py " + box.path("enough");
    }

    /// Until both ranks have spoken and the loss has been reported twice.
    static void watch(const TrainerRig& rig, const QString& name) {
        QVERIFY(!QTest::currentTestFailed());
        EVENTUALLY_EQUAL(rig.cardsOf(name).size(), 2);
        EVENTUALLY_EQUAL(rig.inLog(pids).size(), 2);
        EVENTUALLY(rig.inLog(losses).size() >= 2);
        for (const QString& pid : rig.inLog(pids))
            QVERIFY(isRunning(pid.toInt()));
    }

private slots:
    void oneRunIsKilledAnotherFinishesAndBothAreExported() {
        ClusterRig box;
        TrainerRig rig(box);

        rig.launch("doomed", training(box), 2);
        watch(rig, "doomed");
        const QStringList ranks = rig.inLog(pids);
        QCOMPARE(ranks.size(), 2);
        rig.click("killButton");
        rig.click("confirmKill");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Killed");
        for (const QString& pid : ranks)
            EVENTUALLY(!isRunning(pid.toInt()));
        EVENTUALLY_EQUAL(rig.cardsOf("doomed").size(), 0);

        rig.launch("converging", training(box), 2);
        watch(rig, "converging");
        const QJsonArray cards = rig.cardsOf("converging");
        box.openGate("enough");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::State), "Succeeded Killed");
        const QString weights = R"(^rank \d ends with weights (\S+)$)";
        EVENTUALLY_EQUAL(rig.inLog(weights).size(), 2);
        // The ranks saw different data, so they agree only if they exchanged gradients.
        QCOMPARE(rig.inLog(weights).first(), rig.inLog(weights).last());
        QVERIFY(rig.inLog(losses).last().toDouble() < rig.inLog(losses).first().toDouble() / 4);
        EVENTUALLY_EQUAL(rig.cardsOf("converging").size(), 0);

        const QJsonObject report = rig.exported();
        QCOMPARE(report["schema_version"], 1);
        const QJsonArray jobs = report["jobs"].toArray();
        QCOMPARE(jobs.size(), 2);
        for (const QJsonValue job : jobs) {
            QCOMPARE(job["target"], rig.target());
            VERIFY_CONTAINS(job["command"].toVariant().toStringList().join(' '), training(box));
            QVERIFY(job["started_at"].isString());
            QVERIFY(job["finished_at"].toString() > job["started_at"].toString());
        }
        QCOMPARE(jobs[0]["name"], "doomed");
        QCOMPARE(jobs[0]["state"], "killed");
        QCOMPARE(jobs[1]["name"], "converging");
        QCOMPARE(jobs[1]["state"], "succeeded");
        QCOMPARE(jobs[1]["exit_code"], 0);
        QCOMPARE(jobs[1]["devices"].toArray(), cards);
    }
};

PITWALL_SUITE(TorchrunTest, window, cluster)
#include "torchrun_test.moc"
