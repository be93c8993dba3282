#include "core/base/json.h"
#include "core/display/target_load.h"
#include "core/health/request_advice.h"
#include "core/protocol/device_changes.h"
#include "core/system/spawn.h"
#include "core/targets/cluster/card_book.h"
#include "core/targets/cluster/sampler.h"
#include "tests/support/checks.h"
#include "tests/support/sysfs_tree.h"

#include <random>
#include <span>

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

/// From a sampler's line to what is said of a target, with no cluster.
class CardReadingsTest : public QObject {
    Q_OBJECT

    static constexpr TimePoint now{std::chrono::days(20'000)};

    static std::string loadsIn(std::string_view text) {
        const auto line = parseSamplerLine(text);
        std::vector<std::string> cards;
        for (std::size_t place = 0; line && place < line->cards.size(); ++place) {
            const CardSample card = line->cards[place].value_or(CardSample());
            cards.push_back(fmt::format("{}:{}", line->numbers[place],
                                        card.fault                ? "fault"
                                        : card.utilizationPercent ? fmt::to_string(*card.utilizationPercent)
                                                                  : "-"));
        }
        return line ? join(cards, " ") : "no line";
    }

    static Device cardOn(const std::string& node, int index, std::vector<JobId> jobs = {}) {
        return {.id = fmt::format("uni/{}/gpu{}", node, index),
                .index = index,
                .name = "h100",
                .target = "uni",
                .host = node,
                .schedulable = true,
                .jobs = std::move(jobs)};
    }

private slots:
    void aLineGivesOnlyCardsThatAreSurelyTheJobs_data() {
        QTest::addColumn<QString>("line");
        QTest::addColumn<QString>("loads");
        const QString node = "0, GPU-aa, 10;1, GPU-bb, 11;2, GPU-cc, 12;";
        QTest::newRow("by number") << "9000 15 0,2 0,2;" + node << "0:10 2:12";
        QTest::newRow("by UUID") << "9000 15 1 GPU-cc;" + node << "1:12";
        QTest::newRow("renumbered") << "9000 15 4,5,6 0,1,2;" + node << "4:10 5:11 6:12";
        QTest::newRow("nothing says which") << "9000 15 1 ;" + node << "1:-";
        QTest::newRow("a slice") << "9000 15 3 MIG-aa;0, GPU-aa, 99;"
                                 << "3:-";
        QTest::newRow("not given") << "9000 15 0 0;0, GPU-aa, [N/A], 5;"
                                   << "0:-";
        QTest::newRow("out of range") << "9000 15 0 0;0, GPU-aa, 4294967295;"
                                      << "0:-";
        QTest::newRow("needs a reset") << "9000 15 0 0;0, GPU-aa, [GPU requires reset];"
                                       << "0:fault";
        QTest::newRow("a neighbour's is lost")
            << "9000 15 0 0;0, GPU-aa, 7;Unable to determine the device handle for GPU1;"
            << "0:7";
        QTest::newRow("somebody's is lost") << "9000 15 0 0;Unable to determine the device handle for GPU1;"
                                            << "0:-";
        QTest::newRow("torn") << "9000 15 0 0;0, GPU-aa, 1"
                              << "no line";
    }

    void aLineGivesOnlyCardsThatAreSurelyTheJobs() {
        QFETCH(QString, line);
        QTEST(textOf(loadsIn(line.toStdString())), "loads");
    }

    void theSamplerReadsAmdsFilesInTheRuntimesOrder() {
        const QTemporaryDir folder;
        SysfsTree tree(folder.path().toStdString());
        for (const int bus : {0x63, 0x03, 0x23, 0x43})
            tree.addAmd({bus});
        tree.write(tree.card(0x23) + "/gpu_busy_percent", "77");
        tree.write(tree.card(0x43) + "/power/runtime_status", "suspended");
        const auto sample = [&](const std::string& visible) {
            const Environment variables{"PATH=/usr/bin:/bin", "PITWALL_SYSTEM_ROOT=" + tree.locate(""),
                                        "SLURM_JOB_GPUS=2,3", "ROCR_VISIBLE_DEVICES=" + visible};
            return std::string(trimmed(
                runToEnd({"/bin/sh", {"sh", "-c", "set -- 0 $$ 1\n" + std::string(samplerScript())}, variables}, 1min)
                    .orThrow()
                    .text));
        };
        QCOMPARE(loadsIn(sample("2,3")), "2:77 3:-");
        for (const char* others : {"/dev/dri/renderD128", "/dev/dri/renderD129"})
            tree.remove(others);
        const CardSample card = parseSamplerLine(sample("0,1")).value().cards.at(0).value();
        QVERIFY(card.utilizationPercent == 77 && card.memoryTotalBytes == 64 * gibibyte &&
                card.temperatureCelsius == 52);
        QVERIFY(card.powerWatts == 140 && card.powerLimitWatts == 750);
    }

    void idlenessBeginsAgainAfterLoadOrAGap() {
        std::map<std::string, IdleStretch> idle;
        const auto since = [&](Duration time, double load) {
            followIdleness(idle, {"a", now + time, 15s, load});
            return idle.contains("a") ? (idle["a"].from - now) / 1s : -1;
        };
        QCOMPARE(
            (QList<qint64>{since(0s, 0), since(15s, 0), since(30s, 3), since(45s, 0), since(20s, 90), since(1h, 0)}),
            (QList<qint64>{0, 0, -1, 45, 45, 3600}));
    }

    void aHeldCardIsWorkingIdleOrNeither() {
        std::vector<Device> cards{cardOn("a", 0, {JobId{1}}), cardOn("a", 1, {JobId{1}}), cardOn("a", 2, {JobId{2}}),
                                  cardOn("b", 0, {JobId{3}}), cardOn("b", 1)};
        for (const std::size_t idle : {1U, 2U, 4U}) {
            cards[idle].readings.utilizationPercent = 0;
            cards[idle].idleSince = now - 3h;
        }
        cards[0].readings.utilizationPercent = 80;
        std::vector<const Device*> all;
        std::ranges::transform(cards, std::back_inserter(all), [](const Device& card) { return &card; });
        // The second job has only just been given a card that was idle long before.
        const auto tenant = [](JobId job) {
            return std::optional(TargetLoad::Tenant{"ada", now - (job == JobId{2} ? 1min : 80min)});
        };
        const TargetLoad load = TargetLoad::of(all, tenant, now, 10min);
        QCOMPARE(fmt::format("{} {} {} {} {}", load.allocated, load.free, load.working, load.idle, load.unread),
                 "4 1 1 1 1");
        QCOMPARE(load.idleHolders.at(0).text(), "1 of its 2 GPUs on a, idle for 1 h 20 min");
    }

    void aRequestFitsOnlyOnOneNodeOfItsTypeAndPartition() {
        Machine machine{.devices = {cardOn("a", 0), cardOn("a", 1), cardOn("b", 0), cardOn("b", 1, {JobId{1}})},
                        .targets = {{{.name = "uni"}, now}}};
        for (Device& card : machine.devices)
            card.nodePartitions = {card.host.value()};
        JobSpec spec{.target = "uni"};
        spec.resources.gpus = 2;
        QCOMPARE(whereItFits(spec, machine), "Room for 2 GPUs now on uni (a).");
        spec.cluster.partition = "b";
        VERIFY_CONTAINS(whereItFits(spec, machine), "No room for 2 GPUs");
        spec = {};
        spec.resources = {.gpus = 1, .gpuType = "H100"};
        QCOMPARE(whereItFits(spec, machine),
                 "It would wait on this machine. There is room for 1 GPU now on uni (a, b).");
        spec.resources.gpuType = "a100";
        VERIFY_CONTAINS(whereItFits(spec, machine), "No room");
    }

    void adviceRestsOnAWatchedSuccess() {
        Job job{.state = JobState::Succeeded,
                .progress = {.startedAt = now, .finishedAt = now + 5h},
                .resources = {{16, 64 * gibibyte}, {}, 4},
                .timeLimit = 24h};
        job.progress.usage = {
            .observed = 5h, .peakMemoryBytes = 10 * gibibyte, .busyDevices = {{"a", "b"}}, .meanCpus = 3.1};
        QCOMPARE(join(suggestOptions(job, 1), " "), "--gpus 2 --cpu 4 --mem 13Gi --time 7h");
        job.progress.usage->observed = 1h;
        QCOMPARE(join(suggestOptions(job, 1), " "), "--time 7h");
        job.state = JobState::Killed;
        QVERIFY(suggestOptions(job, 1).empty());
    }

    void aWatcherOfChangesEndsUpWithTheSameDevices() {
        std::mt19937 random(7); // NOLINT(cert-msc51-cpp,cert-msc32-c,bugprone-random-generator-seed): it must repeat.
        std::vector<Device> truth;
        std::vector<Device> told;
        std::vector<Device> mirror(2);
        for (int round = 0; round < 12; ++round) {
            const bool onlyFigures = round % 3 == 2;
            if (!onlyFigures)
                truth.resize(random() % 900, cardOn("a", round));
            std::vector<const Device*> present;
            for (Device& device : truth) {
                device.readings.powerWatts =
                    random() % 2 ? std::optional(static_cast<double>(random()) / 7) : std::nullopt;
                device.sampledAt = now + Duration(random());
                device.jobs = onlyFigures || random() % 4 ? device.jobs : std::vector{JobId{round}};
                present.push_back(&device);
            }
            for (bool isPartial = true; isPartial;) {
                DeviceChanges changes = decode<DeviceChanges>(encode(DeviceChanges::between(told, present))).orThrow();
                QVERIFY(!onlyFigures || changes.devices.empty());
                changes.applyTo(mirror, 2);
                isPartial = changes.isPartial;
            }
            QVERIFY(std::ranges::equal(std::span(mirror).subspan(2), truth));
        }
    }
};

PITWALL_SUITE(CardReadingsTest, unit)
#include "card_readings_test.moc"
