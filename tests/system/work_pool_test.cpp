#include "tests/support/run_until.h"

#include <QTemporaryDir>

#include <semaphore>
#include <thread>

using namespace pitwall;
using namespace pitwall::test;

class WorkPoolTest : public QObject {
    Q_OBJECT

private slots:
    void aLaneKeepsItsOrderAndHoldsUpNoOther() {
        EventLoop loop;
        WorkLane stuck(loop), free(loop);
        const auto gate = std::make_shared<std::binary_semaphore>(0);
        std::vector<int> done;
        const auto note = [&](const Result<int>& number) { done.push_back(*number); };

        stuck.run([gate](const std::stop_token&) { return gate->acquire(), 1; }, note);
        stuck.run([](const std::stop_token&) { return 2; }, note);
        free.run([](const std::stop_token&) { return 3; }, note);
        QVERIFY(runUntil(loop, [&] { return !done.empty(); }));
        QCOMPARE(stuck.backlog(), 2);

        gate->release();
        QVERIFY(runUntil(loop, [&] { return done.size() == 3; }));
        QCOMPARE(done, (std::vector{3, 1, 2}));
    }

    void anOwnerThatHasGoneStopsItsWorkAndHearsNothing() {
        EventLoop loop;
        const auto wasStopped = std::make_shared<std::atomic<bool>>(false);
        bool heard = false;
        {
            WorkLane lane(loop);
            lane.run(
                [wasStopped](const std::stop_token& stop) {
                    while (!stop.stop_requested())
                        std::this_thread::yield();
                    *wasStopped = true;
                },
                [&](const Status&) { heard = true; });
        }
        // The work lets go of what it owns just before its result is posted.
        QVERIFY(runUntil(loop, [&] { return wasStopped.use_count() == 1; }));
        QVERIFY(*wasStopped);
        bool later = false;
        WorkLane other(loop);
        other.run([](const std::stop_token&) {}, [&](const Status&) { later = true; });
        QVERIFY(runUntil(loop, [&] { return later; }));
        QVERIFY(!heard);
    }

    void anExceptionBecomesAnErrorAndALineInTheLog() {
        const QTemporaryDir folder;
        logTo(folder.filePath("engine.log").toStdString());
        EventLoop loop;
        WorkLane lane(loop);
        std::optional<Result<int>> result;
        lane.run([](const std::stop_token&) -> int { throw std::out_of_range("no such key"); },
                 [&](Result<int> outcome) { result = std::move(outcome); });
        QVERIFY(runUntil(loop, [&] { return result.has_value(); }));
        VERIFY_CONTAINS(result->error().message, "no such key");
        VERIFY_CONTAINS(fileContent(folder.filePath("engine.log")), "no such key");
    }

    void theLogStaysSmallAndKeepsItsNewestLines() {
        const QTemporaryDir folder;
        const QString path = folder.filePath("engine.log");
        logTo(path.toStdString());
        for (int line = 0; line < 2000; ++line)
            logLine(fmt::format("line {} {}", line, std::string(900, '.')));
        const QByteArray kept = fileContent(path + ".old") + fileContent(path);
        QVERIFY(kept.size() < 520 * 1024);
        QVERIFY(kept.contains("line 1999 "));
    }
};

PITWALL_SUITE(WorkPoolTest, engine, threaded)
#include "work_pool_test.moc"
