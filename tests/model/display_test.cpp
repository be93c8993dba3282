#include "core/display/job_cells.h"
#include "core/display/job_notes.h"
#include "tests/support/checks.h"

using namespace pitwall;
using namespace pitwall::test;

class DisplayTest : public QObject {
    Q_OBJECT

private slots:
    void aPrunedSweepHasSucceeded() {
        SweepProgress sweep;
        sweep.add(JobOutline{JobId{1}, JobState::Killed});
        QCOMPARE(sweep.state(), JobState::Killed);
        sweep.add(JobOutline{JobId{2}, JobState::Succeeded});
        QCOMPARE(sweep.state(), JobState::Succeeded);
        QCOMPARE(noteOn(sweep, std::nullopt), "1 of 2 done, 1 killed.");
        QCOMPARE(elapsedText(std::chrono::seconds(92)), "1 min 32 s");
    }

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
