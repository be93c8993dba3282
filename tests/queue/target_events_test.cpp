#include "tests/support/checks.h"
#include "tests/support/queue_rig.h"

using namespace pitwall;
using namespace pitwall::test;

class TargetEventsTest : public QObject {
    Q_OBJECT

    static Event eventAt(int second, std::string message) {
        return {.time = wallClock() - std::chrono::seconds(100 - second), .message = std::move(message)};
    }

private slots:
    void eachIsTakenInOnceWhateverOtherMessagesSay() {
        const QTemporaryDir folder;
        QueueRig rig(folder.path());
        rig.health.record({.message = "box: this one is ours."});
        const std::vector theirs{eventAt(1, "GPU 0 is hot."), eventAt(2, "GPU 0 is cool.")};
        rig.health.takeEventsOf("box", {theirs[0]});
        rig.health.takeEventsOf("box", theirs);
        const auto events = rig.health.events();
        QCOMPARE(events.size(), 3U);
        QCOMPARE(std::ranges::count(events, std::optional<std::string>("box"), &Event::target), 2);
    }

    void oneThatWasStoredWithoutItsTargetIsNotTakenInAgain() {
        const QTemporaryDir folder;
        const std::vector theirs{eventAt(1, "GPU 0 is hot."), eventAt(2, "GPU 0 is cool.")};
        QueueRig(folder.path())
            .store.saveEvent({{.id = EventId{1}, .time = theirs[0].time, .message = "box: GPU 0 is hot."}});
        QueueRig rig(folder.path());
        rig.health.takeEventsOf("box", theirs);
        QCOMPARE(rig.health.events().size(), 2U);
        QCOMPARE(rig.health.events().back().message, "box: GPU 0 is cool.");
    }
};

PITWALL_SUITE(TargetEventsTest, unit)
#include "target_events_test.moc"
