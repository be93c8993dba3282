#include "core/display/job_cells.h"
#include "core/display/job_notes.h"
#include "tests/support/checks.h"

using namespace pitwall;
using namespace pitwall::test;

class DisplayTest : public QObject {
    Q_OBJECT

private slots:
    void aSweepWithoutDevicesRunsOnTheCpu() {
        const Job run{.id = JobId{3}, .sweep = BatchId{2}};
        SweepProgress sweep;
        sweep.add(run);
        const std::vector<Device> none;
        QCOMPARE(cellText(run, &sweep, JobColumns::Id, {none, {}}), "s2");
        QCOMPARE(cellText(run, &sweep, JobColumns::Devices, {none, {}}), "CPU");
    }

    void adviceIsTakenOffOnlyAJobThatAProcessBlocks() {
        const std::string reason = "GPU 0 is used by" + ignoreAdvice(1) + '.';
        QCOMPARE(noteOn(withoutIgnoreAdvice({.waitingReason = reason})), reason);
        const Job blocked =
            withoutIgnoreAdvice({.waitingReason = reason + ignoreAdvice(4321), .blockingPids = {4321, 5}});
        QCOMPARE(noteOn(blocked), reason);
        QVERIFY(blocked.blockingPids.empty());
    }
};

PITWALL_SUITE(DisplayTest, unit)
#include "display_test.moc"
