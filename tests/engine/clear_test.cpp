#include "core/store/store.h"
#include "tests/support/sandbox.h"

using namespace pitwall;
using namespace pitwall::test;

class ClearTest : public QObject {
    Q_OBJECT

private slots:
    void finishedJobsGoWithTheirLogsAndTheirIdsAreNotReused() {
        const Sandbox box;
        box.submitAll({"--wait", "--sweep", "n=1..3", "--", "echo", "{n}"});
        const QString log = box.field("2", "log_path");
        QCOMPARE(box.pitwall({"clear"}).status, 2);
        QCOMPARE(box.pitwall({"clear", "2"}).status, 0);
        QVERIFY(!QFile::exists(log));
        QCOMPARE(box.log("3"), "3\n");

        VERIFY_CONTAINS(box.pitwall({"clear", "--older-than", "1h"}).err, "cleared 0 jobs");
        VERIFY_CONTAINS(box.pitwall({"clear", "--older-than", "0"}).err, "cleared 2 jobs");
        QCOMPARE(box.submit({"--", "true"}), "4");
    }

    void whatAnUnfinishedJobNeedsStays() {
        const Sandbox box;
        const QString parent = box.submit({"--wait", "--", "true"});
        const QString child = box.submit({"--hold", "--after", parent, "--", "true"});
        QCOMPARE(box.pitwall({"clear", parent, child}).status, 1);
        box.crashEngine();
        box.pitwall({"release", child});
        QCOMPARE(box.finished(child)["state"], "succeeded");

        QCOMPARE(box.pitwall({"clear", parent}).status, 0);
        QCOMPARE(box.finished(box.pitwall({"rerun", child}).out.trimmed())["state"], "succeeded");
    }

    void theRetentionSettingClearsOnlyWhatIsOld() {
        const Sandbox box;
        box.submit({"--wait", "--", "true"});
        box.submit({"--wait", "--", "true"});
        QCOMPARE(box.pitwall({"config", "--keep-jobs", "30"}).status, 2);
        QCOMPARE(box.pitwall({"config", "--keep-jobs", "30d"}).status, 0);
        box.pitwall({"engine", "stop"});
        Database(box.paths().database())
            .script(
                "UPDATE batches SET body = json_set(body, '$.submitted_at', '2001-01-01T00:00:00.000Z');"
                "UPDATE jobs SET detail = json_set(detail, '$.finished_at', '2001-01-01T00:00:00.000Z') WHERE id = 1");
        EVENTUALLY_EQUAL(box.list("jobs").size(), 1);
        QCOMPARE(box.state("2"), "succeeded");
    }
};

PITWALL_SUITE(ClearTest, engine)
#include "clear_test.moc"
