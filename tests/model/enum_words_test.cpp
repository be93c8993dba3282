#include "core/process/attempt_record.h"
#include "core/protocol/engine_messages.h"
#include "core/protocol/health_messages.h"
#include "core/protocol/job_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/system/frame.h"
#include "core/system/log.h"
#include "tests/support/checks.h"

using namespace pitwall;
using namespace pitwall::test;

class EnumWordsTest : public QObject {
    Q_OBJECT

    /// The words that protocol 1 would be sent for this enum's enumerators, and does not know.
    template <class Enum>
    static std::string beyond(std::string_view released) {
        const auto known = split(released, ' ');
        std::string unknown;
        for (std::size_t index = 0; index < enumNames(Enum{}).size(); ++index) {
            const std::string_view word = nameOf(static_cast<Enum>(index), Vocabulary::Protocol1);
            if (std::ranges::count(known, word) == 0)
                unknown.append(word).append(" needs an entry in enumStandIns. ");
        }
        return unknown;
    }

private slots:
    // These are the words of protocol 1. Never add to them.
    void everyEnumeratorHasAWordInProtocolOne() {
        QCOMPARE(beyond<JobState>("queued held starting running stopping unknown succeeded failed killed skipped lost"),
                 "");
        QCOMPARE(beyond<CauseKind>("exit_status signal cannot_start killed memory_limit time_limit gpu_out_of_memory "
                                   "port_in_use dependency lost host_out_of_memory hardware_fault gpu_program_fault "
                                   "collective_timeout missing_module exception tpu_unrecoverable preempted "
                                   "shared_memory"),
                 "");
        QCOMPARE(beyond<ErrorKind>("failed bad_input"), "");
        QCOMPARE(beyond<Severity>("info warning fault"), "");
        QCOMPARE(beyond<Metric>("utilization_percent memory_used_bytes temperature_c power_w sm_clock_mhz "
                                "memory_clock_mhz cpu_percent"),
                 "");
        QCOMPARE(beyond<SpanKind>("health job foreign_process"), "");
        QCOMPARE(beyond<DriverState>("starting ready absent unreadable"), "");
        QCOMPARE(beyond<DriverTrouble>("mismatch hung"), "");
        QCOMPARE(beyond<Notify>("all problems none"), "");
        QCOMPARE(beyond<TargetKind>("ssh slurm kubernetes ray cloud-tpu"), "");
        QCOMPARE(beyond<Health>("healthy degraded faulty unknown"), "");
        QCOMPARE(beyond<Slowdown>("power_cap heat power_brake hardware"), "");
        QCOMPARE(beyond<DeviceKind>("gpu tpu"), "");
        QCOMPARE(beyond<ChipActivity>("idle reporting no_metrics unreachable"), "");
    }

    void aNewerWordIsReplacedOnlyForProtocolOne() {
        const JobList list{{Job{.progress = {.causeKind = CauseKind::DamagedRecord}}}};
        VERIFY_CONTAINS(encode(list), R"("cause_kind":"damaged_record")");
        VERIFY_CONTAINS(encode(list, vocabularyOf(1)), R"("cause_kind":"lost")");
    }

    void anUnknownStateIsUnknownAndAnUnknownCauseIsAbsent() {
        const Job job = decode<Job>(R"({"state": "dozing", "cause_kind": "gremlins", "cause": "Gremlins."})").orThrow();
        QCOMPARE(job.state, JobState::Unknown);
        QVERIFY(!job.progress.causeKind);
        QCOMPARE(job.progress.cause, "Gremlins.");
    }

    void anUnknownOrderIsRefused() {
        const auto control = decode<ControlRequest>(R"({"action": "pause", "ids": ["1"]})");
        QVERIFY(!control);
        VERIFY_CONTAINS(control.error().message, "does not know the word 'pause'");
        QVERIFY(!decode<StopRequest>(R"({"mode": "later"})"));
        // With no target it would be a request to remove one.
        QVERIFY(!decode<TargetRequest>(R"({"name": "a", "target": {"name": "a", "kind": "lsf"}})"));
    }

    void anUnknownDeviceOrTargetCostsOnlyItself() {
        const Machine machine =
            decode<Machine>(
                "{"
                R"("driver": {"state": "resting", "trouble": "bored"},)"
                R"("devices": [{"id": "a", "kind": "fpga"}, {"id": "b", "health": "odd", "slowdowns": ["tired", "heat"]}],)"
                R"("targets": [{"name": "old", "kind": "ray"}, {"name": "new", "kind": "lsf"}]})")
                .orThrow();
        QCOMPARE(machine.driver.state, DriverState::Unreadable);
        QVERIFY(!machine.driver.trouble);
        QCOMPARE(machine.devices.size(), 1U);
        QCOMPARE(machine.devices[0].id, "b");
        QCOMPARE(machine.devices[0].health, Health::Unknown);
        QCOMPARE(machine.devices[0].readings.slowdowns, std::vector{Slowdown::Heat});
        QCOMPARE(machine.targets.size(), 1U);
        QCOMPARE(machine.targets[0].target.name, "old");
    }

    void anUnknownMetricOrSpanCostsOnlyItself() {
        const Timeline timeline = decode<Timeline>(R"({"series": [{"metric": "loss"}, {"metric": "power_w"}],)"
                                                   R"("spans": [{"kind": "nap"}, {"kind": "job"}]})")
                                      .orThrow();
        QCOMPARE(timeline.series.size(), 1U);
        QCOMPARE(timeline.series[0].key.metric, Metric::Power);
        QCOMPARE(timeline.spans.size(), 1U);
    }

    void anAttemptInAnUnknownPhaseIsNotTakenToHaveEnded() {
        QCOMPARE(decode<AttemptRecord>(R"({"phase": "paused"})").orThrow().phase, RunPhase::Running);
    }

    void aDroppedFrameIsLogged() {
        const QTemporaryDir folder;
        logTo(folder.filePath("log").toStdString());
        const Frame frame{"jobs", R"({"jobs": 1})"};
        QVERIFY(!frame.as<JobList>());
        VERIFY_CONTAINS(fileContent(folder.filePath("log")), "dropped a 'jobs' frame of 11 bytes: expected a list");
    }
};

PITWALL_SUITE(EnumWordsTest, unit)
#include "enum_words_test.moc"
